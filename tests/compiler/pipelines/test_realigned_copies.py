"""Pads and slices whose rows start anywhere, read by aligned accesses."""

from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Function

from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source

MARGINS = st.tuples(st.integers(0, 9), st.integers(0, 9))


@settings(max_examples=7)
@given(
    st.sampled_from(["sm_90", "gfx942"]),
    st.sampled_from(["i8", "f16", "f32", "f64"]),
    st.tuples(st.integers(2, 9), st.integers(20, 70)),
    MARGINS,
    st.booleans(),
)
def test_any_pad_or_slice_is_exact_and_stays_inside_its_tensor(target, element, shape, margins, is_pad):
    f, (left, right) = Function(), margins
    x = f.argument(shape, element)
    if is_pad:
        y = f.pad(x, [1, left], [0, right + 1], 7)
    else:
        y = f.slice(x, [0, left], [shape[0], shape[1] - left - right - 1], [1, 1])
    assert verify_source(f.returning(y), target, tuning={"main_0_elementwise": Tuning(realigns=True)})
