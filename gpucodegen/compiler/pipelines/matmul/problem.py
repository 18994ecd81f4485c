"""A contraction on a chip, and the tiles that it could be cut into."""

import math
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from gpucodegen.compiler.analysis.contraction import Contraction, find_contraction
from gpucodegen.compiler.analysis.copies import fits_a_tensor_map, has_aligned_rows, possible_loads
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of, is_float8
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS, MatrixInstruction, units_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, STAGING_ROWS, padded, panel_columns
from gpucodegen.compiler.pipelines.sizing import covering
from gpucodegen.formats.lowering import Epilogue, Load, LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_UNKNOWN_SIDE = 4096  # Large tiles cost a small product little, and small ones cost a large product much.
_LOAD_COST = 96  # Of an operand's element, in multiply-adds.


@dataclass(frozen=True)
class Tile:
    m: int
    n: int
    k: int
    warps: tuple[int, int]


@dataclass(frozen=True)
class Problem:
    dispatch: Dispatch
    contraction: Contraction
    instruction: MatrixInstruction
    target: Target

    @property
    def is_widened(self) -> bool:
        return self.instruction.widens(str(self.contraction.operand_type))

    @property
    def operand_bytes(self) -> int:
        """In shared memory."""
        return 2 if self.is_widened else bytes_of(self.contraction.operand_type)

    @property
    def vector_width(self) -> int:
        return ACCESS_BYTES // self.operand_bytes

    @cached_property
    def _plain_loads(self) -> list[tuple[Load, ...]]:
        read = IndexReader(self.dispatch.function)
        return [possible_loads(self.contraction.op, side, read) for side in self.contraction.sides]

    @property
    def possible_loads(self) -> list[tuple[Load, ...]]:
        return [("registers",)] * 2 if self.is_widened else self._plain_loads

    @property
    def has_whole_accesses(self) -> bool:
        return all(loads[0] != "registers" for loads in self._plain_loads)

    @property
    def needs_interleaving(self) -> bool:
        """Whether an operand has k first, in a type that NVIDIA's instructions cannot transpose."""
        contraction = self.contraction
        return self.operand_bytes != 2 and any(side.loops[-1] != contraction.k for side in contraction.sides)

    def step(self, step_bytes: int) -> int:
        """Of k at a time: so many bytes, but no more than there is and no less than an instruction takes."""
        wanted = covering(self.contraction.extents[self.contraction.k], step_bytes // self.operand_bytes)
        return max(wanted, self.instruction.shape[-1], self.vector_width)

    def workgroup_tile(self, m: int, n: int) -> tuple[int, ...]:
        sizes = {self.contraction.m: m, self.contraction.n: n}
        return tuple(sizes.get(loop, 1) for loop in self.contraction.op.outputs[0].loops)

    def serial_tiles(self, k: int) -> tuple[tuple[int, ...]]:
        return (tuple(k if loop == self.contraction.k else 1 for loop in self.contraction.op.reduced),)

    def cost(self, m: int, n: int) -> int:
        """The work of the busiest compute unit. Weighs reuse against padding and a part-filled last wave."""
        pairs = zip(self.contraction.extents, self.workgroup_tile(m, n), strict=False)
        tiles = math.prod(-(-(extent.constant or _UNKNOWN_SIDE) // size) for extent, size in pairs)
        return -(-tiles // self.target.compute_units) * (m * n + _LOAD_COST * (m + n))

    def operand_shapes(self, tile: Tile) -> list[list[int]]:
        sizes = {self.contraction.m: tile.m, self.contraction.n: tile.n, self.contraction.k: tile.k}
        return [[sizes[loop] for loop in side.loops[-2:]] for side in self.contraction.sides]

    def stage_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        shapes = self.operand_shapes(tile)
        if config.shared_layout == "padded":
            shapes = [padded(shape, self.operand_bytes, config.instruction) for shape in shapes]
        return sum(map(math.prod, shapes)) * self.operand_bytes

    def epilogues(self, tile: Tile) -> tuple[Epilogue, ...]:
        """The best first. A trip through shared memory pays if it gives the result whole 16-byte stores."""
        (result, *others), read = self.dispatch.root.outputs, IndexReader(self.dispatch.function)
        can_stage = (
            not (others or self.needs_interleaving)
            and has_aligned_rows(result, self.contraction.n, read)
            and self.staging_columns(tile) * bytes_of(result.value.type) >= 2 * ACCESS_BYTES
        )
        possible = {"direct": True, "staged": can_stage, "tma": can_stage and fits_a_tensor_map(result, read)}
        return tuple(each for each in self.instruction.epilogues if possible[each])

    def staging_columns(self, tile: Tile) -> int:
        return panel_columns(tile.n // tile.warps[1], bytes_of(self.dispatch.root.outputs[0].value.type))

    def staging_bytes(self, tile: Tile) -> int:
        """For one staging buffer in every warp that has accumulators."""
        warps = math.prod(tile.warps) * self.instruction.lanes // self.target.warp_size
        result_bytes = bytes_of(self.dispatch.root.outputs[0].value.type)
        return warps * STAGING_ROWS * self.staging_columns(tile) * result_bytes


def is_among(unit: str, units: tuple[str, ...]) -> bool:
    """Cooperative matrices serve wherever WMMA's fragments do."""
    return {"cooperative_matrix": "wmma"}.get(unit, unit) in units


def problem_for(
    dispatch: Dispatch, target: Target, units: tuple[str, ...], tuning: Tuning
) -> Problem | Rejection:
    """The dispatch as a problem for one of those units."""
    if not any(is_among(unit, units) for unit in units_of(target)):
        return Rejection(f"{target.name} does not have {' or '.join(units)}")
    contraction = find_contraction(dispatch)
    if contraction is None:
        return Rejection("it is not a contraction")
    if op := dispatch.scalar_only_op():
        return Rejection(f"{op} has no vector form")
    instruction = instruction_for(contraction.operand_type, contraction.total_type, target, units, tuning)
    return (
        instruction
        if isinstance(instruction, Rejection)
        else Problem(dispatch, contraction, instruction, target)
    )


def instruction_for(
    operand_type: ir.Type, total_type: ir.Type, target: Target, units: tuple[str, ...], tuning: Tuning
) -> MatrixInstruction | Rejection:
    operand, total = str(operand_type), str(total_type)
    native = (each for each in INSTRUCTIONS.values() if each.unit in target.matrix_units)
    if is_float8(operand_type) and not any(each.takes(operand, total) for each in native):
        operand = "f16"  # It holds every 8-bit float exactly.
    fitting = {
        name: instruction
        for name, instruction in INSTRUCTIONS.items()
        if is_among(instruction.unit, units)
        and instruction.runs_on(target)
        and instruction.takes(operand, total)
    }
    if not fitting:
        return Rejection(f"it has no instruction that multiplies {operand} into {total}")
    instruction = fitting.get(tuning.instruction or next(iter(fitting)))
    return instruction or Rejection(f"its instruction must be {' or '.join(fitting)}")
