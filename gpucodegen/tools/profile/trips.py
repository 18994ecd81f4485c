"""How many matrix instructions a launch's warps run, from the bounds of its loops and its branches alone.

Workgroups differ: a causal tile skips steps, and a persistent workgroup may get one tile more than the next.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import prod

import numpy as np
from mlir import ir

from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer
from gpucodegen.compiler.symbolic.conditions import Choice, Maximum, Minimum, NonNegative, Not, negated
from gpucodegen.compiler.symbolic.division import Quotient, Remainder
from gpucodegen.compiler.symbolic.index import Atom, Index, Variable
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.steps import SizedLaunch

_MATRIX_OP = re.compile(r"nvvm\.(wgmma\.mma_async|mma\.sync)|amdgpu\.(mfma|wmma)|gpu\.subgroup_mma_compute")
_MOST_CASES = 1 << 23
_OPERATIONS: dict[type, Callable[..., Array]] = {
    Quotient: np.floor_divide,
    Remainder: np.mod,
    Minimum: np.minimum,
    Maximum: np.maximum,
    Choice: np.where,
    NonNegative: lambda x: (x >= 0) * 1,
    Not: lambda x: 1 - x,
}


class _Unknown(Exception):
    """Data decides, or there are too many cases."""


def matrix_issues(
    function: ir.OpView, launch: SizedLaunch, warp: int, data: int | None, chosen: Sequence[int] | None
) -> int | None:
    """In a distributed function, summed over the warps of the `chosen` workgroups, or of all.

    `data` stands for every index or flag that comes from memory.
    """
    read, issues = IndexReader(function), 0
    blocks = Counter(op.operation.block for op in ops_in(function) if _multiplies(op))
    try:
        for block, count in blocks.items():
            cases = _Cases(launch, warp, data, chosen, read)
            cases.enter(_blocks_around(block))
            issues += count * int(cases.weights.sum())
    except _Unknown:
        return None
    return issues


def _multiplies(op: ir.OpView) -> bool:
    if name_of(op) == "llvm.inline_asm":
        return bool(re.search(r"wgmma\.mma_async|mma\.sync", op.asm_string.value))
    return bool(_MATRIX_OP.fullmatch(name_of(op)))


def _blocks_around(block: ir.Block) -> list[ir.Block]:
    """Outermost first, down to itself, without the function's own."""
    return (
        [] if name_of(block.owner) == "func.func" else [*_blocks_around(block.owner.operation.block), block]
    )


class _Cases:
    """The ways to reach a block: values for the ids and counters that matter, each with a weight."""

    def __init__(
        self,
        launch: SizedLaunch,
        warp: int,
        data: int | None,
        chosen: Sequence[int] | None,
        read: IndexReader,
    ) -> None:
        self._read, self._grid, self._data = read, prod(launch.grid), data
        self._ids = {
            "gpu.block_id": np.arange(self._grid) if chosen is None else np.array(chosen),
            "gpu.thread_id": np.arange(0, prod(launch.dispatch["block"]), warp),
        }
        self._sizes = dict(zip(read.sizes, launch.sizes, strict=True))
        self._values: dict[object, Array] = {}
        self.weights = np.array([prod(map(len, self._ids.values()))])

    def enter(self, blocks: Sequence[ir.Block]) -> None:
        limits = [self._limits(block) for block in blocks]
        needed = [each.origin for indices in limits for index in indices for each in index.variables]
        for name, ids in self._ids.items():
            if any(producer(each, name) for each in needed):
                self._values[name] = ids[self._repeat(np.full(len(self.weights), len(ids)))]
                self.weights //= len(ids)
        for block, indices in zip(blocks, limits, strict=True):
            values = [np.broadcast_to(self._evaluate(each), self.weights.shape) for each in indices]
            if name_of(block.owner) == "scf.if":
                self._repeat(values[0])
                continue
            trips = np.maximum(-((values[0] - values[1]) // values[2]), 0)
            if block.arguments[0] in needed:
                trip = self._repeat(trips)
                self._values[block.arguments[0]] = values[0].repeat(trips) + trip * values[2].repeat(trips)
            else:
                self.weights = self.weights * trips

    def _limits(self, block: ir.Block) -> list[Index]:
        op = block.owner
        if name_of(op) == "scf.for":
            return list(map(self._read, op.operands[:3]))
        if name_of(op) != "scf.if":
            raise _Unknown
        condition = self._read(op.operands[0])
        return [condition if block == op.regions[0].blocks[0] else negated(condition)]

    def _repeat(self, counts: Array) -> Array:
        """Each case so many times. Returns the number of each copy."""
        if counts.sum() > _MOST_CASES:
            raise _Unknown
        self._values = {key: each.repeat(counts) for key, each in self._values.items()}
        self.weights = self.weights.repeat(counts)
        numbers: Array = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        return numbers

    def _evaluate(self, index: Index) -> Array:
        return np.asarray(sum(factor * prod(map(self._atom, atoms)) for atoms, factor in index.terms.items()))

    def _atom(self, atom: Atom) -> Array:
        if not isinstance(atom, Variable):
            return np.asarray(_OPERATIONS[type(atom)](*map(self._evaluate, atom.operands)))
        op = producer(atom.origin)
        known: Mapping[object, object] = {**self._values, "gpu.grid_dim": self._grid}
        found = self._sizes.get(atom.index, known.get(name_of(op) if op else atom.origin, self._data))
        if found is None:
            raise _Unknown
        return np.asarray(found)
