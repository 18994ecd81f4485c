"""A function of an MLIR file, as something to evaluate in whole or in part."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from mlir import ir

from gpucodegen.errors import UserError
from gpucodegen.frameworks.read import read_module
from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Shape, Wanted, slices, volume
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.dialects import normalized
from gpucodegen.verify.reference.error.pairs import compute_in_pairs
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.lowering.complex_values import part_of, restore_complex, set_complex_aside
from gpucodegen.verify.reference.lowering.demand import Demand
from gpucodegen.verify.reference.lowering.guards import FILLER
from gpucodegen.verify.reference.lowering.native import NativeFunction
from gpucodegen.verify.reference.lowering.prepare import Known, find_function, prepare, separate_writes
from gpucodegen.verify.reference.lowering.slices import guard_slices
from gpucodegen.verify.reference.lowering.to_llvm import Lowered, lower
from gpucodegen.verify.reference.roles import roles_of_arguments, seeks_extremes
from gpucodegen.verify.reference.watching import Watcher, choose_stops

_OPTIMISING_AN_OP = 3_000_000  # The cost of loops in whose time LLVM could have optimised one op's.


class NoReference(UserError):
    """Upstream MLIR cannot lower the function, so nothing can be said of the kernel."""


@dataclass(frozen=True)
class Evaluation:
    """The wanted box of each result. For a float, the real part is its value in f64, and the imaginary
    part is the variance of the rounding error that a right kernel may have in it.
    """

    wanted: Wanted | None
    results: list[Array]
    problems: list[str]


class Reference:
    def __init__(
        self,
        source: str | bytes,
        name: str,
        arguments: Sequence[Shape | Known],
        relaxations: Relaxations | None = None,
        is_watched: bool = False,
    ) -> None:
        """Only one that `is_watched` shows its tensors to a watcher."""
        self._context, self._name = ir.Context(), name
        with upstream(self._context, self._name):
            self._module = read_module(normalized(source.encode() if isinstance(source, str) else source))
            signature = find_function(self._module, name).attributes["function_type"].value
            self.types = [
                [str(part_of(each)) for each in part] for part in (signature.inputs, signature.results)
            ]
            self._entry, self._tables = prepare(self._module, name, arguments)
            self.roles = roles_of_arguments(self._entry)[: -len(self._tables) or None]
            self.seeks_extremes = seeks_extremes(self._entry)
            guard_slices(self._entry)
            set_complex_aside(self._entry)
            separate_writes(self._entry)
            compute_in_pairs(self._entry, relaxations or Relaxations())
            restore_complex(self._entry)
            self._spent, self._natives = 0, dict[bool, NativeFunction]()
            self.computes_floats = bool(ops.nested(self._entry, "func.call"))
            self._stops = choose_stops(self._entry, is_watched=is_watched)
            ends = ops.nested(self._entry, "func.return")[-1].operands
            self._results = [(value.type.rank, _dtype(value.type.element_type)) for value in ends]
            self.result_shapes = [ops.shape_of(value) if ops.is_static(value) else None for value in ends]

    def cost(self, wanted: Wanted | None = None) -> int:
        """Of computing these boxes, or everything, in multiply-adds."""
        return Demand(self._entry, wanted).cost

    def reads(self, wanted: Wanted) -> list[list[Box]]:
        """For each argument, boxes that hold all that the wanted ones depend on."""
        demand = Demand(self._entry, wanted)
        shaped = [each for each in ops.body_of(self._entry).arguments if ops.is_shaped(each.type)]
        return list(map(demand.parts_of, shaped[: len(self.roles)]))

    def evaluate(
        self,
        arguments: Sequence[Array],
        wanted: Wanted | None = None,
        lean: float = 0.0,
        watcher: Watcher | None = None,
    ) -> Evaluation:
        """`arguments` are contiguous, in the kernels' own storage types. By default, all is wanted."""
        return self._run(arguments, wanted, lean, 0, watcher)

    def shows_stray_reads(self, arguments: Sequence[Array]) -> bool:
        """Whether a result depends on what a gather out of range gives, which is otherwise zero."""
        first, second = (self._run(arguments, None, 0.0, filler).results for filler in (0, 1))
        return not all(map(partial(np.array_equal, equal_nan=True), first, second))

    def _run(
        self,
        arguments: Sequence[Array],
        wanted: Wanted | None,
        lean: float,
        filler: int,
        watcher: Watcher | None = None,
    ) -> Evaluation:
        lowered = self._lowered
        table, flags = np.zeros(lowered.table_size, np.int64), np.zeros(len(lowered.problems) + 1, np.int64)
        flags[FILLER] = filler
        running = (demand := Demand(self._entry, wanted)).loops
        stops = (self._stops[number] for number in lowered.pauses)
        skipped = {stop.place for stop in stops if stop.replaces_loops(running)}
        for place, loops in running.items():
            if loops and place in lowered.offsets and place not in skipped:
                table[lowered.offsets[place] :][: 2 * len(loops)] = [
                    n for s in loops for n in (s.start, s.stop)
                ]
        if not filler:  # A run with one is compared bit for bit with the run before, so the code must stay.
            self._spent += demand.cost - sum(volume(running[place]) for place in running.keys() & skipped)
        views = self._native()(
            [*arguments, *self._tables, lean, table, flags],
            self._results,
            lambda number, addresses: self._stops[number].attend(addresses, running, watcher),
        )
        problems = [lowered.problems[flag] for flag in np.flatnonzero(flags[:FILLER])]
        if wanted is None:
            return Evaluation(wanted, views, problems)
        results = [
            np.zeros(0) if box is None else np.array(view[slices(box)])
            for view, box in zip(views, wanted, strict=True)
        ]
        return Evaluation(wanted, results, problems)

    @cached_property
    def _lowered(self) -> Lowered:
        with upstream(self._context, self._name):
            return lower(ir.Module.parse(self._module.operation.get_asm()))

    def _native(self) -> NativeFunction:
        """Optimised once the work asked of it would have repaid that."""
        optimise = self._spent >= _OPTIMISING_AN_OP * len(ops.body_of(self._entry).operations)
        if optimise not in self._natives:
            with upstream(self._context, self._name):
                self._natives = {optimise: NativeFunction(self._lowered.llvm_ir, optimise=optimise)}
        return self._natives[optimise]


@contextmanager
def upstream(context: ir.Context, function: str) -> Iterator[None]:
    """Work in this context, and turn MLIR's and LLVM's refusals into errors for the user."""
    context.enable_multithreading(False)
    try:
        with context, ir.Location.unknown():
            yield
    except (ir.MLIRError, ValueError, RuntimeError) as error:
        reason = "\n".join(str(error).strip().splitlines()[:2])[:400]
        raise NoReference(f"cannot build a reference for {function}: {reason}") from None


def _dtype(element: ir.Type) -> np.dtype[np.generic]:
    if isinstance(element, ir.ComplexType):
        return np.dtype(np.complex128)
    return np.dtype(f"int{max(8, getattr(element, 'width', 64))}")
