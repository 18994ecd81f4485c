import numpy as np
import pytest
from compiled import DTYPES, FAMILIES, VENDORS, Compiled, all_before, random, whole_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Function, hidden

ON_FLOATS = {"addf": np.add, "maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax}
ON_INTEGERS = {
    "addi": np.add,
    "muli": np.multiply,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "andi": np.bitwise_and,
    "xori": np.bitwise_xor,
}


@st.composite
def reductions(draw):
    element = draw(st.sampled_from(["f32", "f64", "f16", "i8", "i32", "i64"]))
    op, function = draw(st.sampled_from(list((ON_FLOATS if element[0] == "f" else ON_INTEGERS).items())))
    shape = draw(st.lists(st.sampled_from([1, 3, 8, 37]), max_size=2))
    shape.insert(draw(st.integers(0, len(shape))), draw(st.sampled_from([2, 33, 64, 100, 1031])))
    axes = tuple(draw(st.sets(st.integers(0, len(shape) - 1), min_size=1)))
    if element[0] == "i":
        x = random(shape, element) | (op == "muli")
    elif op == "addf":  # So sparse that even f16 sums them exactly.
        x = whole_numbers(shape, element) * (random(shape, "f32") > 1.5)
    else:
        x = random(shape, element)
        x.flat[x.size // 2] = np.nan
    start = DTYPES[element](draw(st.sampled_from([0, 1, -3])))
    f = Function()
    argument = f.argument(hidden(shape, [draw(st.integers(0, 4)) == 4 for _ in shape]), element)
    source = f.returning(f.reduce(f"arith.{op}", argument, axes, start))
    return source, x, function.reduce(x, axes, x.dtype, initial=start)


@settings(max_examples=18)
@given(reductions(), st.sampled_from(FAMILIES))
def test_any_reduction_is_right_and_in_parallel(reduction, target):
    source, x, expected = reduction
    kernel = Compiled(source, target)
    np.testing.assert_array_equal(kernel(x)[0], expected, strict=True)
    assert "base" not in kernel.pipelines


@settings(max_examples=6)
@given(reductions(), st.sampled_from(VENDORS), st.sampled_from(["distribute", "base"]))
def test_the_fallbacks_take_any_reduction(reduction, target, fallback):
    source, x, expected = reduction
    kernel = Compiled(source, target, skip_pipelines=all_before(fallback))
    np.testing.assert_array_equal(kernel(x)[0], expected, strict=True)
    assert set(kernel.pipelines) <= {fallback, "base"}


def softmax(shape, axis):
    f = Function()
    x = f.argument(shape, "f32")
    out = f.full(f.sizes(x), "f32", 0)
    op = f"linalg.softmax dimension({axis}) ins({x} : {x.type}) outs({out} : {out.type}) ->"
    return f.returning(f.tensor(op, shape, "f32"))


@pytest.mark.parametrize("pipeline", ["warp_reduction", "distribute", "base"])
@pytest.mark.parametrize(
    ("target", "shape", "axis"),
    [("sm_90", (5, 4100), 1), ("gfx942", (3, 70, 9), 1), ("gfx1100", (50, 33), 0)],
)
def test_a_softmax_is_one_dispatch_in_any_pipeline(pipeline, target, shape, axis):
    x = random(shape, "f32") * 30
    powers = np.exp(x.astype(np.float64) - x.max(axis, keepdims=True))
    kernel = Compiled(softmax(shape, axis), target, skip_pipelines=all_before(pipeline))
    np.testing.assert_allclose(kernel(x)[0], powers / powers.sum(axis, keepdims=True), rtol=1e-4, atol=1e-30)
    assert kernel.pipelines == [pipeline]


@pytest.mark.parametrize(
    ("op", "element", "function"),
    [("maxsi", "i1", np.logical_and), ("addi", "i1", np.logical_xor), ("minsi", "i4", np.minimum)],
)
def test_types_under_a_byte_are_reduced_in_parallel(op, element, function):
    f = Function()
    source = f.returning(f.reduce(f"arith.{op}", f.argument([301], element), [0], 1))
    kernel = Compiled(source, "gfx942")
    for x in (random((301,), element), np.ones(301, DTYPES[element])):
        kernel.check([x], function.reduce(x, initial=1))
    assert set(kernel.pipelines) == {"warp_reduction"}


@pytest.mark.parametrize("inner_start", [0, 5])
def test_the_start_of_an_inner_reduction_counts_for_each_of_its_results(inner_start):
    f = Function()
    inner = f.reduce("arith.addf", f.argument((3, 7, 40), "f32"), [1], inner_start)
    x = whole_numbers((3, 7, 40), "f32")
    kernel = Compiled(f.returning(f.reduce("arith.addf", inner, [1], 0)), "sm_90")
    kernel.check([x], x.sum((1, 2)) + 40 * inner_start)
    assert len(kernel.dispatches) == (2 if inner_start else 1)


@pytest.mark.parametrize(
    ("body", "step", "pipeline"),
    [
        ("%y = math.fma %x0, %x1, %r0 : f32", lambda r, a, b: a * b + r, "warp_reduction"),
        (
            "%s = arith.subf %r0, %x0 : f32\n%y = arith.addf %x1, %s : f32",
            lambda r, a, b: r - a + b,
            "warp_reduction",
        ),
        (
            """%c = arith.cmpf olt, %x0, %x1 : f32
            %s = arith.addf %r0, %x0 : f32
            %y = arith.select %c, %s, %r0 : f32""",
            lambda r, a, b: r + a if a < b else r,
            "warp_reduction",
        ),
        (
            """%c = arith.cmpf olt, %x0, %x1 : f32
            %s = arith.addf %r0, %x0 : f32
            %y = arith.select %c, %s, %x1 : f32""",
            lambda r, a, b: r + a if a < b else b,
            "base",
        ),
        ("%y = arith.subf %x0, %r0 : f32", lambda r, a, b: a - r, "base"),
        (
            "%s = arith.addf %r0, %x0 : f32\n%y = arith.maximumf %s, %x1 : f32",
            lambda r, a, b: max(r + a, b),
            "base",
        ),
    ],
    ids=["fma", "two terms", "masked", "restarting", "alternating", "two ops"],
)
def test_a_sum_is_recognised_in_any_spelling_and_nothing_else_is_reordered(body, step, pipeline):
    f = Function()
    inputs = [f.argument((301,), "f32") for _ in "ab"]
    source = f.returning(f.generic("i,i->", inputs, f"{body}\nlinalg.yield %y : f32", (7, "f32")))
    a, b = (whole_numbers((301,), "f32", seed) for seed in (0, 1))
    expected = 7
    for pair in zip(a, b, strict=True):
        expected = step(expected, *pair)
    assert Compiled(source, "sm_90").check([a, b], expected).pipelines == [pipeline]
