"""A contraction's loop over k, taken apart so that its loads and its products can be put back out of step."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import scf

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir.build import index_constant
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.index_writer import IndexWriter
from gpucodegen.ir.module import load_dialects
from gpucodegen.ir.walk import (
    clone,
    clone_all,
    enclosing,
    name_of,
    ops_in,
    producer,
    recomputed,
    replace,
    users,
)
from gpucodegen.symbolic.division import ceildiv
from gpucodegen.symbolic.index import Index, product
from gpucodegen.symbolic.shapes import delinearize
from gpucodegen.transforms.distribute.ring import Ring

_NOT_UNROLLED = "#llvm.loop_annotation<unroll = <disable = true>>"  # A step is as long as it should be.


Totals = Sequence[ir.Value]


class Steps:
    """Several loops, as in a convolution, count as one. So does none.

    The operands that are loaded are both of one contraction, or the right ones of attention's two.
    """

    def __init__(self, dispatch: Dispatch) -> None:
        self._contraction, *others = contractions = ops_in(dispatch.function, "vector.contract")
        operands = [each.rhs for each in contractions] if others else list(self._contraction.operands)[:2]
        self._read = IndexReader(dispatch.function)
        self._loops = [loop for loop in enclosing(self._contraction, "scf.for") if loop.results]
        self._counts = [ceildiv(self._read(loop.upperBound), self._read(loop.step)) for loop in self._loops]
        self._operands, self._writes = operands, list(map(_write_behind, operands))
        self._loads = dispatch.config.loads
        self.count = product(self._counts)
        self.outermost: ir.OpView = self._loops[0] if self._loops else self._contraction
        self.rings = [Ring(dispatch, write.valueToStore.type) for write in self._writes]

    def tiles(
        self, step: Index, load: str, mapping: dict[ir.Value, ir.Value] | None = None
    ) -> list[tuple[Ring, ir.Value]]:
        """Compute anew the tiles that are loaded in that way. `mapping` replaces the outer loop's counter."""
        mapping = (mapping or {}) | self._counters(step)
        return [
            (ring, recomputed(write.valueToStore, mapping))
            for ring, write, own in zip(self.rings, self._writes, self._loads, strict=True)
            if own == load
        ]

    def multiplied(self, step: Index, slot: Index, totals: Totals) -> Totals:
        """All that a step does besides loading."""
        staged = {operand: ring.read(slot) for operand, ring in zip(self._operands, self.rings, strict=True)}
        if not self._loops:
            return [clone(self._contraction, staged | {self._contraction.acc: totals[0]}).result]
        loop = self._loops[-1]
        mapping = staged | self._counters(step) | dict(zip(loop.inner_iter_args, totals, strict=True))
        # What the loops around the innermost compute is not in sight of the new loop.
        *ops, end = (
            op for each in self._loops for op in list(each.body.operations)[: None if each is loop else -1]
        )
        is_done = [*self._writes, *self._loops, *map(producer, self._operands)]
        clone_all((op for op in ops if op not in is_done), mapping)
        return [mapping[value] for value in end.operands]

    def summed(self, body: Callable[[Index, Totals], Totals]) -> Totals:
        """A loop in which `body` takes the step and the sums so far."""
        starts = list(self._loops[0].initArgs) if self._loops else [self._contraction.acc]
        loop = scf.ForOp(index_constant(0), IndexWriter()(self.count), index_constant(1), starts)
        load_dialects("llvm")
        loop.attributes["loop_annotation"] = ir.Attribute.parse(_NOT_UNROLLED)
        with ir.InsertionPoint(loop.body):
            scf.yield_(body(self._read(loop.induction_variable), loop.inner_iter_args))
        return list(loop.results)

    def replace_with(self, totals: Totals) -> None:
        for write in self._writes:
            write.operation.erase()
        replace(self.outermost, *totals)

    def _counters(self, step: Index) -> dict[ir.Value, ir.Value]:
        positions = zip(self._loops, delinearize(step, self._counts), strict=True)
        return {loop.induction_variable: IndexWriter()(at * self._read(loop.step)) for loop, at in positions}


def _write_behind(operand: ir.Value) -> ir.OpView:
    read = producer(operand, "vector.transfer_read")
    assert read is not None
    candidates: Sequence[ir.OpView] = users(read.base)
    return next(op for op in candidates if name_of(op) == "vector.transfer_write")
