import numpy as np
import pytest
from compiled import DTYPES, FAMILIES, MATRIX_PIPELINES, VENDORS, Compiled, random, whole_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import DYNAMIC, Function

SIZES = st.one_of(st.integers(2, 140), st.sampled_from([8, 16, 64, 128, 136]))
EPILOGUES = ("none", "accumulate", "bias and relu", "narrow", "transpose")


@st.composite
def products(draw, dynamic=("",)):
    """Subscripts, the size of each letter, and the letters whose sizes the types leave out."""
    batch = draw(st.sampled_from(["", "", "b"]))
    left, right = draw(st.sampled_from(["mk", "km"])), draw(st.sampled_from(["kn", "nk"]))
    subscripts = f"{batch}{left},{draw(st.sampled_from([batch, '']))}{right}->{batch}mn"
    size_of = {letter: draw(SIZES) for letter in "mnk"} | {"b": draw(st.integers(1, 3))}
    return subscripts, size_of, draw(st.sampled_from(dynamic))


def check(target, product, element, total, epilogue="none", **options):
    subscripts, size_of, dynamic = product
    left, right, result = subscripts.replace("->", ",").split(",")
    f, arrays = Function(), []

    def argument(letters, element):
        arrays.append(whole_numbers([size_of[i] for i in letters], element, seed=len(arrays)))
        return f.argument([DYNAMIC if i in dynamic else size_of[i] for i in letters], element)

    a, b = argument(left, element), argument(right, element)
    y = f.contract(subscripts, a, b, argument(result, total) if epilogue == "accumulate" else (0, total))
    expected = np.einsum(subscripts, *(array.astype(np.int64) for array in arrays[:2]))
    if epilogue == "accumulate":
        expected = expected + arrays[-1].astype(np.int64)
    elif epilogue == "bias and relu":
        y = f.apply("arith.addf", y, argument("n", total), subscripts=f"{result},n->{result}")
        y = f.apply("arith.maximumf", y, f.full(f.sizes(y), total, 0))
        expected = np.maximum(expected.astype(DTYPES[total]) + arrays[-1], 0)
    elif epilogue == "narrow" and total != element:
        y = f.apply("arith.truncf", y, to=element)
    elif epilogue == "transpose":
        y, expected = f.transpose(y, list(range(len(result)))[::-1]), expected.T
    kernel = Compiled(f.returning(y), target, **options)
    (got,) = kernel(*arrays)
    np.testing.assert_array_equal(got, expected.astype(DTYPES[y.element]), strict=True)
    return kernel


@pytest.mark.parametrize("target", FAMILIES)
@settings(max_examples=3)
@given(
    products(("", "", "", "", "bm")),
    st.sampled_from(["f16", "bf16"]),
    st.booleans(),
    st.sampled_from(EPILOGUES),
)
def test_any_half_product_is_one_dispatch_on_the_matrix_units(target, product, element, widens, epilogue):
    kernel = check(target, product, element, "f32" if widens else element, epilogue)
    assert set(kernel.pipelines) <= MATRIX_PIPELINES
    assert kernel.files["0-import.mlir"].count(b"func.func") == 1


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("sizes", [(1, 70, 50), (70, 1, 50), (70, 50, 1), (1, 1, 50)])
def test_any_side_may_be_one(target, sizes):
    check(target, ("mk,kn->mn", dict(zip("mnk", sizes, strict=True)), ""), "f16", "f32", "bias and relu")


@pytest.mark.long
@settings(max_examples=7)
@given(
    st.sampled_from(VENDORS),
    products(("", "k", "bmnk")),
    st.sampled_from([("f32", "f32"), ("f64", "f64"), ("i8", "i32")]),
)
def test_other_types_keep_their_precision(target, product, types):
    assert "base" not in check(target, product, *types, "accumulate").pipelines


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
def test_one_build_serves_every_size_and_what_lies_past_an_edge_is_never_summed(target):
    f = Function()
    a, b = (f.argument((DYNAMIC, DYNAMIC), "f16") for _ in "ab")
    kernel = Compiled(f.returning(f.contract("mk,kn->mn", a, b, (1, "f32"))), target)
    for m, n, k in [(0, 8, 8), (3, 8, 0), (1, 1, 1), (130, 72, 40), (33, 131, 67)]:
        x, y = random((m, k), "f16"), random((k, n), "f16")
        x[1:2, :1] = np.nan  # It follows the end of the first row in memory.
        kernel.check([x, y], 1 + x.astype(np.float64) @ y.astype(np.float64))


@pytest.mark.parametrize("target", VENDORS)
def test_a_producer_that_makes_something_of_zero_does_not_fill_the_edges(target):
    f = Function()
    a, b = f.argument((20, 21), "f16"), f.argument((21, 24), "f16")
    a, b = (f.apply("arith.addf", x, f.full(x.shape, "f16", 1)) for x in (a, b))
    x, y = whole_numbers(a.shape, "f16"), whole_numbers(b.shape, "f16")
    Compiled(f.returning(f.contract("mk,kn->mn", a, b, (0, "f32"))), target).check([x, y], (x + 1) @ (y + 1))


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
@pytest.mark.parametrize("limit", [0, 3000, 12_000])
def test_a_lower_limit_on_shared_memory_is_kept_and_changes_no_result(target, limit):
    product = "mk,nk->mn", {"m": 130, "n": 136, "k": 72}, ""
    kernel = check(target, product, "bf16", "f32", shared_memory_limit=limit)
    assert all(dispatch["shared_bytes"] <= limit for dispatch in kernel.dispatches)
    assert (set(kernel.pipelines) <= MATRIX_PIPELINES) == (limit > 0)
