"""Matrix instructions. Each layout is written from published documents, never from the compiler's tables."""

import numpy as np

from gpucodegen.emulator.addresses import in_shared
from gpucodegen.emulator.batch import Array
from gpucodegen.emulator.instructions.fragments import (
    accumulate,
    mfma_a,
    mfma_c,
    mma_a,
    mma_b,
    mma_c,
    product,
    rdna3_wmma_c,
    storage,
)
from gpucodegen.emulator.operation import Operation, OperationTable, Warps

_AMD_ELEMENTS = {"i8": "s8", "xf32": "tf32", "fp8": "e4m3", "bf8": "e5m2"}


def _mma(saturates: str | None, a_element: str | None, b_element: str | None = None) -> Operation:
    """The operands are four registers of A, two of B and four of C."""
    a_element = a_element or "f16"
    kind, sums = storage(a_element), np.int32 if a_element in ("s8", "u8") else np.float32
    a, b, packed = mma_a(kind.itemsize), mma_b(kind.itemsize), 4 // kind.itemsize

    def compute(warps: Warps) -> Array:
        left, right = (
            a.assemble(warps.vector(0, kind, 4 * packed)),
            b.assemble(warps.vector(4, kind, 2 * packed)),
        )
        products = mma_c(8).distribute(product(left, right, a_element, b_element or a_element), 32)
        return accumulate(warps.vector(6, sums, 4), products, bool(saturates))

    return Operation(compute, warp_size=32)


def _move_matrices(direction: str, count: str, transposed: str | None) -> Operation:
    """Eight lanes give the rows of each 8x8 matrix. Four consecutive lanes hold a row, or a column."""
    matrices, rows = int(count), 8 * int(count)

    def oriented(data: Array) -> Array:
        squares = np.ascontiguousarray(data).view(np.uint16).reshape(-1, matrices, 8, 8)
        return np.ascontiguousarray(squares.swapaxes(2, 3)) if transposed else squares

    def compute(warps: Warps) -> Array | None:
        batch, registers = warps.batch, None
        places = warps.site, warps.slots[:, :rows], in_shared(warps.integer(0)[:, :rows])
        if direction == "ld":
            registers = (
                oriented(batch.load(*places, 16, 16)).view(np.uint32).reshape(-1, matrices, 32).swapaxes(1, 2)
            )
        else:
            batch.store(*places, oriented(warps.vector(1, np.uint32, matrices).swapaxes(1, 2)), 16)
        batch.ordering.release(warps.numbers)  # The access is the whole warp's, whichever lane named the row.
        return registers

    return Operation(compute, warp_size=32)


def _mfma(side: str, depth: str, a_name: str, b_name: str | None = None) -> Operation:
    m, k = int(side), int(depth)
    elements = [_AMD_ELEMENTS.get(name, name) for name in (a_name, b_name or a_name)]
    kind, sums = storage(elements[0]), np.int32 if a_name == "i8" else np.float32
    a, c, k_per_lane = mfma_a(m, k), mfma_c(m), m * k // 64

    def compute(warps: Warps) -> Array:
        warps.require(
            warps.vector(3, np.int32, 3)[:1, :1] == 0, "the emulator does not know cbsz, abid or blgp"
        )
        # CDNA3 has 8-bit floats of its own, and later chips have the standard ones.
        suffix = "fnuz" if b_name and warps.batch.launch.chip.startswith("gfx94") else ""
        left = a.assemble(warps.vector(0, kind, k_per_lane))
        right = a.assemble(warps.vector(1, kind, k_per_lane)).swapaxes(1, 2)
        products = product(left, right, *(each + suffix for each in elements))
        return accumulate(warps.vector(2, sums, m * m // 64), c.distribute(products, 64))

    return Operation(compute, warp_size=64)


def _rdna3_wmma(element: str) -> Operation:
    """RDNA3 in wave32: a lane holds a row of A and a column of B, as does the lane 16 above."""

    def compute(warps: Warps) -> Array:
        if element == "iu8":  # A flag comes before each of A and B, and one after C.
            elements = ["s8" if warps.immediate(signed) else "u8" for signed in (0, 2)]
            rows, columns = warps.vector(1, np.uint8, 16), warps.vector(3, np.uint8, 16)
            start, saturates = warps.vector(4, np.int32, 8), bool(warps.immediate(5))
        else:
            elements = [element, element]
            rows, columns = warps.vector(0, np.uint16, 16), warps.vector(1, np.uint16, 16)
            start, saturates = warps.vector(2, np.float32, 8), False
        for name, operand in (("A", rows), ("B", columns)):
            warps.require(
                operand[:, :16] == operand[:, 16:], f"its {name} operand differs from that 16 lanes above"
            )
        products = product(rows[:, :16], columns[:, :16].swapaxes(1, 2), *elements)
        return accumulate(start, rdna3_wmma_c().distribute(products, 32), saturates)

    return Operation(compute, warp_size=32)


_MMA, _PTX_MMA = r"nvvm\.mma\.m16n8k", r"ptx\.mma\.sync\.aligned\.m16n8k"
_FP8 = r"f32\.(e4m3|e5m2)\.(e4m3|e5m2)\.f32"

TABLE: OperationTable = {
    rf"{_MMA}8\.row\.col()\.(tf32)": _mma,
    rf"{_MMA}16\.row\.col()\.(?:f32\.f32|(bf16))": _mma,
    rf"{_MMA}32\.row\.col(\.satfinite)?\.([su]8)(?:\.([su]8))?": _mma,
    rf"{_MMA}32\.row\.col()\.{_FP8}": _mma,
    rf"{_PTX_MMA}8\.row\.col()\.f32\.(tf32)\.tf32\.f32": _mma,
    rf"{_PTX_MMA}16\.row\.col()\.f32\.(b?f16)\.b?f16\.f32": _mma,
    rf"{_PTX_MMA}32\.row\.col(\.satfinite)?\.s32\.([su]8)\.([su]8)\.s32": _mma,
    rf"{_PTX_MMA}32\.row\.col()\.{_FP8}": _mma,
    r"nvvm\.(ld|st)matrix\.sync\.aligned\.m8n8\.x([124])(\.trans)?\.b16\.p3": _move_matrices,
    r"amdgcn\.mfma\.f32\.(16)x16x(16|32)\.?(f16|bf16)(?:\.1k)?": _mfma,
    r"amdgcn\.mfma\.f32\.(32)x32x(8|16)\.?(f16|bf16)(?:\.1k)?": _mfma,
    r"amdgcn\.mfma\.i32\.(16|32)x\1x(8|16|32|64)\.?(i8)": _mfma,
    r"amdgcn\.mfma\.f32\.(16|32)x\1x(16|32)\.(fp8|bf8)\.(fp8|bf8)": _mfma,
    r"amdgcn\.mfma\.f32\.(16|32)x\1x(4|8)\.(xf32)": _mfma,
    r"amdgcn\.mfma\.f32\.(16)x16x(4)(f32)": _mfma,
    r"amdgcn\.mfma\.f32\.(32)x32x(2)(f32)": _mfma,
    r"amdgcn\.wmma\.i32\.16x16x16\.(iu8)\.v8i32\.v4i32": _rdna3_wmma,
    r"amdgcn\.wmma\.f32\.16x16x16\.(f16|bf16)\.v8f32\.v16[fi]16": _rdna3_wmma,
}
