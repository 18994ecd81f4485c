"""Mapping any nest of scf.forall, as a user's schedule leaves it, to workgroups and threads.

A team is the threads that run a piece of code together: a workgroup, a warpgroup or a warp. A loop gives its
iterations to the units of its team, which take turns if they are too few. A store outside any such loop is
made by the team's first thread. Every thread passes every barrier, so a team that has no iteration
goes through the motions with its accesses switched off.
"""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import gpu, scf

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.mappings import Mapping, block_loop, bounds_of, known_bound, mapping_of, trip_counts
from gpucodegen.analysis.resources import exceeded_limit
from gpucodegen.ir import attributes
from gpucodegen.ir.build import at_start, before, constant
from gpucodegen.ir.cleanup import WRITES
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.index_writer import IndexWriter, when
from gpucodegen.ir.loops import counting, rebind
from gpucodegen.ir.module import error_at
from gpucodegen.ir.walk import body_of, captured, name_of, ops_in, producer
from gpucodegen.model.target import Target
from gpucodegen.symbolic.conditions import choose, either, equal, less
from gpucodegen.symbolic.division import ceildiv, floordiv, mod
from gpucodegen.symbolic.index import ONE, ZERO, Index, product, total
from gpucodegen.symbolic.shapes import delinearize
from gpucodegen.transforms.distribute.mapping import thread_number
from gpucodegen.transforms.distribute.team_memory import ALLOCATIONS, CALL, READS, TeamMemory

_PARALLEL = ("scf.forall", "scf.parallel")


def map_to_grid(dispatch: Dispatch, target: Target) -> None:
    """A 3-D mapping that is static and fits becomes the grid. Any other is numbered along x."""
    read, threads, grid = IndexReader(dispatch.function), dispatch.config.threads, [ONE] * 3
    loop = block_loop(dispatch.function)
    if loop and (mapping := mapping_of(loop)):
        counts = trip_counts(loop, read)
        by_axis = dict(zip(mapping.axes, counts, strict=True))
        grid = [by_axis.get(axis, ONE) for axis in range(3)]
        is_static = all(count.constant is not None for count in counts)
        is_direct = is_static and not mapping.is_linear
        if not is_direct or exceeded_limit([size.as_size() for size in grid], threads, 0, target):
            is_direct = False
            grid = [Index.of(mapping.chosen[-1] + 1) if mapping.mask else product(counts), ONE, ONE]
        with at_start(dispatch.function):
            ids = [_block_id(axis, size, target, read) for axis, size in zip("xyz", grid, strict=True)]
        with before(loop):
            if is_direct:
                _inline(loop, [ids[axis] for axis in mapping.axes], read)
            else:
                with _turns(loop, mapping, ids[0], grid[0], read) as (point, runs), when(runs):
                    _inline(loop, point, read)
        loop.operation.erase()
    launch = {"grid": [size.as_size() for size in grid], "block": [threads, 1, 1]}
    attributes.put(dispatch.function, attributes.LAUNCH, launch)


def map_to_teams(dispatch: Dispatch, target: Target) -> None:
    """Map the loops within a workgroup, give their buffers memory, and put barriers between them."""
    mapper = _Mapper(dispatch, target.warp_size)
    mapper.share(body_of(dispatch.function), _Team(dispatch.config.threads, ONE))
    mapper.finish()


@dataclass(frozen=True)
class _Team:
    size: int
    is_active: Index


