"""A contraction's loop over k, taken apart so that its loads and its products can be put back out of step."""

from collections.abc import Callable, Sequence
from itertools import dropwhile, pairwise, starmap

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import trip_counts
from gpucodegen.compiler.ir.build import index_constant
from gpucodegen.compiler.ir.effects import written_by
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import (
    captured,
    clone,
    clone_all,
    enclosing,
    is_defined_in,
    is_inside,
    name_of,
    ops_in,
    producer,
    recomputed,
    replace,
    terminator,
    users,
)
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import delinearize
from gpucodegen.compiler.transforms.distribute.mapping.cyclic_distribution import counters_at
from gpucodegen.compiler.transforms.distribute.operands import is_staged
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import Ring

_NOT_UNROLLED = "#llvm.loop_annotation<unroll = <disable = true>>"  # A step is as long as it should be.


Totals = Sequence[ir.Value]


class Steps:
    """Several loops, as in a convolution, count as one. So does none.

    The operands that are loaded are both of one contraction, or the right ones of attention's two. Each must
    come from global memory through a buffer of its own, and not depend on what the loops carry.
    """

    def __init__(self, dispatch: Dispatch) -> None:
        self.contraction, *others = contractions = contractions_in(dispatch)
        self._read, self._loops = IndexReader(dispatch.function), summing_loops(self.contraction)
        for other in others:
            require(
                other.operation.block == self.contraction.operation.block,
                other,
                "must be beside the first product",
            )
        sides = (
            [(each, each.rhs) for each in contractions]
            if others
            else [(self.contraction, each) for each in self.contraction.operands[:2]]
        )
        self._operands, self.writes = [each for _, each in sides], list(starmap(_write_behind, sides))
        self._loads = dispatch.config.loads
        self.outermost: ir.OpView = self._loops[0] if self._loops else self.contraction
        self._counts = [self._count(loop) for loop in self._loops]
        self._require_only_loads_outside()
        self.count = product(self._counts)
        self.rings = [Ring(dispatch, write.valueToStore.type) for write in self.writes]

    def tiles(
        self, step: Index, load: str, mapping: dict[ir.Value, ir.Value] | None = None
    ) -> list[tuple[Ring, ir.Value]]:
        """Compute anew the tiles that are loaded in that way. `mapping` replaces the outer loop's counter."""
        mapping = (mapping or {}) | self._counters(step)
        return [
            (ring, recomputed(write.valueToStore, mapping))
            for ring, write, own in zip(self.rings, self.writes, self._loads, strict=True)
            if own == load
        ]

    def multiplied(self, step: Index, slot: Index, totals: Totals) -> Totals:
        """All that a step does besides loading."""
        staged = {operand: ring.read(slot) for operand, ring in zip(self._operands, self.rings, strict=True)}
        if not self._loops:
            return [clone(self.contraction, staged | {self.contraction.acc: totals[0]}).result]
        loop = self._loops[-1]
        mapping = staged | self._counters(step) | dict(zip(loop.inner_iter_args, totals, strict=True))
        # What the loops around the innermost compute is not in sight of the new loop.
        *ops, end = (
            op for each in self._loops for op in list(each.body.operations)[: None if each is loop else -1]
        )
        is_done = [*self.writes, *self._loops, *map(producer, self._operands)]
        clone_all((op for op in ops if op not in is_done), mapping)
        return [mapping.get(value, value) for value in end.operands]

    def summed(self, body: Callable[[Index, Totals], Totals]) -> Totals:
        """A loop in which `body` takes the step and the sums so far."""
        starts = list(self._loops[0].initArgs) if self._loops else [self.contraction.acc]
        loop = scf.ForOp(index_constant(0), IndexWriter()(self.count), index_constant(1), starts)
        load_dialects("llvm")
        loop.attributes["loop_annotation"] = ir.Attribute.parse(_NOT_UNROLLED)
        with ir.InsertionPoint(loop.body):
            scf.yield_(body(self._read(loop.induction_variable), loop.inner_iter_args))
        return list(loop.results)

    def replace_with(self, totals: Totals) -> None:
        for write in self.writes:
            write.operation.erase()
        replace(self.outermost, *totals)

    def _counters(self, step: Index) -> dict[ir.Value, ir.Value]:
        positions = zip(self._loops, delinearize(step, self._counts), strict=True)
        return {
            loop.induction_variable: IndexWriter()(*counters_at(loop, [at], self._read))
            for loop, at in positions
        }

    def _count(self, loop: ir.OpView) -> Index:
        (count,) = trip_counts(loop, self._read)
        require(count.bounds[1] > 0, loop, "must have at least one iteration")
        is_fixed = not any(is_defined_in(each.origin, self.outermost) for each in count.variables)
        is_plain = all(self._read(each).constant is not None for each in (loop.lowerBound, loop.step))
        need = "must have a constant lower bound and step, and an upper bound that no outer loop changes"
        require(is_fixed and is_plain, loop, need)
        return count

    def _require_only_loads_outside(self) -> None:
        """What the outer loops do besides is done again at every step."""
        for outer, inner in pairwise(self._loops):
            for op in (op for op in ops_in(outer) if op not in self.writes and not is_inside(op, inner.body)):
                require(not written_by(op), op, "must be inside the innermost loop of the product")


def contractions_in(dispatch: Dispatch) -> list[ir.OpView]:
    found, wanted = ops_in(dispatch.function, "vector.contract"), 2 if dispatch.is_attention else 1
    require(
        len(found) == wanted, dispatch.function, f"must have just {wanted} vector.contract for its pipeline"
    )
    return found


def summing_loops(contraction: ir.OpView) -> list[ir.OpView]:
    """The loops around it that carry values, outermost first. Each must hand all of those to the next."""
    require(not enclosing(contraction, "scf.if"), contraction, "must not be inside an scf.if")
    loops = list(dropwhile(lambda loop: not loop.results, enclosing(contraction, "scf.for")))
    for outer, inner in pairwise(loops):
        end = terminator(outer.body)
        is_passed_on = (
            list(inner.initArgs) == list(outer.inner_iter_args)
            and list(inner.results) == list(end.operands)
            and all(len(users(each)) == 1 for each in (*inner.initArgs, *inner.results))
        )
        require(
            is_passed_on, inner, "must be the only op that uses and updates what the loop around it carries"
        )
    return loops


def _write_behind(contraction: ir.OpView, operand: ir.Value) -> ir.OpView:
    need = "must be the only user of operands that are each read once from shared memory of their own"
    require(is_staged(operand) and users(operand) == [contraction], contraction, need)
    accesses = users(operand.owner.base)
    require(len(accesses) == 2, contraction, need)
    write = next(op for op in accesses if name_of(op) == "vector.transfer_write")
    _require_loadable(write.valueToStore, write, set())
    return write


def _require_loadable(value: ir.Value, write: ir.OpView, seen: set[ir.Value]) -> None:
    """It must be possible to compute it steps ahead, from counters and arguments alone."""
    if value in seen:
        return
    seen.add(value)
    need = "must write a tile that depends on no sum, no shared memory and nothing that a loop carries"
    if (op := producer(value)) is None:
        require(name_of(value.owner.owner) != "scf.for" or value.arg_number == 0, write, need)
        return
    require(
        name_of(op) not in ("scf.for", "vector.contract", "vector.multi_reduction", "memref.alloc"),
        write,
        need,
    )
    for operand in (*op.operands, *captured(op)):
        _require_loadable(operand, write, seen)
