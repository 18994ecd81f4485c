import numpy as np
import pytest
from compiled import VENDORS, Compiled, whole_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from memory_bound import WAVES, Built, window
from programs import DYNAMIC, Function

from gpucodegen.errors import UserError


@st.composite
def windows(draw):
    op = draw(st.sampled_from(["conv", "conv", "max", "add"]))
    element = draw(st.sampled_from(["f16", "f32", "bf16", "i8", "f64"]))
    if op != "conv":
        op = {"max": ("maximumf", "maxsi"), "add": ("addf", "addi")}[op][element == "i8"]
    sides = [draw(st.sampled_from([9, 12, 14, 16, 24])) for _ in "hw"]
    image = [draw(st.sampled_from([1, 2, DYNAMIC])), *sides, draw(st.sampled_from([2, 3, 8, 20]))]
    size, stride, dilation = (draw(st.sampled_from(each)) for each in ([3, 2, 5], [1, 2, 3], [1, 2]))
    filters, inputs = draw(st.sampled_from([(1, 1), (2, 1), (4, 4), (3, 2)])) if op == "conv" else (1, 1)
    layout, padding = draw(st.sampled_from(["nhwc", "nchw"])), draw(st.sampled_from([1, 0, 2]))
    return window(op, layout, image, size, element, stride, dilation, padding, filters, inputs)


@settings(max_examples=5)
@given(windows(), st.sampled_from(WAVES))
def test_any_window_is_right_and_vectorised(source, target):
    assert not {"distribute", "base"} & set(Built(source, target).verified().pipelines)


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
def test_a_padded_depthwise_convolution_matches_numpy(layout):
    x, k = whole_numbers((2, 8, 16, 8), "f16"), whole_numbers((3, 3, 8), "f16")
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    y = sum(padded[:, i : i + 8, j : j + 16] * k[i, j] for i in range(3) for j in range(3))
    x, k, y = x[..., None], k[:, :, None, :, None], y[..., None]
    if layout == "nchw":
        x, k, y = x.transpose(0, 3, 4, 1, 2), k.transpose(3, 4, 2, 0, 1), y.transpose(0, 3, 4, 1, 2)
    kernel = Compiled(window("conv", layout, [2, 8, 16, 8], 3, "f16", padding=1), "sm_90")
    kernel.check([np.ascontiguousarray(x), np.ascontiguousarray(k)], y)
    assert kernel.pipelines == ["tile_and_fuse"]


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
def test_neighbouring_windows_share_their_loads(target, layout):
    """Nine loads for each result, were none shared."""
    [profile] = Built(window("maximumf", layout, [4, 64, 64, 32], 3, "f16", padding=1), target).profiles()
    results = 4 * 64 * 64 * 32 * 2
    assert profile.counts.global_memory.bytes_asked <= (1 + (4.5 if layout == "nhwc" else 2)) * results
    assert profile.spill_bytes == 0


@pytest.mark.parametrize(("target", "share"), [("sm_90", 0.8), ("gfx942", 0.65)])
@pytest.mark.parametrize(("side", "stride"), [(112, 2), (48, 1)])
def test_what_lies_beside_a_vector_comes_from_the_next_lane(target, share, side, stride):
    """Neither size fills its last warp. AMD's sectors are longer, so more of them straddle two rows."""
    source = window("maximumf", "nchw", [1, side, side, 2], 3, "f16", stride, padding=1)
    [profile] = Built(source, target).verified().profiles()
    assert profile.counts.global_memory.bytes_asked >= share * profile.counts.global_memory.bytes_moved


def test_a_pooling_that_is_then_transposed_uses_whole_sectors_on_both_sides():
    f = Function()
    windows = f.argument([2, 4, 2, 16, 2, 64], "f32")
    source = f.returning(f.transpose(f.reduce("arith.maximumf", windows, [2, 4], 0), [0, 3, 1, 2]))
    [profile] = Built(source, "gfx942").verified().profiles()
    assert profile.pipeline == "tile_and_fuse"
    assert profile.counts.global_memory.bytes_moved == profile.counts.global_memory.bytes_needed


def test_tuned_blocks_need_not_divide_the_image():
    tuning = {"workgroup_tile": [6, 4, 8], "thread_tile": [3, 2, 4], "serial_tiles": [[2, 2]]}
    source = window("conv", "nhwc", [1, 7, 9, 12], 3, "f32", padding=1)
    assert Built(source, "gfx942", tuning).verified().pipelines == ["tile_and_fuse"]


def test_a_block_that_does_not_divide_its_tile_is_refused():
    tuning = {"workgroup_tile": [4, 4, 8], "thread_tile": [3, 2, 4]}
    with pytest.raises(UserError, match="thread_tile must divide its workgroup_tile"):
        Built(window("maximumf", "nhwc", [1, 7, 9, 12], 3, "f32", padding=1), "sm_90", tuning)
