"""Convolutions as implicit matrix products, and by Winograd's method."""

import numpy as np
import pytest
from compiled import FAMILIES, VENDORS, Compiled, random
from convolving import Convolution
from hypothesis import given, settings
from hypothesis import strategies as st
from mlir import ir
from numpy.lib.stride_tricks import sliding_window_view

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.formats.options import Options
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source
from gpucodegen.verify.reference.error.factors import factor_scatter
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.generics import Generic

WINOGRAD = Options(winograd=True)


@st.composite
def convolutions(draw):
    rank = draw(st.integers(1, 3))
    return Convolution(
        image=tuple(draw(st.integers(5, 24 // rank)) for _ in range(rank)),
        window=tuple(draw(st.integers(1, 3)) for _ in range(rank)),
        batch=draw(st.integers(1, 3)),
        channels=draw(st.sampled_from([3, 8, 16, 24, 64])),
        filters=draw(st.sampled_from([8, 13, 32])),
        groups=draw(st.integers(1, 2)),
        stride=draw(st.integers(1, 2)),
        dilation=draw(st.integers(1, 2)),
        padding=draw(st.integers(0, 2)),
        channels_last=draw(st.booleans()),
        filters_last=draw(st.booleans()),
        element=draw(st.sampled_from(["f16", "bf16", "f32", "i8"])),
        has_dynamic_batch=draw(st.sampled_from([False, False, True])),
    )


def inputs_and_result(program, offset=0):
    """Of a 3 x 3 convolution with its channels last, by NumPy in f64."""
    x = random((program.batch, *program.image, 1, program.channels), "f32", 0) + offset
    weights = random((1, program.filters, 3, 3, program.channels), "f32", 1) + offset
    x, weights = (each.astype(random((), program.element).dtype) for each in (x, weights))
    bias = np.full((1, program.filters), 100, np.float32)  # Keeps the results clear of the ReLU.
    padded = np.pad(x.astype(np.float64), [(0, 0), (1, 1), (1, 1), (0, 0), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return [x, weights, bias], np.einsum("nhwgcij,gfijc->nhwgf", windows, weights.astype(np.float64)) + bias


@pytest.mark.parametrize("target", FAMILIES)
@settings(max_examples=3)
@given(program=convolutions())
def test_any_convolution_is_right(target, program):
    assert verify_source(str(program), target)


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        ("sm_90", ["wgmma.mma_async", "im2col"]),
        ("sm_80", ["mma.sync", "cp.async.cg"]),
        ("gfx942", ["v_mfma"]),
    ],
)
def test_it_is_one_dispatch_on_the_matrix_units_with_no_buffer(target, instructions):
    program = Convolution(image=(7, 7), batch=5, channels=64, filters=32)
    compiled, (inputs, result) = Compiled(program, target), inputs_and_result(program)
    assert compiled.pipelines == ["tile_and_fuse"]
    assert compiled.plan["functions"][0]["temporaries"] == []
    assert all(each in compiled.assembly for each in instructions)
    compiled.check(inputs, result)


def test_a_tile_spans_images_so_that_small_ones_waste_none_of_it():
    source = str(Convolution(image=(7, 7), batch=64, channels=64, filters=64)).encode()
    tuning = {"main_0_reduce": Tuning(workgroup_tile=(64, 64))}
    assert b'"grid": [49, 1, 1]' in compile_in_process(source, "gfx942", tuning=tuning)["launch.json"]


@pytest.mark.long
@pytest.mark.parametrize(("target", "groups"), [("sm_90", 1), ("gfx942", 2)])
def test_a_large_one_with_channels_first_has_its_operands_turned(target, groups):
    program = Convolution(
        image=(14, 14), batch=40, channels=64, filters=64, groups=groups, channels_last=False
    )
    compiled = Compiled(program, target)
    assert [each["name"] for each in compiled.dispatches] == [
        "main_0_turned0",
        "main_0_turned1",
        "main_0_reduce",
    ]
    assert target != "sm_90" or "im2col" in compiled.assembly
    assert verify_source(str(program), target, coverage="sampled")


def test_a_tuning_for_the_unmerged_loops_still_applies():
    source, tuning = str(Convolution()), {"main_0_reduce": Tuning(workgroup_tile=(1, 1, 16, 16))}
    assert (
        b'"vector_distribute"' in compile_in_process(source.encode(), "gfx942", tuning=tuning)["launch.json"]
    )
    assert verify_source(source, "gfx942", tuning=tuning)


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
@settings(max_examples=3)
@given(program=convolutions(), image=st.tuples(st.integers(4, 9), st.integers(4, 9)))
def test_any_winograd_convolution_is_within_its_stated_error(target, program, image):
    plain = {"image": image, "window": (3, 3), "stride": 1, "dilation": 1, "channels": program.channels + 8}
    source = str(Convolution(**vars(program) | plain | {"element": program.element.replace("i8", "f32")}))
    assert verify_source(source, target, WINOGRAD)


@pytest.mark.long
@pytest.mark.parametrize(("element", "roundoff"), [("f32", 2**-24), ("f16", 2**-11), ("bf16", 2**-8)])
@pytest.mark.parametrize("offset", [0, 3])
def test_winograd_has_the_error_that_the_manual_states(element, roundoff, offset):
    program = Convolution(image=(9, 12), channels=32, element=element)
    compiled, (inputs, result) = (
        Compiled(program, "gfx942", winograd=True),
        inputs_and_result(program, offset),
    )
    assert sorted(compiled.pipelines) == ["vector_distribute", *["winograd"] * 3]
    errors = compiled(*inputs)[0] - np.maximum(result, 0)
    assert np.abs(errors).max() <= 8 * roundoff * np.abs(result - 100).max()


def test_winograd_multiplies_on_the_matrix_units_at_dynamic_sizes():
    source = b"""func.func @main(%x: tensor<?x?x?x16xf16>, %w: tensor<3x3x16x32xf16>,
                                %y: tensor<?x?x?x32xf32>) -> tensor<?x?x?x32xf32> {
      %sums = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<?x?x?x16xf16>, tensor<3x3x16x32xf16>)
          outs(%y : tensor<?x?x?x32xf32>) -> tensor<?x?x?x32xf32>
      return %sums : tensor<?x?x?x32xf32>
    }"""
    configured = compile_in_process(source, "gfx942", WINOGRAD, until="configure")["1-configure.mlir"]
    assert b"mfma" in configured


@pytest.mark.parametrize(
    ("changes", "is_loosened"), [({}, True), ({"stride": 2}, False), ({"element": "f32"}, False)]
)
def test_winograd_loosens_the_tolerance_of_no_other_convolution(changes, is_loosened):
    with ir.Context():
        module = ir.Module.parse(str(Convolution(**changes)))
        ops = (op.operation for op in module.body.operations[0].entry_block.operations)
        sums = Generic(next(op for op in ops if op.name == "linalg.generic"))
        assert (factor_scatter(sums, Relaxations(winograd_type="f16")) > 1e-12) == is_loosened


@pytest.mark.parametrize(
    "changes", [{"stride": 2}, {"dilation": 2}, {"window": (3, 1)}, {"element": "i8"}, {"channels": 3}]
)
def test_winograd_leaves_other_convolutions_alone(changes):
    source = str(Convolution(**changes)).encode()
    assert b"winograd" not in compile_in_process(source, "sm_90", WINOGRAD, until="import")["0-import.mlir"]