class _Mapper:
    def __init__(self, dispatch: Dispatch, warp_size: int) -> None:
        self._read, self._warp_size = IndexReader(dispatch.function), warp_size
        self._threads, self._thread = dispatch.config.threads, thread_number(dispatch, self._read)
        self._memory = TeamMemory(dispatch, self._read)
        self._emptied: list[ir.OpView] = []  # Erased last, since the reader remembers their values.

    def share(self, block: ir.Block, team: _Team) -> None:
        """Rewrite a block that all of a team runs."""
        for op in list(block.operations):
            name, writes = name_of(op), _holds(op, *WRITES, CALL)
            if name in ALLOCATIONS:
                self._memory.make_shared(op, floordiv(self._thread, team.size), self._threads // team.size)
            elif name in _PARALLEL:
                self._divide(op, team)
            elif name in ("scf.for", "scf.if") and writes and self._is_uniform(op, team):
                self._memory.mark_uniform(op)
                for inner in (inner for region in op.regions for inner in region):
                    self.share(inner, team)
            elif writes and name != CALL:
                if op.results:
                    raise error_at(op, f"this {name} writes memory and gives values; map it to threads")
                self._serialize(op)
                _guard(op, team.is_active * equal(mod(self._thread, team.size), 0))
            elif _holds(op, *READS):
                _guard(op, team.is_active)

    def finish(self) -> None:
        for op in self._emptied:
            op.operation.erase()
        self._memory.finish()

    def _divide(self, loop: ir.OpView, team: _Team) -> None:
        rank = len(trip_counts(loop, self._read))
        mapping = mapping_of(loop) if name_of(loop) == "scf.forall" else None
        if mapping is None and any(map(mapping_of, ops_in(loop, "scf.forall"))):
            mapping, each = Mapping("team", tuple(reversed(range(rank)))), team.size
        else:
            mapping = mapping or Mapping("thread", tuple(reversed(range(rank))))
            each = mapping.threads_each(self._warp_size)
        size = min(team.size, self._warp_size) if mapping.unit == "lane" else team.size
        member, units = mod(self._thread, team.size), Index.of(size // each)
        if mapping.mask and mapping.chosen[0] >= size // each:
            raise error_at(loop, f"the schedule's mask names none of the {size // each} {mapping.unit}s here")
        is_active, ops = team.is_active * less(member, size), list(body_of(loop).operations)[:-1]
        if mapping.unit in ("thread", "lane"):
            with (
                before(loop),
                when(is_active),
                _turns(loop, mapping, member, units, self._read) as (point, runs),
                when(runs),
            ):
                _inline(loop, point, self._read)
            for op in ops:
                self._serialize(op)
        else:
            if not (all(map(known_bound, trip_counts(loop, self._read))) or self._is_uniform(loop, team)):
                raise error_at(
                    loop, f"this loop over {mapping.unit}s has no fixed length; give it a static one"
                )
            unit = floordiv(member, each)
            with before(loop), _turns(loop, mapping, unit, units, self._read, in_step=True) as (point, runs):
                block = ir.InsertionPoint.current.block
                holder = scf.IfOp(constant(ir.IntegerType.get_signless(1), 1))
                with ir.InsertionPoint(holder.then_block):
                    _inline(loop, point, self._read)
                    scf.yield_([])
            for op in (holder, *([block.owner] if block != loop.operation.block else [])):
                self._memory.mark_uniform(op)
            self.share(holder.then_block, _Team(each, is_active * runs))
            self._memory.dissolve_later(holder)
        self._emptied.append(loop)

    def _serialize(self, op: ir.OpView) -> None:
        """Rewrite an op that one thread runs alone."""
        for inner in (*ops_in(op), op):
            if name_of(inner) in ALLOCATIONS:
                self._memory.make_private(inner)
        for inner in reversed((*ops_in(op), op)):
            if name_of(inner) in _PARALLEL:
                with before(inner), ExitStack() as loops:
                    counts = trip_counts(inner, self._read)
                    _inline(inner, [loops.enter_context(counting(n, self._read)) for n in counts], self._read)
                self._emptied.append(inner)

    def _is_uniform(self, op: ir.OpView, team: _Team) -> bool:
        """Whether every thread of the workgroup takes the same way through it."""
        if team == _Team(self._threads, ONE):
            return True
        pending, seen = [value for value in op.operands if not isinstance(value.type, ir.ShapedType)], set()
        while pending:
            seen.add(value := pending.pop())
            if source := producer(value):
                if name_of(source) == "gpu.thread_id":
                    return False
                pending += {*source.operands, *captured(source)} - seen
            elif name_of(loop := value.owner.owner) == "scf.for" and value != loop.induction_variable:
                return False
        return True


@contextmanager
def _turns(
    loop: ir.OpView, mapping: Mapping, unit: Index, units: Index, read: IndexReader, in_step: bool = False
) -> Iterator[tuple[list[Index], Index]]:
    """Build what a unit does at each of its turns: give the iteration, and whether there is one.

    With `in_step`, all units take the same number of turns.
    """
    counts, takes_part = trip_counts(loop, read), ONE
    if mapping.mask:
        chosen = [number for number in mapping.chosen if number < units.offset]
        takes_part = functools.reduce(either, (equal(unit, number) for number in chosen))
        unit, units = total(choose(less(Index.of(n), unit), ONE, ZERO) for n in chosen), Index.of(len(chosen))
    # An edge tile keeps the full tile's arrangement, whose divisions are by constants.
    is_exact = units == product(counts)
    sizes = [count if is_exact else Index.of(known_bound(count) or count) for count in counts]
    iterations = product(sizes)
    with ExitStack() as stack:
        if less(units, iterations) != 0:
            turns = ceildiv(iterations if in_step else iterations - unit, units)
            unit += stack.enter_context(counting(turns, read)) * units
        order = mapping.slowest_first
        digits = delinearize(unit, [sizes[dim] for dim in order])
        point = [digits[order.index(dim)] for dim in range(len(order))]
        yield point, takes_part * (ONE if is_exact and not in_step else product(map(less, point, counts)))


def _inline(loop: ir.OpView, iteration: Sequence[Index], read: IndexReader) -> None:
    """Move its body to the insertion point."""
    starts, _, steps = bounds_of(loop, read)
    positions = [start + number * step for start, number, step in zip(starts, iteration, steps, strict=True)]
    rebind(body_of(loop).arguments, IndexWriter().all(positions))
    for op in list(body_of(loop).operations)[:-1]:
        ir.InsertionPoint.current.insert(op.operation.detach_from_parent())


def _guard(op: ir.OpView, condition: Index) -> None:
    """Where the op does not run, its results are zero."""
    if condition == 1:
        return
    with before(op):
        types = [result.type for result in op.results]
        guard = scf.IfOp(IndexWriter().condition(condition), types, has_else=bool(types))
        rebind(op.results, guard.results)
        guard.then_block.append(op)
        scf.YieldOp(list(op.results), ip=ir.InsertionPoint(guard.then_block))
        if types:
            with ir.InsertionPoint(guard.else_block):
                scf.yield_([constant(type_, 0) for type_ in types])


def _holds(op: ir.OpView, *names: str) -> bool:
    return name_of(op) in names or bool(op.regions and ops_in(op, *names))


def _block_id(axis: str, size: Index, target: Target, read: IndexReader) -> Index:
    if size == 1:
        return ZERO
    bound = ir.IntegerAttr.get(
        ir.IndexType.get(), max(min(size.bounds[1], target.max_grid[0] * target.max_grid[1]), 1)
    )
    return read(gpu.block_id(gpu.Dimension[axis], upper_bound=bound))
