"""A convolution's windows, loaded by TMA's im2col mode on sm_90."""

import numpy as np
import pytest
from compiled import Compiled
from convolving import Convolution
from from_jax import built, drawn, jax, jnp, lax, long
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucodegen.build.in_process import compile_in_process, run_stage
from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.programs import runnable_stages
from gpucodegen.compiler.frontend.rewrite import channels_last
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source


def convolution(strides, padding, dilations=None):
    axes = "DHW"[-len(strides) :]

    def convolve(x, filters):
        layouts = f"N{axes}C", f"{axes}IO", f"N{axes}C"
        return lax.conv_general_dilated(
            x, filters, strides, padding, None, dilations, layouts, preferred_element_type=jnp.float32
        )

    return convolve


def run(function, *shapes, dtype=np.float16, **settings):
    """Its kernel, which has given JAX's very results."""
    arguments = [drawn(-2, 3, shape, dtype) for shape in shapes]
    expected = np.asarray(jax.jit(function)(*arguments))
    kernel = built(function, *arguments, **settings)
    np.testing.assert_array_equal(kernel(*arguments)[0], expected)
    return kernel


def walks(kernel):
    maps = (each for dispatch in kernel.dispatches for each in dispatch.get("tensor_maps", ()))
    return [each["im2col"] for each in maps if "im2col" in each]


def test_each_axis_has_its_own_stride_dilation_and_padding():
    kernel = run(convolution((2, 1), ((1, 0), (2, 3)), (1, 2)), (3, 10, 9, 64), (3, 2, 64, 32))
    assert walks(kernel) == [{"lower": [-1, -2], "upper": [-2, 1], "steps": [2, 1]}]
    assert "cp.async.cg" not in kernel.assembly


@long
@settings(max_examples=12)
@given(data=st.data(), rank=st.integers(1, 3), images=st.integers(1, 3), channels=st.sampled_from([64, 128]))
def test_any_windows(data, rank, images, channels):
    def each(low, high):
        return tuple(data.draw(st.integers(low, high)) for _ in range(rank))

    sizes, taps, padding = (
        each(7, 6 + 12 // rank),
        each(2, 3),
        tuple(zip(each(0, 2), each(0, 2), strict=True)),
    )
    function = convolution(each(1, 2), padding, each(1, 2))
    kernel = run(function, (images, *sizes, channels), (*taps, channels, 32))
    if all(before for before, _ in padding):  # Or else taps and channels may be joined in other ways.
        assert walks(kernel) or "wgmma" not in kernel.assembly


@pytest.mark.parametrize("rank", [pytest.param(1, marks=long), pytest.param(2, marks=long), 3])
def test_a_cluster_shares_its_windows(rank):
    program = Convolution(image=(6,) * rank, window=(3,) * rank, batch=2, channels=64, filters=64)
    tuning = {"main_0_reduce": Tuning(workgroup_tile=(64, 32), cluster=(1, 2))}
    assert "im2col.mbarrier::complete_tx::bytes.multicast" in Compiled(program, "sm_90", tuning).assembly
    assert verify_source(str(program), "sm_90", tuning=tuning)


@long
def test_a_step_may_reach_past_the_last_tap():
    program = Convolution(image=(7, 7), batch=2, channels=64, filters=32)
    tuning = {"main_0_reduce": Tuning(workgroup_tile=(64, 32), serial_tiles=((128,),))}
    assert walks(Compiled(program, "sm_90", tuning))
    assert verify_source(str(program), "sm_90", tuning=tuning)


@long
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_any_number_of_images(padding):
    shapes = (5, 6, 6, 64), (3, 3, 64, 32)
    assert walks(run(convolution((1, 1), padding), *shapes, shapes=("images, 6, 6, 64", None)))


@long
@pytest.mark.parametrize("images", [1, 3])
@pytest.mark.parametrize(
    ("taps", "stride"), [((1, 1), 2), ((3, 3), 1), ((3, 3), 2), ((3, 1), 1), ((2, 2), 2)]
)
def test_with_no_padding_the_image_is_known_by_its_strides(images, taps, stride):
    assert walks(run(convolution((stride, stride), "VALID"), (images, 12, 11, 64), (*taps, 64, 32)))


@long
@pytest.mark.parametrize("argument", [0, 1])
def test_gradients(argument):
    shapes = (2, 8, 8, 64), (3, 3, 64, 64)

    def gradient(other, above):
        def convolve(each):
            operands = (other, each) if argument else (each, other)
            return lax.conv_general_dilated(*operands, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))

        return jax.vjp(convolve, jnp.zeros(shapes[argument], other.dtype))[1](above)[0]

    assert walks(run(gradient, shapes[1 - argument], shapes[0]))


