"""Triton's matrix multiplications. The inputs are small integers, so every comparison is exact."""

import numpy as np
import pytest
from gluon_kernels import SHARED_BY_BOTH, SWIZZLED, UNSWIZZLED, multicast_sums, specialised_matmul
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz
from run_triton import Mapped, run_triton
from triton_kernels import chained_matmul, mapped_increment, mapped_matmul, matmul

F16, F32, I8 = np.float16, np.float32, np.int8


def integers(seed, shape, dtype, limit=4):
    return np.random.default_rng(seed).integers(-limit, limit + 1, shape).astype(F32).astype(dtype)


def multiply(target, types, tile=(64, 64, 64), transposed=(False, False), exact=False, **options):
    m, n, k = 2 * tile[0], 2 * tile[1], 4 * tile[2] + 16
    a, b = integers(0, (m, k), types[0]), integers(1, (k, n), types[-1])
    out = np.zeros((m, n), np.int32 if types[0] == I8 else F32)
    stored = [each.T.copy() if flip else each for each, flip in zip((a, b), transposed, strict=True)]
    sizes = dict(zip(("M", "N", "K", "A_TRANSPOSED", "B_TRANSPOSED"), (*tile, *transposed), strict=True))
    outcome = run_triton(
        matmul,
        target,
        [*stored, out, m, n, k],
        (2, 2),
        options,
        PRECISION="tf32" if types[0] == F32 and not exact else "ieee",
        **sizes,
    )
    np.testing.assert_array_equal(outcome.result, a.astype(F32) @ b.astype(F32))
    return outcome


@pytest.mark.parametrize(
    ("target", "types", "instruction"),
    [
        ("sm_80", [F16], "m16n8k16.row.col.f32.f16"),
        ("sm_80", [bfloat16], "m16n8k16.row.col.f32.bf16"),
        ("sm_80", [F32], "m16n8k8.row.col.f32.tf32"),
        ("sm_80", [I8], "m16n8k32.row.col.satfinite.s32.s8"),
        ("sm_89", [float8_e4m3fn, float8_e5m2], "m16n8k32.row.col.f32.e4m3.e5m2"),
        ("sm_90", [F16], "m64n64k16.f32.f16"),
        ("sm_90", [bfloat16], "m64n64k16.f32.bf16"),
        ("sm_90", [F32], "m64n64k8.f32.tf32"),
        ("sm_90", [I8], "m64n64k32.s32.s8"),
        ("sm_90", [float8_e4m3fn, float8_e5m2], "m64n64k32.f32.e4m3.e5m2"),
    ],
)
def test_nvidia_element_types(target, types, instruction):
    assert multiply(target, types, transposed=(False, True)).ran(instruction, "cp.async.cg", "wait.group")


def test_ldmatrix_with_and_without_transposition():
    assert multiply("sm_80", [F16]).ran("x4.b16", "x4.trans.b16")


