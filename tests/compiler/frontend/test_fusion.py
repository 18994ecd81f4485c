"""Random graphs over square matrices of integers, which wrap alike in any order."""

import numpy as np
import pytest
from compiled import VENDORS, Compiled, random
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import DYNAMIC, Function

ARGMAX = """%index = linalg.index 1 : index
    %j = arith.index_cast %index : index to i32
    %better = arith.cmpi sgt, %x0, %r0 : i32
    %best = arith.select %better, %x0, %r0 : i32
    %at = arith.select %better, %j, %r1 : i32
    linalg.yield %best, %at : i32, i32"""


def less_its(kept):
    """Subtract the sums over the rows, the columns or the whole."""
    axes = tuple(axis for axis, letter in enumerate("ij") if letter not in kept)
    return (
        lambda f, a, b: f.apply(
            "arith.subi", a, f.reduce("arith.addi", b, axes, 1), subscripts=f"ij,{kept}->ij"
        ),
        lambda a, b: a - (b.sum(axes, np.int32, keepdims=True) + 1),
    )


def plus_argmax(f, a, b):
    _, at = f.generic("ij->i", [b], ARGMAX, (-(2**31), "i32"), (0, "i32"))
    return f.apply("arith.addi", a, at, subscripts="ij,i->ij")


STEPS = [
    (lambda f, a, b: f.apply("arith.muli", a, b), np.multiply),
    (lambda f, a, b: f.apply("arith.xori", a, f.transpose(b, [1, 0])), lambda a, b: a ^ b.T),
    (lambda f, a, b: f.contract("ik,kj->ij", a, b, a), lambda a, b: a + a @ b),
    (plus_argmax, lambda a, b: a + b.argmax(1).astype(np.int32)[:, None]),
    *map(less_its, ("i", "j", "")),
]


@st.composite
def graphs(draw):
    size = draw(st.sampled_from([1, 3, 40, 190]))
    f, arguments = Function(), [random((size, size), "i32", seed) for seed in (0, 1)]
    shape = [draw(st.sampled_from([size, size, size, DYNAMIC]))] * 2
    values = [(f.argument(shape, "i32"), array) for array in arguments]
    for write, compute in draw(st.lists(st.sampled_from(STEPS), min_size=2, max_size=5)):
        (a, x), (b, y) = draw(st.permutations([values[-1], draw(st.sampled_from(values[::-1]))]))
        values.append((write(f, a, b), compute(x, y)))
    extra, array = draw(st.sampled_from(values))
    other = draw(
        st.sampled_from([(extra, array), (f.reduce("arith.maxsi", extra, [1], 0), array.max(1, initial=0))])
    )
    results, expected = zip(values[-1], other, strict=True)
    return f.returning(*results), arguments, expected


@pytest.mark.long
@settings(max_examples=4)
@given(graphs(), st.sampled_from(VENDORS))
def test_any_graph_gives_what_its_ops_give_one_by_one(graph, target):
    source, arguments, expected = graph
    assert "base" not in Compiled(source, target).check(arguments, *expected).pipelines