@long
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_a_result_with_channels_first_takes_one_image_at_a_time(padding):
    def convolve(x, filters):
        return lax.conv_general_dilated(x, filters, (1, 1), padding, None, None, ("NHWC", "OHWI", "NCHW"))

    assert walks(run(convolve, (3, 9, 9, 64), (64, 3, 3, 64)))


@long
@pytest.mark.parametrize(("images", "side", "is_walked"), [(24, 16, True), (27, 15, False), (2, 8, True)])
def test_a_weight_gradient_reads_along_the_channels(images, side, is_walked, monkeypatch):
    """Each part of a split sum must end with a step, or that would reach into the next part's images."""
    monkeypatch.setattr(channels_last, "_LEAST_WORK", 1)

    def gradient(x, above):
        def convolve(each):
            layouts = "NHWC", "OIHW", "NHWC"
            return lax.conv_general_dilated(x, each, (1, 1), "SAME", None, None, layouts)

        return jax.vjp(convolve, jnp.zeros((16, 64, 3, 3), x.dtype))[1](above)[0]

    kernel = run(gradient, (images, side, side, 64), (images, side, side, 16))
    assert bool(walks(kernel)) == is_walked
    assert b'"registers"' not in kernel.files["1-configure.mlir"]


@long
def test_the_phases_of_a_transposed_convolution_have_the_layout_of_its_result():
    def spread(x, filters):
        layouts = "NHWC", "HWIO", "NCHW"
        return lax.conv_transpose(x, filters, (2, 2), "SAME", None, layouts).transpose(0, 2, 3, 1)

    kernel = run(spread, (2, 6, 6, 64), (3, 3, 64, 32))
    assert b"tensor<2x32x6x6" not in kernel.files["0-import.mlir"]


def test_an_edit_that_tma_would_not_obey_is_refused():
    files = compile_in_process(str(Convolution(channels=64)).encode(), "sm_90", until="bufferize")
    edited = files["4-bufferize.mlir"].replace(b"arith.cmpi sge", b"arith.cmpi sgt", 1)
    target = load_target("sm_90")
    (stage,) = (each for each in runnable_stages(target) if each.name == "distribute")
    with pytest.raises(CompileError, match=r"must take just the windows that gcg\.im2col describes"):
        run_stage(stage, files | {"4-bufferize.mlir": edited}, target, Options())


@long
def test_tma_rounds_to_tf32_so_that_wgmma_can_multiply():
    program, options = Convolution(image=(8, 8), channels=32, filters=32, element="f32"), {"allow_tf32": True}
    kernel = Compiled(program, "sm_90", **options)
    assert walks(kernel) and "wgmma" in kernel.assembly
    assert verify_source(str(program), "sm_90", Options(**options))


@long
@pytest.mark.parametrize(
    ("strides", "dilations", "channels"), [((9, 1), None, 64), ((1, 1), (1, 130), 64), ((1, 1), None, 24)]
)
def test_what_tma_cannot_walk_is_copied_by_threads(strides, dilations, channels):
    kernel = run(convolution(strides, "SAME", dilations), (2, 19, 8, channels), (3, 3, channels, 32))
    assert not walks(kernel)
    assert "cp.async.cg" in kernel.assembly
