"""A contraction on a chip, and the tiles that it could be cut into."""

import math
from functools import cached_property

from gpucodegen.compiler.analysis.contraction import Contraction
from gpucodegen.compiler.analysis.copies import packed_bytes, possible_loads
from gpucodegen.compiler.analysis.groups import Groups, find_groups
from gpucodegen.compiler.analysis.im2col import Im2col, im2col_of
from gpucodegen.compiler.ir.index.reader import IndexReader, is_symbolic
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import backward_slice, name_of, ops_in
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, padded, panel_columns
from gpucodegen.compiler.pipelines.matrix.problem import Problem, Tile
from gpucodegen.compiler.pipelines.sizing import covering
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection, Reordering

_FEW_OPS = 12


class MatmulProblem(Problem[Contraction]):
    operand_names = ("left operand", "right operand")

    @property
    def reason(self) -> str:
        if self.products > 1:
            return f"{self.products} contractions of {self.work.operand_type} that share their left operand"
        return f"a contraction of {self.work.operand_type}"

    @cached_property
    def products(self) -> int:
        return len(self.dispatch.reductions)

    @cached_property
    def groups(self) -> Groups | None:
        return find_groups(self.work)

    @cached_property
    def _windows(self) -> list[Im2col | None]:
        found = im2col_of(self.dispatch.function)
        return [found if found and found.loops == side.loops[-2:] else None for side in self.work.sides]

    @cached_property
    def _plain_loads(self) -> list[tuple[Load, ...]]:
        read = IndexReader(self.dispatch.function)
        loads = (possible_loads(self.work.op, side, read) for side in self.work.sides)
        return [
            ("tma", *each) if windows and each[0] == "async" else each
            for each, windows in zip(loads, self._windows, strict=True)
        ]

    def can_load(self, operand: int, load: Load, tile: Tile) -> bool:
        """A box of windows has the channels of one tap."""
        if load != "tma" or not (windows := self._windows[operand]):
            return True
        rows, columns = self.operand_shapes(tile)[operand]
        sums_too_much = windows.loops[0] == self.work.k and windows.runs_into_the_next(rows)
        return not sums_too_much and windows.channels % panel_columns(columns, self.operand_bytes) == 0

    @property
    def possible_loads(self) -> list[tuple[Load, ...]]:
        return [("registers",)] * 2 if self.is_widened else self._plain_loads

    @cached_property
    def _packed_bytes(self) -> list[float | None]:
        read = IndexReader(self.dispatch.function)
        return [packed_bytes(self.work.op, side, read) for side in self.work.sides]

    @property
    def unpacks(self) -> list[bool]:
        """For each operand: whether it is dequantised on its way in."""
        return list(map(bool, self._packed_bytes))

    @cached_property
    def unpacks_cheaply(self) -> bool:
        """As integers are, with a zero point and a scale. MXFP4 is decoded by many ops."""
        sides = [side.value for side, unpacks in zip(self.work.sides, self.unpacks, strict=True) if unpacks]
        ops = (inner for op in backward_slice(sides, self.work.op.body) for inner in (op, *ops_in(op)))
        return sum(name_of(op).startswith("arith.") and not is_symbolic(op) for op in ops) <= _FEW_OPS

    @property
    def instructions_to_unpack(self) -> float:
        """For each weight, as counted in sm_90's main loops."""
        return 4.5 if self.unpacks_cheaply else 10

    @property
    def stored_bytes(self) -> list[float]:
        """Of an element of each operand, in global memory."""
        return [each or bytes_of(self.work.operand_type) for each in self._packed_bytes]

    def unpacked(self, tile: Tile) -> int:
        """How many elements of a step are dequantised."""
        return (tile.m * self.unpacks[0] + tile.n * self.products * self.unpacks[1]) * tile.k

    @property
    def has_runs(self) -> bool:
        """Whether a step takes few registers, because neither operand is loaded element by element."""
        return all(
            loads[0] != "registers" or unpacks
            for loads, unpacks in zip(self._plain_loads, self.unpacks, strict=True)
        )

    @property
    def has_step_sums(self) -> bool:
        """Whether each step's sums need registers of their own, before they are added to the others."""
        return self.instruction.sums_coarsely or self.work.unscaled is not None

    @property
    def needs_interleaving(self) -> bool:
        """Whether an operand has k first, in a type that NVIDIA's instructions cannot transpose."""
        contraction = self.work
        return self.operand_bytes != 2 and any(side.loops[-1] != contraction.k for side in contraction.sides)

    @cached_property
    def has_side_effects(self) -> bool:
        """Assertions, or updates in place."""
        return bool(ops_in(self.dispatch.function, "memref.store"))

    @property
    def allows_staging(self) -> bool:
        return not self.needs_interleaving

    def step(self, step_bytes: int) -> int:
        """Of k at a time: so many bytes, but no more than there is and no less than an instruction takes."""
        wanted = covering(self.work.extents[self.work.k], step_bytes // self.operand_bytes)
        return max(wanted, self.instruction.shape[-1], self.vector_width)

    def serial_tile(self, tile: Tile) -> tuple[int, ...]:
        return tuple(tile.k if loop == self.work.k else 1 for loop in self.work.op.reduced)

    def reordering(self, tile: Tile) -> Reordering:
        return "swizzle"

    def tile_in(self, config: LoweringConfig) -> Tile:
        assert config.warps
        m, n = (config.workgroup_tile[loop] for loop in (self.work.m, self.work.n))
        k = config.serial_tiles[0][self.work.op.reduced.index(self.work.k)]
        return Tile(m, n, k, config.warps, cluster=config.cluster)

    def operand_shapes(self, tile: Tile) -> list[list[int]]:
        sizes = {self.work.m: tile.m, self.work.n: tile.n, self.work.k: tile.k}
        return [[sizes[loop] for loop in side.loops[-2:]] for side in self.work.sides]

    def stage_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        shapes = self.operand_shapes(tile)
        if config.shared_layout == "padded":
            shapes = [padded(shape, self.operand_bytes, config.instruction) for shape in shapes]
        left, right = map(math.prod, shapes)
        return (left + right * self.products) * self.operand_bytes

    def misfit(self, tile: Tile) -> Rejection | None:
        (rows, columns), (down, across) = self.instruction.tile, tile.warps
        multiples = (rows * down, columns * across, self.instruction.shape[-1])
        if any(size % multiple for size, multiple in zip((tile.m, tile.n, tile.k), multiples, strict=True)):
            return Rejection("its tile must be a multiple of {} x {} x {}".format(*multiples))
        if self.work.unscaled is not None and tile.k < self.work.extents[self.work.k].bounds[1]:
            return Rejection("a step must sum a whole block of k, before that is scaled")
        if any(length < self.vector_width for _, length in self.operand_shapes(tile)):
            return Rejection(f"the rows of its operands' tiles must have at least {ACCESS_BYTES} bytes")
        return None
