"""Products with a scale for each block of k, as fp8 models have them."""

import ml_dtypes
import numpy as np
import pytest
from compiled import MATRIX_PIPELINES, Compiled, whole_numbers
from programs import DYNAMIC, Function

from gpucodegen.errors import CompileError
from gpucodegen.formats.tuning import Tuning

FP8 = "f8E4M3FN"


def block_scaled(m, n, blocks, depth, element=FP8, returns_partials=False):
    f = Function()
    a, b = (f.argument((rows, blocks, depth), element) for rows in (m, n))
    of_a, of_b = f.argument((m, blocks), "f32"), f.argument((blocks, n), "f32")
    partials = f.contract("mgk,ngk->gmn", a, b, (0, "f32"))
    scaled = f.apply("arith.mulf", partials, of_a, subscripts="gmn,mg->gmn")
    scaled = f.apply("arith.mulf", of_b, scaled, subscripts="gn,gmn->gmn")
    return f.returning(f.reduce("arith.addf", scaled, [0], 1), *[partials] * returns_partials)


def is_right(kernel, m, n, blocks, depth, dtype=ml_dtypes.float8_e4m3fn):
    a, b, of_a, of_b = (
        whole_numbers(shape, "f32")
        for shape in ((m, blocks, depth), (n, blocks, depth), (m, blocks), (blocks, n))
    )
    got = kernel(a.astype(dtype), b.astype(dtype), of_a, of_b)[0]
    return np.array_equal(got, 1 + np.einsum("mgk,ngk,mg,gn->mn", a, b, of_a, of_b, optimize=True))


@pytest.mark.parametrize(
    "target",
    ["sm_90", "gfx942", *(pytest.param(each, marks=pytest.mark.long) for each in ("sm_80", "sm_89"))],
)
def test_the_scales_are_applied_to_the_accumulators(target):
    kernel = Compiled(block_scaled(70, 40, 3, 128), target)
    assert is_right(kernel, 70, 40, 3, 128)
    assert len(kernel.pipelines) == 1 and set(kernel.pipelines) <= MATRIX_PIPELINES


@pytest.mark.long
@pytest.mark.parametrize(
    ("sizes", "tuning"),
    [
        ((DYNAMIC, 24, DYNAMIC, 48), {}),
        ((33, 24, 50, 32), {}),
        ((33, 24, 5, 128), {}),
        ((33, 24, 2, 32), {"pipeline": "matmul_simt"}),
    ],
    ids=str,
)
def test_any_blocks_and_pipelines_are_right(sizes, tuning):
    kernel = Compiled(block_scaled(*sizes, "f16"), "sm_90", {"main_0_matmul": Tuning(**tuning)})
    assert is_right(kernel, *(7 if size == DYNAMIC else size for size in sizes), np.float16)


def test_a_full_size_product_has_no_temporary_and_takes_an_fma_for_each_sum():
    kernel = Compiled(block_scaled(4096, 4096, 32, 128), "sm_90")
    assert kernel.plan["functions"][0]["temporaries"] == [] and kernel.dispatches[0]["spill_bytes"] == 0
    assert ".e4m3.e4m3" in kernel.assembly and kernel.assembly.count("fma.rn.f32") == 64
    assert b"serializ" not in kernel.files["ptxas.log"]


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_an_infinite_scale_meets_the_whole_sum_of_its_block(target):
    a, b = np.ones((2, 16, 2, 128), np.float16)
    a[:, :, :40] = -1
    (got,) = Compiled(block_scaled(16, 16, 2, 128, "f16"), target)(
        a, b, np.full((16, 2), np.inf, np.float32), np.ones((2, 16), np.float32)
    )
    assert np.isposinf(got).all()


def test_scalar_code_needs_the_partial_sums_stored():
    source = block_scaled(20, 24, 2, 32)
    with pytest.raises(CompileError, match="set fuse_block_scales to false"):
        Compiled(source, "sm_80", parallel_loops_tile_size=64)
    assert is_right(
        Compiled(source, "sm_80", parallel_loops_tile_size=64, fuse_block_scales=False), 20, 24, 2, 32
    )


def test_partial_sums_that_are_wanted_are_still_stored():
    kernel = Compiled(block_scaled(20, 24, 2, 32, returns_partials=True), "sm_80")
    assert is_right(kernel, 20, 24, 2, 32) and len(kernel.pipelines) == 2
