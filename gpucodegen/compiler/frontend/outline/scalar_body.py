"""Writing scalar expressions back out as the body of a linalg.generic."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import reduce

from mlir import ir
from mlir.dialects import arith, linalg, memref, tensor

from gpucodegen.compiler.frontend.graph.formulas import (
    DIRECTED_ROUNDING,
    from_storage,
    storage_type,
    to_storage,
    truth,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    Assertion,
    Checked,
    Data,
    Guarded,
    Load,
    Loop,
    Reshaped,
    Scalar,
    Symbolic,
    Verbatim,
)
from gpucodegen.compiler.frontend.graph.updates import Written
from gpucodegen.compiler.frontend.outline.signature import Signature
from gpucodegen.compiler.frontend.source.poison import without_poison
from gpucodegen.compiler.ir.build import attributes_of, before, branch, constant, index_constant, only_if
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.ir.types import integer, is_boolean, is_index
from gpucodegen.compiler.ir.walk import captured, clone, name_of, ops_in, replace, terminator
from gpucodegen.compiler.symbolic.conditions import within
from gpucodegen.compiler.symbolic.division import count_divisions, rejoined
from gpucodegen.compiler.symbolic.index import ONE, Variable, product


def located(source: str | None) -> AbstractContextManager[object]:
    return ir.Location.name(source) if source else nullcontext()


class ScalarWriter:
    def __init__(
        self, signature: Signature, loops: Sequence[Loop], operands: Mapping[Scalar, ir.Value]
    ) -> None:
        """`operands` holds the block's arguments, in their storage types."""
        self._signature = signature
        self._positions = {loop: linalg.IndexOp(number).result for number, loop in enumerate(loops)}
        self._operands = operands
        self._written: ChainMap[Scalar, ir.Value] = ChainMap()
        self._index = IndexWriter(self._variable)

    def __call__(self, scalar: Scalar) -> ir.Value:
        if scalar not in self._written:
            self._written[scalar] = self._write(scalar)
        return self._written[scalar]

    def _write(self, scalar: Scalar) -> ir.Value:
        if scalar in self._operands:
            return self._loaded(self._operands[scalar], scalar.type)
        match scalar:
            case Symbolic():
                return self._symbolic(scalar)
            case Apply():
                operands = [self(operand) for operand in scalar.operands]
                name = "arith.truncf" if scalar.name == DIRECTED_ROUNDING else scalar.name
                with located(scalar.source):
                    return without_poison(name, operands, scalar.type, dict(scalar.attributes))
            case Load():
                return self._loaded(self._extract(scalar), scalar.type)
            case Guarded(condition, then, otherwise):
                return branch(
                    self(condition), lambda: self._side(then), lambda: self._side(otherwise), scalar.type
                )
            case Checked():
                self._assert(self(scalar.condition), scalar.assertion)
                return self(scalar.value)
            case Written():
                self._store(scalar)
                return self(scalar.value)
            case Verbatim():
                return self._copy(scalar).results[scalar.result.result_number]
        raise TypeError(f"{type(scalar).__name__} has no place in this body")

    def _side(self, scalar: Scalar) -> ir.Value:
        self._written = self._written.new_child()
        value = self(scalar)
        self._written = self._written.parents
        return value

    def _variable(self, variable: Variable) -> ir.Value:
        if isinstance(variable, Loop):
            return self._positions[variable]
        if not isinstance(variable, Data):
            return variable.origin or self._signature.size(variable.index)
        value = self(variable.origin)
        return value if is_index(value.type) else arith.index_cast(ir.IndexType.get(), value)

    def _symbolic(self, scalar: Symbolic) -> ir.Value:
        if is_boolean(scalar.type):
            return self._index.condition(scalar.index)
        if scalar.index.constant is not None:
            return constant(scalar.type, scalar.index.constant)
        value = self._index(rejoined(scalar.index))
        return value if is_index(scalar.type) else arith.index_cast(scalar.type, value)

    def _loaded(self, stored: ir.Value, type_: ir.Type) -> ir.Value:
        placeholder = Accumulator(object(), stored.type)
        self._written[placeholder] = stored
        return self(from_storage(placeholder, type_))

    def _extract(self, load: Load) -> ir.Value:
        """In the tensor's own shape, unless that takes divisions that a flat position does not."""
        is_reshaped = sum(map(count_divisions, load.point)) > count_divisions(load.flat)
        shape, point = ((load.node.size,), (load.flat,)) if is_reshaped else (load.node.shape, load.point)
        return tensor.extract(self._signature.input(load.node, shape), self._index.all(point))

    def _store(self, write: Written) -> None:
        value, position = self(to_storage(write.value)), self._index(rejoined(write.position))
        with nullcontext() if write.condition is truth(ONE) else only_if(self(write.condition)):
            memref.store(value, self._signature.to_update(write.target.node), [position])

    def _assert(self, condition: ir.Value, assertion: Assertion) -> None:
        with only_if(arith.xori(condition, constant(integer(1), 1))):
            word = index_constant(self._signature.assertions.index(assertion))
            memref.store(constant(integer(32), 1), self._signature.status_words(), [word])

    def _copy(self, scalar: Verbatim) -> ir.OpView:
        pairs = list(zip(scalar.inputs, scalar.operands, strict=True))
        tensors = {value: operand for value, operand in pairs if isinstance(operand, Reshaped)}
        copy = clone(
            scalar.result.owner.operation.opview,
            {value: self(operand) for value, operand in pairs if value not in tensors},
        )
        for op in ops_in(copy):
            if name_of(op).startswith(("arith.", "math.")) and len(op.results) == 1:
                with before(op):
                    replace(op, without_poison(name_of(op), op.operands, op.result.type, attributes_of(op)))
        assertions = {each.source: each for each in scalar.assertions}
        for op in ops_in(copy, "tensor.extract", "tensor.dim"):
            with before(op):
                view = tensors[op.operands[0]]
                if isinstance(op, tensor.DimOp):
                    replace(op, tensor.dim(self._signature.input(view.contents.node, view.shape), op.index))
                else:
                    self._guard(op, view, assertions.get(source_name(op.location)))
        return copy

    def _guard(self, read: ir.OpView, view: Reshaped, assertion: Assertion | None) -> None:
        indices, node = list(read.indices), view.contents.node
        inside = self._index.condition(product(map(within, map(unknown, indices), view.shape)))
        whole, stored = self._signature.input(node, view.shape), storage_type(node.type)
        element = branch(inside, lambda: tensor.extract(whole, indices), lambda: constant(stored, 0), stored)
        if assertion:
            with before(terminator(read.operation.block)):
                self._assert(_is_unharmed(read, inside), assertion)
        replace(read, self._loaded(element, node.type))


def _is_unharmed(read: ir.OpView, inside: ir.Value) -> ir.Value:
    """Whether the read lies inside, or selects have dropped its value by the end of its block."""
    ops, true = list(read.operation.block.operations), constant(integer(1), 1)
    is_good = {read.result: inside}
    for op in ops[ops.index(read) + 1 :]:
        flags = [is_good[value] for value in (*op.operands, *captured(op)) if value in is_good]
        if flags and name_of(op) == "arith.select":
            condition, *sides = (is_good.get(value, true) for value in op.operands)
            flags = [condition, arith.select(op.condition, *sides)]
        if flags:
            is_good.update(dict.fromkeys(op.results, reduce(arith.andi, flags)))
    return reduce(arith.andi, (is_good.get(value, true) for value in ops[-1].operands), true)