@pytest.mark.parametrize("transposed", [(False, True), (True, False)])
@pytest.mark.parametrize("tile", [(64, 16, 16), (64, 32, 32), (128, 128, 64), (64, 256, 128)])
def test_wgmma_swizzles_and_majors(tile, transposed):
    """The contiguous side of a tile decides its swizzle: 32, 64 or 128 bytes."""
    outcome = multiply("sm_90", [F16], tile, transposed, num_warps=tile[0] // 16)
    assert outcome.ran("1, 1, 1, 1;" if transposed[0] else "1, 1, 0, 0;")


@pytest.mark.parametrize("layout", [SWIZZLED, UNSWIZZLED])
def test_warp_specialisation_and_wgmma_without_a_swizzle(layout):
    a, b = integers(0, (3, 64, 64), F16), integers(1, (3, 64, 64), F16)
    arguments = [a, b, np.zeros((64, 64), F32), 3]
    outcome = run_triton(specialised_matmul, "sm_90", arguments, [1], LAYOUT=layout)
    np.testing.assert_array_equal(outcome.result, (a.astype(F32) @ b.astype(F32)).sum(0))
    assert outcome.ran("setmaxnreg.inc", "setmaxnreg.dec", "aligned.count", "mbarrier.arrive")


def test_multicast_in_a_cluster():
    x = integers(0, (3, 64, 64), F16)
    arguments = [Mapped(x.reshape(-1, 64), (64, 64), SHARED_BY_BOTH), np.zeros((2, 64, 64), F32), 3]
    outcome = run_triton(multicast_sums, "sm_90", arguments, [2], {"num_ctas": 2})
    np.testing.assert_array_equal(outcome.result, np.multiply.outer([1, 2], x.astype(F32).sum(0)))
    assert outcome.ran("multicast::cluster", "barrier.cluster.wait")


def test_wgmma_with_a_in_registers():
    a, b, c = (integers(seed, (64, 64), F16) for seed in range(3))
    outcome = run_triton(chained_matmul, "sm_90", [a, b, c, np.zeros((64, 64), F32)], [1], SIDE=64)
    np.testing.assert_array_equal(outcome.result, a.astype(F32) @ b.astype(F32) @ c.astype(F32))
    assert outcome.ran("{$32,$33,$34,$35}")


@pytest.mark.parametrize(
    ("target", "dtype", "side", "instruction"),
    [
        ("gfx942", F16, 16, "mfma.f32.16x16x16f16"),
        ("gfx942", bfloat16, 16, "mfma.f32.16x16x16bf16"),
        ("gfx942", F16, 32, "mfma.f32.32x32x8f16"),
        ("gfx942", bfloat16, 32, "mfma.f32.32x32x8bf16"),
        ("gfx942", I8, 16, "mfma.i32.16x16x32.i8"),
        ("gfx942", I8, 32, "mfma.i32.32x32x16.i8"),
        ("gfx950", F16, 16, "mfma.f32.16x16x32.f16"),
        ("gfx950", bfloat16, 32, "mfma.f32.32x32x16.bf16"),
        ("gfx942", float8_e4m3fnuz, 16, "mfma.f32.16x16x32.fp8.fp8"),
        ("gfx942", float8_e5m2fnuz, 32, "mfma.f32.32x32x16.bf8.bf8"),
        ("gfx942", F32, 16, "mfma.f32.16x16x8.xf32"),
        ("gfx942", F32, 16, "mfma.f32.16x16x4f32"),
        ("gfx942", F32, 32, "mfma.f32.32x32x4.xf32"),
        ("gfx950", float8_e4m3fn, 16, "mfma.f32.16x16x32.fp8.fp8"),
        ("gfx950", I8, 16, "mfma.i32.16x16x64.i8"),
        ("gfx950", bfloat16, 16, "mfma.f32.16x16x32.bf16"),
        ("gfx1100", I8, 16, "wmma.i32.16x16x16.iu8"),
        ("gfx1100", F16, 16, "wmma.f32.16x16x16.f16"),
        ("gfx1100", bfloat16, 16, "wmma.f32.16x16x16.bf16"),
    ],
)
def test_amd(target, dtype, side, instruction):
    outcome = multiply(
        target,
        [dtype],
        (64, 64, 64 if dtype == I8 else 32),
        (False, True),
        exact="xf32" not in instruction,
        matrix_instr_nonkdim=side,
        num_stages=1,
    )
    assert outcome.ran(instruction, "buffer.load")


@pytest.mark.parametrize("b_transposed", [False, True])
@pytest.mark.parametrize(("depth", "swizzle"), [(16, 32), (32, 64), (64, 128)])
def test_tma_into_wgmma_with_ragged_edges(depth, swizzle, b_transposed):
    a, b, out = integers(0, (100, 328), F16, 2), integers(1, (328, 136), F16, 2), np.zeros((100, 136), F16)
    right = Mapped(b.T.copy(), (128, depth)) if b_transposed else Mapped(b, (depth, 128))
    arguments = [Mapped(a, (64, depth)), right, Mapped(out, (64, 128)), 328]
    sizes = {"M": 64, "N": 128, "K": depth, "B_TRANSPOSED": b_transposed}
    outcome = run_triton(mapped_matmul, "sm_90", arguments, (2, 2), **sizes)
    np.testing.assert_array_equal(outcome.result, a.astype(F32) @ b.astype(F32))
    assert outcome.swizzles[0] == swizzle
    assert outcome.ran("elect.sync", "expect_tx", "try_wait.parity", "stmatrix", "bulk_group")


@pytest.mark.parametrize(
    ("block", "swizzle"),
    [((64,), 0), ((8, 4), 0), ((16, 8), 32), ((2, 8, 16), 64), ((2, 2, 8, 32), 128), ((2, 2, 2, 8, 64), 128)],
)
def test_tma_ranks_and_swizzles(block, swizzle):
    start = (*[1] * (len(block) - 1), 4)
    x = integers(0, [extent + 4 for extent in block], np.int32, 1000)
    arguments = [Mapped(x, block), Mapped(np.zeros_like(x), block)]
    outcome = run_triton(mapped_increment, "sm_90", arguments, [1], START=start)
    box, expected = tuple(map(slice, start, np.add(start, block))), np.zeros_like(x)
    expected[box] = x[box] + 1
    np.testing.assert_array_equal(outcome.result, expected)
    assert outcome.swizzles[0] == swizzle
