"""Work for a chip's matrix units: its instruction, its loads, its epilogue, and what a tile of it needs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from mlir import ir

from gpucodegen.compiler.analysis.attention import Attention
from gpucodegen.compiler.analysis.contraction import Contraction
from gpucodegen.compiler.analysis.copies import fits_a_tensor_map, has_aligned_rows
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.rescoring import Rescoring
from gpucodegen.compiler.ir.generic import Operand
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of, is_float8
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS, MatrixInstruction
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, STAGING_ROWS, panel_columns
from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.formats.lowering import Epilogue, Load, LoweringConfig, Rejection, Reordering
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_OTHER_REGISTERS = 80  # About what a thread needs besides its accumulators.

Work = TypeVar("Work", bound=Contraction | Attention | Rescoring)


@dataclass(frozen=True)
class Tile:
    """In attention, m counts the queries, n the columns of the values, and k the keys."""

    m: int
    n: int
    k: int
    warps: tuple[int, int]
    head: int = 1  # Only attention has one.
    cluster: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class Problem(ABC, Generic[Work]):
    dispatch: Dispatch
    work: Work
    instruction: MatrixInstruction
    target: Target

    operand_names: ClassVar[tuple[str, str]]  # Of the two that the main loop loads.

    @property
    @abstractmethod
    def reason(self) -> str: ...

    @property
    @abstractmethod
    def possible_loads(self) -> list[tuple[Load, ...]]:
        """For each of those operands, the best first."""

    @property
    @abstractmethod
    def allows_staging(self) -> bool:
        """Whether the accumulators lie as epilogue staging needs."""

    @abstractmethod
    def serial_tile(self, tile: Tile) -> tuple[int, ...]: ...

    @abstractmethod
    def reordering(self, tile: Tile) -> Reordering: ...

    @abstractmethod
    def misfit(self, tile: Tile) -> Rejection | None: ...

    @abstractmethod
    def stage_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        """Of the operands of one step, in shared memory."""

    @abstractmethod
    def tile_in(self, config: LoweringConfig) -> Tile: ...

    @cached_property
    def products(self) -> int:
        """That share the main loop and its left operand, each with a tile of sums."""
        return 1

    def resident_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        """Of whatever else the main loop keeps there."""
        return 0

    def loads_ahead(self, tile: Tile) -> bool:
        return True

    def can_load(self, operand: int, load: Load, tile: Tile) -> bool:
        """Whether one of its possible loads suits the tile."""
        return load == "registers" or self.loads_ahead(tile)

    @property
    def is_widened(self) -> bool:
        return self.instruction.widens(str(self.work.operand_type))

    @property
    def operand_bytes(self) -> int:
        """In shared memory."""
        return 2 if self.is_widened else bytes_of(self.work.operand_type)

    @property
    def vector_width(self) -> int:
        return ACCESS_BYTES // self.operand_bytes

    @cached_property
    def _results(self) -> list[Operand]:
        return self.dispatch.root.outputs

    @cached_property
    def result_bytes(self) -> int:
        """For each element of the tile."""
        return sum(bytes_of(each.value.type) for each in self._results)

    @cached_property
    def _tensors(self) -> list[tuple[Index, int]]:
        """The elements of each argument, and the bytes of one."""
        read, arguments = IndexReader(self.dispatch.function), body_of(self.dispatch.function).arguments
        tensors = (each for each in arguments if isinstance(each.type, ir.RankedTensorType))
        return [(product(read.shape(each)), bytes_of(each.type)) for each in tensors]

    def common_demand(
        self, config: LoweringConfig, size_of: Callable[[Index], int], accumulators: int
    ) -> dict[str, Any]:
        """The fields of a Demand that follow in one way for any work."""
        instruction, target, resident = self.instruction, self.target, 1
        if target.unit and not config.persistent:
            registers = (
                accumulators * bytes_of(self.work.total_type) // 4 // config.threads + _OTHER_REGISTERS
            )
            usage = {"threads": config.threads, "registers": registers, "shared_bytes": config.shared_bytes}
            resident = max(occupancy(target, **usage).workgroups, 1)
        return {
            "memory_bytes": sum(size_of(elements) * size for elements, size in self._tensors),
            "peak": instruction.peak(str(self.work.total_type)),
            "is_legacy": "wgmma" in target.matrix_units and instruction.unit not in ("wgmma", "fma"),
            "resident": resident,
            "ahead": 1 if "registers" in config.loads else max(config.stages - 1, 1),
            "is_persistent": config.persistent,
            "is_clustered": config.cluster != (1, 1),
        }

    def workgroup_tile(self, m: int, n: int) -> tuple[int, ...]:
        sizes = {self.work.m: m, self.work.n: n}
        return tuple(sizes.get(loop, 1) for loop in self._results[0].loops)

    def epilogues(self, tile: Tile) -> tuple[Epilogue, ...]:
        """The best first. A trip through shared memory pays if it gives the result whole 16-byte stores."""
        is_wide = self.staging_columns(tile) * bytes_of(self._results[0].value.type) >= 2 * ACCESS_BYTES
        return self._epilogues if is_wide else ("direct",)

    @cached_property
    def _epilogues(self) -> tuple[Epilogue, ...]:
        (result, *others), read = self._results, IndexReader(self.dispatch.function)
        can_stage = self.allows_staging and not others and has_aligned_rows(result, self.work.n, read)
        possible = {"direct": True, "staged": can_stage, "tma": can_stage and fits_a_tensor_map(result, read)}
        return tuple(each for each in self.instruction.epilogues if possible[each])

    def staging_columns(self, tile: Tile) -> int:
        return panel_columns(tile.n // tile.warps[1], bytes_of(self._results[0].value.type))

    def staging_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        """Of the staging buffers in every warp that has accumulators."""
        warps = math.prod(tile.warps) * self.instruction.lanes // self.target.warp_size
        one = STAGING_ROWS * self.staging_columns(tile) * bytes_of(self._results[0].value.type)
        return 0 if config.epilogue == "direct" else warps * config.slabs * one


def is_among(unit: str, units: tuple[str, ...]) -> bool:
    """Cooperative matrices serve wherever WMMA's fragments do."""
    return {"cooperative_matrix": "wmma"}.get(unit, unit) in units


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
