"""The matrix instructions, as data: D[m, n] = C[m, n] + sum of A[m, k] * B[n, k], for one warp.

A fragment is a lane's share of one of those matrices. The pictures below show which lane holds each element,
and layout.py explains the digits. Shared code asks a row for its facts, and never for its vendor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpucodegen.compiler.layouts.layout import Digit, Layout
from gpucodegen.formats.lowering import Epilogue
from gpucodegen.formats.target import Target

# A and B are laid out over (SIDE, K), where the side is m or n. C and D are over (M, N).
SIDE, K = 0, 1
M, N = 0, 1

_SINGLE = ("f32",)
_HALVES = ("f16", "bf16")
_OCP_FP8 = ("f8E4M3FN", "f8E5M2")
_FNUZ_FP8 = ("f8E4M3FNUZ", "f8E5M2FNUZ")


@dataclass(frozen=True)
class MatrixInstruction:
    name: str
    unit: str  # One of a target's `matrix_units`, or "fma", which every target has.
    operand_types: tuple[str, ...]  # None listed means any.
    total_type: str | None
    shape: tuple[int, int, int]
    c: Layout
    fragments: tuple[Layout, Layout] | None  # Of A and B, unless it reads them from shared memory itself.
    issues: int = 1  # Of the hardware's instruction, each on an equal part of k.
    warps: int = 1  # That issue it together.
    is_async: bool = False  # Its sums must be waited for.
    is_tf32: bool = False  # It keeps only 10 bits of each operand's fraction.
    sums_coarsely: bool = False  # In some 14 bits, so each step's sum is moved on to a true f32.
    chains: bool = False  # The results of one product can be the left operand of the next, where they lie.
    chained_fragment: Layout | None = None  # Of both operands of that next product, if it differs.
    keeps_rows: bool = False  # A lane has the same rows of the result, however the columns are interleaved.
    has_ldmatrix: bool = False  # Which loads whole fragments from shared memory.
    holds_operands_twice: bool = False  # Which leaves few registers for anything else.
    load_bytes: int = 16  # The widest load across a tile's rows that meets no bank conflict.
    row_alignment: int = 16  # In bytes, of an operand's rows in shared memory.
    epilogues: tuple[Epilogue, ...] = ("direct",)  # The best first.

    def runs_on(self, target: Target) -> bool:
        has_types = not self.is_tf32 or "tf32" in target.matrix_units
        return self.unit in units_of(target) and has_types and self.lanes == self.warps * target.warp_size

    def takes(self, operand: str, total: str) -> bool:
        return not self.operand_types or (operand in self.operand_types and total == self.total_type)

    def widens(self, operand: str) -> bool:
        """Whether those operands become f16 on their way in: 8-bit floats that the chip does not know."""
        return bool(self.operand_types) and operand not in self.operand_types

    def peak(self, total: str) -> str:
        """The name of its rate among a target's peaks."""
        if self.is_tf32 or not self.operand_types:
            return "tf32" if self.is_tf32 else "f64" if total == "f64" else "f32"
        return "f8" if self.operand_types[0].startswith("f8") else self.operand_types[0]

    @property
    def lanes(self) -> int:
        return self.c.thread_count

    @property
    def readers_of_an_element(self) -> float:
        """The lanes that hold each element of an operand, on average."""
        if not self.fragments:
            return 1
        return sum(math.prod(d.size for d in each.threads if d.dim is None) for each in self.fragments) / 2

    def is_swapped(self, interleaved: tuple[int, int]) -> bool:
        """Whether to compute the transpose, so that a lane's results are in a row. Only squares do."""
        runs_down = any(digit.dim == M and digit.stride == 1 for digit in self.c.registers)
        return runs_down and (self.keeps_rows or interleaved[N] == 1)

    def chained(self, is_second: bool) -> "MatrixInstruction":
        """For one of two products with the same rows. The second takes k as the first left it."""
        own = self.chained_fragment if is_second else None
        return replace(self, fragments=(own, own) if own else self.fragments, keeps_rows=True)

    def left_operand(self, shape: Sequence[int], warps: int) -> Layout:
        """Of a whole tile, where the warps divide its rows. A run is what one instruction takes."""
        one, (rows, _, depth), block = self.left_fragment, self.shape, shape[SIDE] // warps
        repeats = Digit(shape[K] // depth, K, depth), Digit(block // rows, SIDE, rows)
        return Layout(
            2, (*one.registers, *repeats), (*one.threads, Digit(warps, SIDE, block)), len(one.offsets())
        )

    @property
    def left_fragment(self) -> Layout:
        if self.fragments:
            return self.fragments[0]
        one_warp = _mma_sync(self.shape[-1], (), "").left_fragment  # wgmma stacks four.
        return replace(one_warp, threads=(*one_warp.threads, Digit(4, SIDE, 16)))

    @property
    def tile(self) -> tuple[int, int]:
        """The rows and columns of a result that one instruction covers."""
        return self.shape[M], self.shape[N]

    def accumulator(
        self, shape: tuple[int, int], warps: tuple[int, int], interleaved: tuple[int, int] = (1, 1)
    ) -> Layout:
        """Each warp repeats the instruction over a block of the tile.

        Along each dimension, `interleaved` repeats alternate element by element. A lane's operands for
        them are then adjacent in a tile that has k first.
        """

        def spread(digit: Digit) -> Digit:
            return (
                digit if digit.dim is None else digit._replace(stride=digit.stride * interleaved[digit.dim])
            )

        one = self.c.keeping((N, M)) if self.is_swapped(interleaved) else self.c
        repeats: list[Digit] = []
        placed: list[Digit] = []
        for dim in (1, 0):
            block, covered = shape[dim] // warps[dim], self.tile[dim] * interleaved[dim]
            repeats += [Digit(interleaved[dim], dim), Digit(block // covered, dim, covered)]
            placed.append(Digit(warps[dim], dim, block))
        registers, threads = (*map(spread, one.registers), *repeats), (*map(spread, one.threads), *placed)
        return Layout(2, registers, threads, len(one.offsets()))


def units_of(target: Target) -> tuple[str, ...]:
    return (*target.matrix_units, "fma")


def _layout(registers: list[Digit], lanes: list[Digit]) -> Layout:
    return Layout(2, tuple(registers), tuple(lanes))


# C, 16 x 8. The lower half repeats the upper, in registers 2 and 3.
#    0  0  1  1  2  2  3  3
#    4  4  5  5  6  6  7  7
#   ...
#   28 28 29 29 30 30 31 31
_NVIDIA_C = [Digit(2, N), Digit(2, M, 8)], [Digit(4, N, 2), Digit(8, M)]


def _wgmma(k: int, operands: tuple[str, ...], total: str) -> MatrixInstruction:
    """Four warps stack their 16 rows, and one issue covers up to 32 repeats along n."""
    registers, lanes = _NVIDIA_C
    c = _layout(registers, [*lanes, Digit(4, M, 16)])
    return MatrixInstruction(
        *(f"wgmma_m64k{k}_{total}", "wgmma", operands, total, (64, 8, k), c, None),
        warps=4,
        is_async=True,
        sums_coarsely=operands == _OCP_FP8,
        chains=True,
        epilogues=("tma", "staged", "direct"),
    )


def _mma_sync(k: int, operands: tuple[str, ...], total: str, unit: str = "mma_sync") -> MatrixInstruction:
    """Each register of A and B is a block of 8 rows by 16 bytes, where the lanes lie as they do in C.

    A:  0 2     B:  0 1     (registers, with k across)
        1 3
    """
    packed = k // 8  # Elements in a register.
    lanes = [Digit(4, K, packed), Digit(8, SIDE)]
    a = _layout([Digit(packed, K), Digit(2, SIDE, 8), Digit(2, K, k // 2)], lanes)
    b = _layout([Digit(packed, K), Digit(2, K, k // 2)], lanes)
    return MatrixInstruction(
        *(f"mma_sync_m16n8k{k}_{total}", unit, operands, total, (16, 8, k), _layout(*_NVIDIA_C), (a, b)),
        sums_coarsely=operands == _OCP_FP8,
        chains=operands != _OCP_FP8,
        has_ldmatrix=True,
        epilogues=("staged", "direct"),
    )


def _wmma(operands: tuple[str, ...], total: str) -> MatrixInstruction:
    """The layout of its results is not documented, so this one only counts the registers."""
    c = _layout([Digit(8, N)], [Digit(2, N, 8), Digit(16, M)])
    name = f"wmma_m16n16k16_{total}"
    return MatrixInstruction(name, "wmma", operands, total, (16, 16, 16), c, None, row_alignment=32)


def _cooperative(lanes: int) -> MatrixInstruction:
    """As for WMMA, the layout only counts a lane's share."""
    share = 16 * 16 // lanes
    c = _layout([Digit(share, N)], [Digit(16 // share, N, share), Digit(16, M)])
    name = f"cooperative_16x16x16_f32_by_{lanes}"
    return MatrixInstruction(name, "cooperative_matrix", ("f16",), "f32", (16, 16, 16), c, None)


def _mfma(
    size: int, k: int, operands: tuple[str, ...], total: str, unit: str = "mfma", issues: int = 2
) -> MatrixInstruction:
    """Several issues' worth of k, so that a lane reads 16 bytes at a time. Any split of k will do.

    C, 16 x 16:  rows 0 to 3     0  1 .. 15       A and B:  row 0    0 .. 0  16 .. 16  32 .. 32  48 .. 48
                 rows 4 to 7    16 17 .. 31                 row 1    1 .. 1  17 .. 17  33 .. 33  49 .. 49
    """
    groups = 64 // size
    depth = issues * k // groups
    side = _layout([Digit(depth, K)], [Digit(size, SIDE), Digit(groups, K, depth)])
    c = _layout(
        [Digit(4, M), Digit(size // groups // 4, M, 4 * groups)], [Digit(size, N), Digit(groups, M, 4)]
    )
    as_c = _layout([Digit(4, K), Digit(depth // 4, K, 4 * groups)], [Digit(size, SIDE), Digit(groups, K, 4)])
    return MatrixInstruction(
        *(
            f"{unit}_{size}x{size}x{k}_{total}",
            unit,
            operands,
            total,
            (size, size, issues * k),
            c,
            (side, side),
        ),
        issues=issues,
        chains=True,
        chained_fragment=as_c,
        load_bytes=8,  # CDNA serves 16-byte loads to lanes of several rows at once, which no swizzle parts.
    )


def _wmma_rdna3(operands: tuple[str, ...], total: str) -> MatrixInstruction:
    """Both halves of a wave must hold the whole of A and B, a row in each lane.

    C, 16 x 16:  even rows     0  1 ... 15
                 odd rows     16 17 ... 31
    """
    side = _layout([Digit(16, K)], [Digit(16, SIDE), Digit(2, None)])
    c = _layout([Digit(8, M, 2)], [Digit(16, N), Digit(2, M)])
    name = f"wmma_16x16x16_{total}"
    return MatrixInstruction(
        name, "wmma_rdna3", operands, total, (16, 16, 16), c, (side, side), holds_operands_twice=True
    )


def _fma(rows: int) -> MatrixInstruction:
    """No matrix unit at all: each lane sums four products for one result."""
    a = _layout([Digit(4, K)], [Digit(8, None), Digit(rows, SIDE)])
    b = _layout([Digit(4, K)], [Digit(8, SIDE), Digit(rows, None)])
    c = _layout([], [Digit(8, N), Digit(rows, M)])
    return MatrixInstruction(f"fma_{rows}x8x4", "fma", (), None, (rows, 8, 4), c, (a, b))


def _tf32(instruction: MatrixInstruction) -> MatrixInstruction:
    """NVIDIA's takes a lane's k one at a time, and leaves its results in pairs, so it cannot chain."""
    return replace(instruction, is_tf32=True, chains=instruction.chained_fragment is not None)


# Of those that a target has for the types, the first is the default.
INSTRUCTIONS = {
    instruction.name: instruction
    for instruction in (
        _wgmma(16, _HALVES, "f32"),
        _wgmma(32, ("i8",), "i32"),
        _wgmma(32, _OCP_FP8, "f32"),
        _tf32(_wgmma(8, _SINGLE, "f32")),
        _mma_sync(16, _HALVES, "f32"),
        _mma_sync(32, ("i8",), "i32"),
        _mma_sync(32, _OCP_FP8, "f32", "mma_sync_fp8"),
        _tf32(_mma_sync(8, _SINGLE, "f32")),
        _wmma(("f16",), "f32"),  # MLIR 22 has no bf16 form.
        _mfma(16, 16, _HALVES, "f32"),
        _mfma(32, 8, _HALVES, "f32"),
        _mfma(16, 32, ("i8",), "i32", "mfma_cdna3"),
        _mfma(16, 32, _FNUZ_FP8, "f32", "mfma_cdna3"),
        _tf32(_mfma(16, 8, _SINGLE, "f32", "mfma_cdna3")),
        _mfma(16, 4, _SINGLE, "f32", issues=4),
        _mfma(16, 32, ("i8",), "i32", "mfma_cdna4"),
        _mfma(16, 32, _OCP_FP8, "f32", "mfma_cdna4"),
        _wmma_rdna3(_HALVES, "f32"),
        _wmma_rdna3(("i8",), "i32"),
        _cooperative(32),
        _cooperative(64),
        _fma(1),
        _fma(2),
        _fma(4),
        _fma(8),
        _fma(16),
    )
}
