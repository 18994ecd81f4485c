"""Random chains of elementwise ops and data movement, each step taken in MLIR and in NumPy."""

import numpy as np
from compiled import FAMILIES, FLOATS, VENDORS, Compiled, all_before, whole_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import DYNAMIC, Function, hidden

SHAPES = st.lists(st.sampled_from([1, 2, 3, 5, 8, 12, 16, 33]), min_size=1, max_size=3)


def an_axis(draw, array):
    return draw(st.integers(0, array.ndim - 1))


def add(f, x, y, subscripts=None):
    return f.apply("arith.addf" if x.element in FLOATS else "arith.addi", x, y, subscripts=subscripts)


def double(draw, f, x, array):
    return add(f, x, x), array + array


def transpose(draw, f, x, array):
    order = draw(st.permutations(range(array.ndim)))
    return f.transpose(x, order), array.transpose(order)


def take_slice(draw, f, x, array):
    offsets = [draw(st.integers(0, size - 1)) for size in array.shape]
    strides = [draw(st.sampled_from([1, 1, 2, 3, -1])) for _ in array.shape]
    taken = array[tuple(slice(offset, None, stride) for offset, stride in zip(offsets, strides, strict=True))]
    return f.slice(x, offsets, taken.shape, strides), taken


def pad(draw, f, x, array):
    low, high = ([draw(st.sampled_from([0, 0, 1, 4])) for _ in array.shape] for _ in "lh")
    return f.pad(x, low, high, 1), np.pad(array, list(zip(low, high, strict=True)), constant_values=1)


def concatenate(draw, f, x, array):
    axis = an_axis(draw, array)
    return f.concat([x, add(f, x, x)], axis), np.concatenate([array, array + array], axis)


def collapse(draw, f, x, array):
    if array.ndim == 1:
        return x, array
    axis = draw(st.integers(0, array.ndim - 2))
    return f.collapse(x, axis), array.reshape(*array.shape[:axis], -1, *array.shape[axis + 2 :])


def expand(draw, f, x, array):
    axis = an_axis(draw, array)
    size = array.shape[axis]
    inner = draw(st.sampled_from([factor for factor in range(1, size + 1) if size % factor == 0]))
    return f.expand(x, axis, inner), array.reshape(*array.shape[:axis], -1, inner, *array.shape[axis + 1 :])


def add_broadcast(draw, f, x, array):
    axis, letters = an_axis(draw, array), "abcdefgh"[: array.ndim]
    counts = f"""%i = linalg.index 0 : index
        %n = arith.index_cast %i : index to i8
        %y = arith.{"sitofp" if x.element in FLOATS else "extsi"} %n : i8 to {x.element}
        linalg.yield %y : {x.element}"""
    line = f.full([f.sizes(x)[axis]], x.element, 0)
    line = f.generic("a->a", [line], counts, line)
    along = np.arange(array.shape[axis]).astype(np.int8).reshape(-1, *[1] * (array.ndim - 1 - axis))
    return add(f, x, line, f"{letters},{letters[axis]}->{letters}"), array + along.astype(array.dtype)


STEPS = (double, transpose, take_slice, pad, concatenate, collapse, expand, add_broadcast)


@st.composite
def chains(draw):
    element, shape = draw(st.sampled_from(["f32", "f16", "i16", "i64"])), draw(SHAPES)
    f, array = Function(), whole_numbers(shape, element)
    x = f.argument(hidden(shape, [draw(st.integers(0, 4)) == 4 for _ in shape]), element)
    values = [(x, array)]
    for step in draw(st.lists(st.sampled_from(STEPS), min_size=2, max_size=5)):
        values.append(step(draw, f, *values[-1]))
    results, expected = zip(values[-1], *draw(st.sampled_from([[], [], values[1:2]])), strict=True)
    return f.returning(*results), array, expected


@settings(max_examples=24)
@given(chains(), st.sampled_from(FAMILIES))
def test_any_chain_is_exact_and_in_parallel(chain, target):
    source, array, expected = chain
    kernel = Compiled(source, target).check([array], *expected, exact=True)
    assert set(kernel.pipelines) <= {"vectorize", "transpose"}


@settings(max_examples=7)
@given(chains(), st.sampled_from(FAMILIES), st.sampled_from(["distribute", "base"]))
def test_the_fallbacks_take_any_chain(chain, target, fallback):
    source, array, expected = chain
    kernel = Compiled(source, target, skip_pipelines=all_before(fallback))
    kernel.check([array], *expected, exact=True)
    assert set(kernel.pipelines) <= {fallback, "base"}


def test_one_build_serves_every_length():
    f = Function()
    x = f.argument((DYNAMIC, DYNAMIC), "f16")
    source = f.returning(add(f, x, f.argument((DYNAMIC,), "f16"), "ij,j->ij"))
    for target in VENDORS:
        kernel = Compiled(source, target)
        for shape in [(1, 1), (3, 7), (5, 8), (2, 2049), (300, 16)]:
            x, bias = whole_numbers(shape, "f16"), whole_numbers(shape[1:], "f16")
            kernel.check([x, bias], x + bias, exact=True)
