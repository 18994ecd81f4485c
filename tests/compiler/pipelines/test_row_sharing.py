import math
from pathlib import Path

import numpy as np
import pytest
from compiled import VENDORS, assert_close, random
from hypothesis import given, settings
from hypothesis import strategies as st
from memory_bound import WAVES, Built, conflicts, reduction, softmax
from programs import DYNAMIC, Function

import gpucodegen


@st.composite
def rows(draw):
    length = draw(st.sampled_from([3, 10, 24, 49, 64, 130, 768, 2052]))
    shape = draw(st.sampled_from([[], [3], [DYNAMIC]] if length > 100 else [[300], [5, 36], [DYNAMIC]]))
    axis = draw(st.integers(0, len(shape)))
    shape, element = [*shape[:axis], length, *shape[axis:]], draw(st.sampled_from(["f32", "f64", "f16"]))
    if draw(st.booleans()):
        return softmax(shape, axis, "f32" if element == "f16" else element)
    return reduction(shape, [axis], element, "arith.maximumf" if element == "f16" else "arith.addf")


@settings(max_examples=4)
@given(rows(), st.sampled_from(WAVES))
def test_rows_of_any_length_along_any_axis(source, target):
    assert set(Built(source, target).verified().pipelines) == {"warp_reduction"}


@pytest.fixture(scope="module")
def dynamic_softmax():
    return Built(softmax([DYNAMIC, DYNAMIC], 1), "sm_90")


@pytest.mark.long
@pytest.mark.parametrize("width", [100, 2048, 2049, 50257])
def test_a_row_of_dynamic_width_is_read_once(dynamic_softmax, width):
    [profile] = dynamic_softmax.profiles(arg0_dim0=2, arg0_dim1=width)
    assert profile.counts.global_memory.bytes_asked == 2 * 2 * width * 4
    assert profile.counts.global_memory.efficiency > 0.78  # A misaligned warp touches five sectors for four.
    assert profile.spill_bytes == conflicts(profile) == 0


def test_each_variant_is_right_at_its_limits(dynamic_softmax):
    program, launched = gpucodegen.load(dynamic_softmax.path), set()
    for width in (1, 1024, 1028, 8191, 8192, 8193, 57344, 57345, 57348):
        x = random((1, width), "f32")
        powers = np.exp(x.astype(np.float64))
        assert_close(program(x), powers / powers.sum())
        launched |= dynamic_softmax.launched(arg0_dim0=1, arg0_dim1=width)
    assert len(launched) == len(dynamic_softmax.dispatches) == 7


@pytest.mark.parametrize(("target", "length", "element"), [("sm_90", 17001, "f32"), ("sm_80", 8200, "f64")])
def test_a_row_too_long_for_registers_waits_in_shared_memory(target, length, element):
    [profile] = Built(softmax([2, length], 1, element), target).verified().profiles()
    traffic = profile.counts.global_memory
    assert traffic.bytes_asked == traffic.bytes_needed
    assert profile.shared_bytes > traffic.bytes_needed // 4


@pytest.mark.parametrize("target", WAVES)
def test_pytorch_s_group_norm_is_one_dispatch_that_reads_its_input_once(target):
    built = Built((Path(__file__).parent / "group_norm.mlir").read_text(), target).verified()
    x, scale, shift = (random(shape, "f32") for shape in [(3, 12, 5, 8), (12,), (1, 12)])
    groups = x.reshape(3, 4, -1).astype(np.float64)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    expected = normal.reshape(x.shape) * scale[:, None, None] + shift.reshape(12, 1, 1)
    assert_close(gpucodegen.load(built.path)(x, scale, shift[0]), expected)
    [profile] = built.profiles()
    assert profile.counts.global_memory.bytes_asked < 2.2 * x.nbytes  # The rest is the scale and the shift.


@pytest.mark.parametrize(("target", "loops"), [("sm_90", "npgc"), ("gfx942", "ngcp"), ("sm_80", "ngcp")])
def test_groups_with_channels_first_or_last_are_read_once_in_whole_sectors(target, loops):
    """A mean over each group's channels and pixels, then a scale for each channel."""
    f, shape = Function(), [{"n": 2, "p": 48, "g": 8, "c": 4}[loop] for loop in loops]
    x, scale = f.argument(shape, "f32"), f.argument([8, 4], "f32")
    sums = f.reduce("arith.addf", x, [loops.index("p"), loops.index("c")], 0)
    centred = f.apply("arith.subf", x, sums, subscripts=f"{loops},ng->{loops}")
    source = f.returning(f.apply("arith.mulf", centred, scale, subscripts=f"{loops},gc->{loops}"))
    [profile] = Built(source, target).verified().profiles()
    assert profile.counts.global_memory.bytes_asked < 2.3 * 4 * math.prod(shape)
    assert profile.counts.global_memory.efficiency > 0.9


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize(("length", "element"), [(8, "f32"), (64, "f16"), (1024, "f16")])
def test_short_rows_stay_within_a_warp(target, length, element):
    [profile] = Built(softmax([1 << 16, length], 1, element), target).profiles()
    traffic = profile.counts.global_memory
    assert profile.shared_bytes == 0
    assert traffic.bytes_moved == traffic.bytes_needed
    assert traffic.bytes_asked == traffic.requests * 16 * (32 if target == "sm_90" else 64)


@pytest.mark.parametrize("target", WAVES)
def test_sums_down_columns_meet_no_conflicts(target):
    [profile] = Built(reduction([512, 16384], [0], "f16"), target).profiles()
    assert profile.counts.shared_elsewhere.phases > 0
    assert conflicts(profile) == 0
