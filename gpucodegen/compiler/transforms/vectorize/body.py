"""Vectorising the body of a linalg op, with if-conversion: a branch becomes a mask and a select.

    %y = scf.if %c {                      %v = vector.gather %table[%i], %c and the tile's mask
      tensor.extract %table[%i]     ->    %y = arith.select %c, %v, %other
    } else { %other }

Each value spans only the loops that it varies along, so what is uniform in a row is computed once for it.
Needs scalar arith and math ops, affine.apply, scf.if, scf.for, tensor.extract, and stores with one index.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, memref, scf, tensor, vector

from gpucodegen.compiler.analysis.bodies import is_padding_with_zeros
from gpucodegen.compiler.analysis.combiners import COMBINERS
from gpucodegen.compiler.analysis.dispatch import is_plain_loop
from gpucodegen.compiler.ir.build import branch, compare, constant, index_constant, only_if, reshaped
from gpucodegen.compiler.ir.index.ops import apply_map
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.reshape import flattened
from gpucodegen.compiler.ir.types import element_of, integer, shaped_like, vector_of
from gpucodegen.compiler.ir.walk import body_of, name_of, producer
from gpucodegen.compiler.symbolic.index import is_nonnegative
from gpucodegen.compiler.symbolic.shapes import strides_of
from gpucodegen.compiler.transforms.vectorize.space import LoopVector, Space

_DIVISIONS = ("arith.divs", "arith.divu", "arith.rems", "arith.remu", "arith.floordiv", "arith.ceildiv")
_AFFINE_OPS = {
    ir.AffineAddExpr: "arith.addi",
    ir.AffineMulExpr: "arith.muli",
    ir.AffineFloorDivExpr: "arith.floordivsi",
    ir.AffineCeilDivExpr: "arith.ceildivsi",
}


class BodyVectorizer:
    def __init__(self, space: Space, read: IndexReader, arguments: dict[ir.Value, LoopVector]) -> None:
        self._space = space
        self._read = read
        self._values = arguments
        self._apply = space.apply

    def __getitem__(self, value: ir.Value) -> LoopVector:
        return self._values.get(value) or LoopVector(value, ())

    def run(self, ops: Sequence[ir.OpView], taken: LoopVector | None = None) -> None:
        """`taken` is true where the branch that holds the ops is."""
        for op in ops:
            with op.location:
                self._values.update(zip(op.results, self._results(op, taken), strict=True))

    def _results(self, op: ir.OpView, taken: LoopVector | None) -> Sequence[LoopVector]:
        operands = [self[operand] for operand in op.operands]
        match name_of(op):
            case "linalg.index":
                return [self._space.position(op.dim.value)]
            case "affine.apply":
                return [self._affine(op, op.map.value.results[0])]
            case "scf.if":
                return self._both_sides(op, taken)
            case "scf.for":
                return self._in_lockstep(op, taken)
            case "tensor.extract":
                return [self._gather(op.tensor, operands[1:], taken)]
            case "memref.store":
                require(len(op.indices) == 1, op, "must have one index, to be vectorised")
                self._scatter(operands[0], op.memref, operands[2], taken)
                return []
            case name if name.startswith(_DIVISIONS) and (operands[1].loops or taken):
                operands[1] = self._harmless_divisor(op.operands[1], taken)
        is_scalar = not any(isinstance(each.type, ir.ShapedType) for each in (*op.operands, *op.results))
        require(is_scalar and name_of(op).startswith(("arith.", "math.")), op, "has no vector form")
        loops, values = self._space.together(operands)
        return [LoopVector(result, loops) for result in reshaped(op, values, self._space.shape(loops))]

    def _affine(self, op: ir.OpView, expression: ir.AffineExpr) -> LoopVector:
        match expression:
            case ir.AffineConstantExpr():
                return LoopVector(index_constant(expression.value), ())
            case ir.AffineDimExpr():
                return self[op.operands[expression.position]]
            case ir.AffineSymbolExpr():
                return self[op.operands[op.map.value.n_dims + expression.position]]
        left, right = self._affine(op, expression.lhs), self._affine(op, expression.rhs)
        if isinstance(expression, ir.AffineModExpr):
            dividend = ir.AffineMap.get(op.map.value.n_dims, op.map.value.n_symbols, [expression.lhs])
            if is_nonnegative(apply_map(dividend, [self._read(operand) for operand in op.operands])[0]):
                return self._apply("arith.remsi", left, right)
            whole = self._apply("arith.muli", self._apply("arith.floordivsi", left, right), right)
            return self._apply("arith.subi", left, whole)
        return self._apply(_AFFINE_OPS[type(expression)], left, right)

    def _both_sides(self, op: ir.OpView, taken: LoopVector | None) -> list[LoopVector]:
        condition = self[op.condition]
        opposite = self._apply("arith.xori", condition, LoopVector(constant(integer(1), 1), ()))
        sides = []
        for number, holds in enumerate((condition, opposite)):
            if len(op.regions[number].blocks):
                *ops, end = body_of(op, number).operations
                self.run(ops, self._apply("arith.andi", taken, holds) if taken else holds)
                sides.append([self[value] for value in end.operands])
        if is_padding_with_zeros(op) and sides[0][0].loops:
            return sides[0]  # The gather's mask has done it, and a plain gather can become a copy.
        return [self._apply("arith.select", condition, *pair) for pair in zip(*sides, strict=True)]

    def _in_lockstep(self, op: ir.OpView, taken: LoopVector | None) -> list[LoopVector]:
        """The whole tile makes as many trips as any element does. One that is done keeps its values."""
        require(is_plain_loop(op), op, "must count in the type index, by a step of 1, to be vectorised")
        space, start, zero = self._space, self[op.lowerBound], LoopVector(index_constant(0), ())
        trips = self._apply("arith.subi", self[op.upperBound], start)
        if is_uneven := bool(trips.loops or taken):
            trips = self._apply("arith.select", self._live(taken, trips), trips, zero)
        firsts = [space.along(self[each], space.order) for each in op.initArgs]
        loop = scf.ForOp(zero.value, _greatest(trips), index_constant(1), firsts)
        with ir.InsertionPoint(loop.body):
            trip, (*ops, end) = LoopVector(loop.induction_variable, ()), op.body.operations
            old = [LoopVector(each, space.order) for each in loop.inner_iter_args]
            self._values.update(
                zip(op.body.arguments, (self._apply("arith.addi", start, trip), *old), strict=True)
            )
            loops, sides = space.together([trip, trips])
            is_active = LoopVector(compare("slt", *sides), loops) if is_uneven else None
            self.run(ops, is_active)
            new = [self[each] for each in end.operands]
            if is_active:
                new = [self._apply("arith.select", is_active, *pair) for pair in zip(new, old, strict=True)]
            scf.yield_([space.along(each, space.order) for each in new])
        return [LoopVector(each, space.order) for each in loop.results]

    def _live(self, taken: LoopVector | None, *operands: LoopVector) -> LoopVector:
        """True for the elements that the source would have computed."""
        loops = self._space.spanned([*operands, *filter(None, [taken])])
        inside = self._space.mask(loops) or LoopVector(
            constant(vector_of(self._space.shape(loops), integer(1)), 1), loops
        )
        return self._apply("arith.andi", inside, taken) if taken else inside

    def _harmless_divisor(self, divisor: ir.Value, taken: LoopVector | None) -> LoopVector:
        """LLVM takes a division by zero to be unreachable, even in a lane that is masked off."""
        if producer(divisor, "arith.constant"):
            return self[divisor]
        one = LoopVector(constant(divisor.type, 1), ())
        return self._apply("arith.select", self._live(taken, self[divisor]), self[divisor], one)

    def _gather(self, source: ir.Value, point: Sequence[LoopVector], taken: LoopVector | None) -> LoopVector:
        element, live = element_of(source.type), self._live(taken, *point)
        if not live.loops:
            indices = [index.value for index in point]
            value = branch(
                live.value, lambda: tensor.extract(source, indices), lambda: constant(element, 0), element
            )
            return LoopVector(value, ())
        strides = IndexWriter().all(strides_of(self._read.shape(source)))
        position = LoopVector(index_constant(0), ())
        for index, stride in zip(point, strides, strict=True):
            position = self._apply(
                "arith.addi", position, self._apply("arith.muli", index, LoopVector(stride, ()))
            )
        type_ = vector_of(self._space.shape(live.loops), element)
        positions, start = self._space.along(position, live.loops), [index_constant(0)]
        return LoopVector(
            vector.gather(type_, flattened(source), start, positions, live.value, constant(type_, 0)),
            live.loops,
        )

    def _scatter(
        self, value: LoopVector, buffer: ir.Value, index: LoopVector, taken: LoopVector | None
    ) -> None:
        live = self._live(taken, value, index)
        if live.loops:
            positions, values = (self._space.along(operand, live.loops) for operand in (index, value))
            vector.ScatterOp(None, buffer, [index_constant(0)], positions, live.value, values)
        else:
            with only_if(live.value):
                memref.store(value.value, buffer, [index.value])


def _greatest(counts: LoopVector) -> ir.Value:
    if not counts.loops:
        return counts.value
    numbers = arith.index_cast(shaped_like(counts.value.type, integer(64)), counts.value)
    dims = list(range(len(counts.loops)))
    most = vector.multi_reduction(COMBINERS["arith.maxsi"].attribute, numbers, constant(integer(64), 0), dims)
    return arith.index_cast(ir.IndexType.get(), most)
