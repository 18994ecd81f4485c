"""Mapping any nest of scf.forall, as a user's schedule leaves it, to the threads of a workgroup.

    %t = alloc                                   %t = alloc in shared memory
    forall i in 64 {thread}: %t[i] = f(i)   ->   %t[thread] = f(thread)
    %out[0] = %t[63]                             barrier
                                                 if thread == 0: %out[0] = %t[63]

A group is the threads that run a piece of code together: a workgroup, a warpgroup or a warp. A loop deals its
iterations cyclically to the units of its group. A store outside any such loop is made by the group's first
thread. Every thread passes every barrier, so a group that has no iteration runs with its accesses switched
off.

Needs the plain loads and stores that to_plain_accesses leaves, and temporaries of bounded size.
"""

from contextlib import ExitStack
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import Mapping, known_bound, mapping_of, trip_counts
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.effects import WRITES
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.loops import counting, rebind
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import body_of, captured, name_of, ops_in, producer
from gpucodegen.compiler.symbolic.conditions import equal, less
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, Index
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.compiler.transforms.distribute.mapping.cyclic_distribution import (
    distributed_cyclically,
    inline_body,
)
from gpucodegen.compiler.transforms.distribute.mapping.nested_buffers import (
    ALLOCATIONS,
    CALL,
    READS,
    ScheduleBuffers,
)
from gpucodegen.formats.target import Target

_PARALLEL = ("scf.forall", "scf.parallel")


def map_nested_foralls(dispatch: Dispatch, target: Target) -> None:
    """Map the loops within a workgroup, give their buffers memory, and put barriers between them."""
    mapper = _Mapper(dispatch, target.warp_size)
    mapper.share(body_of(dispatch.function), _Group(dispatch.config.threads, ONE))
    mapper.finish()


@dataclass(frozen=True)
class _Group:
    size: int
    is_active: Index


class _Mapper:
    def __init__(self, dispatch: Dispatch, warp_size: int) -> None:
        self._read, self._warp_size = IndexReader(dispatch.function), warp_size
        self._threads, self._thread = dispatch.config.threads, thread_number(dispatch, self._read)
        self._memory = ScheduleBuffers(dispatch, self._read)
        self._emptied: list[ir.OpView] = []  # Erased last, since the reader remembers their values.

    def share(self, block: ir.Block, group: _Group) -> None:
        """Rewrite a block that all of a group runs."""
        for op in list(block.operations):
            name, writes = name_of(op), _holds(op, *WRITES, CALL)
            if name in ALLOCATIONS:
                self._memory.make_shared(op, floordiv(self._thread, group.size), self._threads // group.size)
            elif name in _PARALLEL:
                self._divide(op, group)
            elif name in ("scf.for", "scf.if") and writes and self._is_uniform(op, group):
                self._memory.mark_uniform(op)
                for inner in (inner for region in op.regions for inner in region):
                    self.share(inner, group)
            elif writes and name != CALL:
                if op.results:
                    raise error_at(op, f"this {name} writes memory and gives values; map it to threads")
                self._serialize(op)
                _guard(op, group.is_active * equal(mod(self._thread, group.size), 0))
            elif _holds(op, *READS):
                _guard(op, group.is_active)

    def finish(self) -> None:
        for op in self._emptied:
            op.operation.erase()
        self._memory.finish()

    def _divide(self, loop: ir.OpView, group: _Group) -> None:
        rank = len(trip_counts(loop, self._read))
        mapping = mapping_of(loop) if name_of(loop) == "scf.forall" else None
        if mapping is None and any(map(mapping_of, ops_in(loop, "scf.forall"))):
            mapping, each = Mapping("group", tuple(reversed(range(rank)))), group.size
        else:
            mapping = mapping or Mapping("thread", tuple(reversed(range(rank))))
            each = mapping.threads_each(self._warp_size)
        size = min(group.size, self._warp_size) if mapping.unit == "lane" else group.size
        member, units = mod(self._thread, group.size), Index.of(size // each)
        if mapping.mask and mapping.chosen[0] >= size // each:
            raise error_at(loop, f"the schedule's mask names none of the {size // each} {mapping.unit}s here")
        is_active, ops = group.is_active * less(member, size), list(body_of(loop).operations)[:-1]
        if mapping.unit in ("thread", "lane"):
            with (
                before(loop),
                when(is_active),
                distributed_cyclically(loop, mapping, member, units, self._read) as (point, runs),
                when(runs),
            ):
                inline_body(loop, point, self._read)
            for op in ops:
                self._serialize(op)
        else:
            if not (all(map(known_bound, trip_counts(loop, self._read))) or self._is_uniform(loop, group)):
                raise error_at(
                    loop, f"this loop over {mapping.unit}s has no fixed length; give it a static one"
                )
            unit = floordiv(member, each)
            with (
                before(loop),
                distributed_cyclically(loop, mapping, unit, units, self._read, in_lockstep=True) as (
                    point,
                    runs,
                ),
            ):
                block = ir.InsertionPoint.current.block
                holder = scf.IfOp(constant(ir.IntegerType.get_signless(1), 1))
                with ir.InsertionPoint(holder.then_block):
                    inline_body(loop, point, self._read)
                    scf.yield_([])
            for op in (holder, *([block.owner] if block != loop.operation.block else [])):
                self._memory.mark_uniform(op)
            self.share(holder.then_block, _Group(each, is_active * runs))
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
                    inline_body(
                        inner, [loops.enter_context(counting(n, self._read)) for n in counts], self._read
                    )
                self._emptied.append(inner)

    def _is_uniform(self, op: ir.OpView, group: _Group) -> bool:
        """Whether every thread of the workgroup takes the same way through it."""
        if group == _Group(self._threads, ONE):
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
