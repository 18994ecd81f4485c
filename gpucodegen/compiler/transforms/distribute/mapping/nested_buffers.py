"""The buffers of a user's schedule: where each lives, and the barriers that order the accesses to them.

One that a group of threads uses goes to shared memory, with a copy for each group. One that a single thread
uses is private. nested_forall.py says what a group is.
"""

import math

from mlir import ir
from mlir.dialects import arith, gpu, memref

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import known_bound
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start, attributes_of, before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.directions import EXCHANGED
from gpucodegen.compiler.ir.effects import WRITES
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import WORKGROUP_MEMORY, bits_of, bytes_of, integer
from gpucodegen.compiler.ir.views import buffer_of
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer, users
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.distribute.memory.barriers import Accesses

ALLOCATIONS = ("memref.alloc", "memref.alloca")
READS = ("memref.load", "vector.load")
CALL = "llvm.call"  # Of a routine, which may read and write any buffer.

_UNIFORM = "gcg.uniform"  # On a loop or branch that all threads run alike, so that it may hold barriers.
_MOST_PRIVATE_BYTES = 64 << 10


class ScheduleBuffers:
    def __init__(self, dispatch: Dispatch, read: IndexReader) -> None:
        self._function, self._read = dispatch.function, read
        self._moves: list[tuple[ir.Value, ir.Value, list[Index]]] = []
        self._holders: list[ir.OpView] = []

    def make_shared(self, allocation: ir.OpView, group: Index, groups: int) -> None:
        """Each group gets a copy in shared memory."""
        shape, space = [groups, *self._largest_shape(allocation)], ir.Attribute.parse(WORKGROUP_MEMORY)
        type_ = ir.MemRefType.get(shape, _stored(allocation.result.type.element_type), memory_space=space)
        with at_start(self._function), allocation.location:
            self._moves.append((allocation.result, memref.alloc(type_, [], []), [group]))

    def make_private(self, allocation: ir.OpView) -> None:
        type_ = ir.MemRefType.get(
            self._largest_shape(allocation), _stored(allocation.result.type.element_type)
        )
        if (size := math.prod(type_.shape) * bytes_of(type_)) > _MOST_PRIVATE_BYTES:
            raise error_at(
                allocation,
                f"the schedule gives each thread a buffer of {size} bytes here, "
                f"and the limit is {_MOST_PRIVATE_BYTES}; use smaller tiles",
            )
        with at_start(self._function), allocation.location:
            self._moves.append((allocation.result, memref.alloca(type_, [], []), []))

    def mark_uniform(self, op: ir.OpView) -> None:
        attributes.mark(op, _UNIFORM)

    def dissolve_later(self, holder: ir.OpView) -> None:
        self._holders.append(holder)

    def finish(self) -> None:
        for holder in self._holders:
            for op in list(holder.then_block.operations)[:-1]:
                op.move_before(holder)
            holder.operation.erase()
        for old, new, copy in self._moves:
            _redirect(old, new, copy)
        erase_unused(self._function)
        self._order(body_of(self._function), Accesses())
        for op in ops_in(self._function, "scf.for", "scf.if"):
            if _UNIFORM in op.attributes:
                del op.attributes[_UNIFORM]
        if ops_in(self._function, "gpu.barrier", CALL):
            written = self._accesses(self._function).written
            arguments = body_of(self._function).arguments
            attributes.put(
                self._function, EXCHANGED, [each.arg_number for each in arguments if each in written]
            )

    def _largest_shape(self, allocation: ir.OpView) -> list[int]:
        sizes = self._read.mixed(allocation.result.type.shape, list(allocation.operands))
        if not all(bounds := list(map(known_bound, sizes))):
            raise error_at(
                allocation, "the schedule leaves a tensor of unbounded size here; tile its dynamic loops"
            )
        return list(filter(None, bounds))

    def _order(self, block: ir.Block, pending: Accesses) -> Accesses:
        """Unlike in the other pipelines, global memory counts, and two writes to an element may follow."""
        for op in list(block.operations):
            if name_of(op) == "gpu.barrier":
                pending = Accesses()
            elif _UNIFORM in op.attributes:
                entered = pending
                for inner in (inner for region in op.regions for inner in region):
                    after = self._order(inner, entered)
                    pending |= self._order(inner, after) if name_of(op) == "scf.for" else after
            else:
                accesses = self._accesses(op)
                if accesses.conflict_with(pending) or accesses.written & pending.written:
                    with before(op):
                        gpu.BarrierOp()
                    pending = Accesses()
                pending |= accesses
        return pending

    def _accesses(self, op: ir.OpView) -> Accesses:
        ops = [op, *ops_in(op)] if op.regions else [op]

        def buffers(names: tuple[str, ...]) -> frozenset[ir.Value]:
            operands = (value for inner in ops if name_of(inner) in names for value in inner.operands)
            found = (buffer_of(value) for value in operands if isinstance(value.type, ir.MemRefType))
            return frozenset(buffer for buffer in found if not producer(buffer, "memref.alloca"))

        calls = any(name_of(inner) == CALL for inner in ops)
        return Accesses(buffers(READS), buffers(WRITES) | (self._outputs() if calls else frozenset()))

    def _outputs(self) -> frozenset[ir.Value]:
        buffers = (each for each in body_of(self._function).arguments if isinstance(each.type, ir.MemRefType))
        return frozenset(buffers).difference(Dispatch(self._function).inputs)


def _redirect(old: ir.Value, new: ir.Value, copy: list[Index]) -> None:
    for user in users(old):
        if name_of(user) == "memref.cast":
            _redirect(user.result, new, copy)
        elif name_of(user) in (*READS, *WRITES):
            with before(user):
                _access(user, old, new, copy)
        else:
            raise error_at(
                user, f"the schedule leaves a {name_of(user)} of a temporary, which has no lowering"
            )
        user.operation.erase()


def _access(op: ir.OpView, old: ir.Value, new: ir.Value, copy: list[Index]) -> None:
    operands, stored = list(op.operands), new.type.element_type
    position = operands.index(old)
    operands[position : position + 1] = [new, *IndexWriter().all(copy)]
    if stored == old.type.element_type:
        rebind(
            op.results,
            ir.Operation.create(name_of(op), op.results.types, operands, attributes_of(op)).results,
        )
    elif op.results:
        rebind(op.results, [arith.trunci(op.result.type, memref.load(new, operands[1:]))])
    else:
        memref.store(arith.extui(stored, operands[0]), new, operands[2:])


def _stored(element: ir.Type) -> ir.Type:
    return integer(8) if bits_of(element) < 8 else element
