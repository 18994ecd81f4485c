"""A convolution's windows, loaded by TMA's im2col mode on sm_90."""

import numpy as np
import pytest
from compiled import Compiled
from convolving import Convolution
from from_jax import built, drawn, jax, jnp, lax, long
from hypothesis import given, settings
from hypothesis import strategies as st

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
