"""Dispatches that hold the user's own ops, untouched, for a schedule to tile or a routine to stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mlir import ir
from mlir.dialects import func, linalg, tensor

from gpucodegen.frontend.formulas import storage_type
from gpucodegen.frontend.kernel import Kernel
from gpucodegen.frontend.nodes import Computed, Node
from gpucodegen.frontend.poison import without_poison
from gpucodegen.frontend.scalars import Contents, Loop, Scalar
from gpucodegen.frontend.scope import Scope
from gpucodegen.frontend.signature import Signature
from gpucodegen.ir import attributes
from gpucodegen.ir.build import attributes_of, before, create
from gpucodegen.ir.cleanup import erase_unused
from gpucodegen.ir.directions import ROUTINE, SCHEDULED
from gpucodegen.ir.module import error_at, source_name
from gpucodegen.ir.types import element_of, is_index
from gpucodegen.ir.walk import (
    backward_slice,
    body_of,
    captured,
    clone_all,
    name_of,
    ops_in,
    producer,
    replace,
    terminator,
)
from gpucodegen.symbolic.index import Index

_RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.cast")


@dataclass(eq=False)
class Written(Kernel):
    """Its `bodies` only stand for the `results`, in order."""

    holder: ir.OpView = field(kw_only=True)  # A function with a schedule, or an op with a routine.
    ops: Sequence[ir.OpView] = field(kw_only=True)
    given: dict[ir.Value, Node] = field(kw_only=True)
    results: Sequence[ir.Value] = field(kw_only=True)


@dataclass(frozen=True, eq=False, repr=False)
class _Result(Scalar):
    """Shows fusion that a result needs the whole of each operand, and nothing of how it is computed."""

    kernel: Written
    number: int
    operands: tuple[Scalar, ...]
    type: ir.Type


def keep_for_schedule(function: ir.OpView, scope: Scope) -> None:
    """If a schedule applies to a function that has been read, make one dispatch of its tensor results."""
    if SCHEDULED in function.attributes:
        block = body_of(function)
        results = [value for value in dict.fromkeys(terminator(block).operands) if _is_computed(value)]
        ops = [op for op in backward_slice(results, block) if not _is_table(op)]
        _keep(function, ops, results, scope, "scheduled")


def keep_for_routine(op: ir.OpView, scope: Scope) -> None:
    """If an op that has been read names a routine, give it a dispatch of its own."""
    if ROUTINE not in op.attributes:
        return
    if not all(map(_is_tensor, op.operands)) or not all(map(_is_number, captured(op))):
        raise error_at(op, "a routine is given only its op's operands; pass all that it needs as tensors")
    starts = [start for value in op.operands[-len(op.results) :] if (start := _plain_start(value))]
    used = [*captured(op), *(start.operands[0] for start in starts if name_of(start) == "linalg.fill")]
    numbers = [producer(value) for value in dict.fromkeys(used)]
    _keep(op, [*filter(None, numbers), *starts, op], list(op.results), scope, "routine")


def _keep(
    holder: ir.OpView, ops: Sequence[ir.OpView], results: Sequence[ir.Value], scope: Scope, label: str
) -> None:
    defined = {result for op in ops for result in op.results}
    users = [holder] if label == "routine" else ops
    used = (value for op in users for value in (*op.operands, *captured(op)) if value not in defined)
    given = {value: _as_node(scope.values[value], holder) for value in used}
    for value in (*given, *defined):
        if _is_tensor(value) or value in given:
            _require_whole_bytes(value, holder)
    kernel = Written((), {}, label, holder=holder, ops=ops, given=given, results=results)
    operands = tuple(map(Contents, given.values()))
    for number, value in enumerate(results):
        old = scope.node(value)
        body = _Result(kernel, number, operands, old.type)
        node = Computed([Loop(size) for size in old.shape], body, source_name(holder.location), label)
        node.must_be_stored = True
        scope.values[value] = node
        kernel.bodies[node] = body


def with_written_apart(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Fusion makes kernels result by result, so gather those of each written one where its first stands."""
    ordered: dict[Kernel, None] = {}
    for kernel in kernels:
        for node, body in list(kernel.bodies.items()):
            if isinstance(body, _Result):
                del kernel.bodies[node]
                ordered.setdefault(body.kernel)
        if kernel.bodies:
            ordered[kernel] = None
    return list(ordered)


def outline_as_written(kernel: Written, name: str) -> Signature:
    """The ops still write tensors of their own: the tile stage directs them to the outputs."""
    with kernel.holder.location:
        function = func.FuncOp(name, ([], []))
        signature = Signature(function, ())
        with ir.InsertionPoint(function.entry_block):
            values = {value: _argument(signature, node, value.type) for value, node in kernel.given.items()}
            results = list(map(_under_reshapes, kernel.results))
            for node, result in zip(kernel.bodies, results, strict=True):
                is_static = result.type.has_static_shape
                signature.output(node, tuple(map(Index.of, result.type.shape)) if is_static else node.shape)
            if ROUTINE in kernel.holder.attributes:
                _start_in_outputs(kernel, signature, values)
            clone_all([op for op in kernel.ops if op.results[0] not in values], values)
            returned = [values[result] for result in results]
            func.return_(returned)
        signature.finish(returned)
    _tidy(function)
    for mark in (SCHEDULED, ROUTINE):
        if mark in kernel.holder.attributes:
            attributes.put(function, mark, attributes.get(kernel.holder, mark))
    return signature


def _start_in_outputs(kernel: Written, signature: Signature, values: dict[ir.Value, ir.Value]) -> None:
    """The outputs have the sizes of the empty tensors, which may come from anywhere in the function."""
    starts = kernel.holder.operands[-len(kernel.results) :]
    for start, output in zip(starts, signature.outputs.values(), strict=True):
        if op := _plain_start(start):
            values[op.operands[1] if name_of(op) == "linalg.fill" else start] = _cast(output, start.type)


def _tidy(function: ir.OpView) -> None:
    for op in ops_in(function):
        with before(op):
            if name_of(op) == "cf.assert":  # The plan checks it.
                replace(op)
            elif name_of(op) == "arith.constant" and _is_tensor(op.result) and op.value.is_splat:
                number = create(
                    "arith.constant", [], op.result.type.element_type, value=op.value.get_splat_value()
                )
                replace(op, linalg.fill(number, outs=[create("tensor.empty", [], op.result.type)]))
            elif (
                name_of(op).startswith(("arith.", "math."))
                and len(op.results) == 1
                and not is_index(op.result.type)
            ):
                replace(op, without_poison(name_of(op), op.operands, op.result.type, attributes_of(op)))
    erase_unused(function)


def _argument(signature: Signature, node: Node, type_: ir.Type) -> ir.Value:
    argument = signature.input(node, node.shape)
    return _cast(argument, type_) if isinstance(type_, ir.ShapedType) else tensor.extract(argument, [])


def _cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else tensor.cast(type_, value)


def _under_reshapes(value: ir.Value) -> ir.Value:
    """Buffers are dense, so a result can be written in the shape that it had before."""
    while (op := producer(value, *_RESHAPES)) and op.operands[0].type.has_static_shape:
        value = op.operands[0]
    return value


def _plain_start(value: ir.Value) -> ir.OpView | None:
    """The op that makes this an empty tensor, or fills it with a constant."""
    fill = producer(value, "linalg.fill")
    return fill if fill and _is_number(fill.operands[0]) else producer(value, "tensor.empty")


def _as_node(meaning: Node | Scalar, holder: ir.OpView) -> Node:
    return meaning if isinstance(meaning, Node) else Computed((), meaning, source_name(holder.location))


def _require_whole_bytes(value: ir.Value, holder: ir.OpView) -> None:
    if storage_type(element := element_of(value.type)) != element:
        raise error_at(
            producer(value) or holder,
            f"a schedule or a routine cannot work on {value.type}; "
            "use floats, or signless integers of 8, 16, 32 or 64 bits",
        )


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _is_number(value: ir.Value) -> bool:
    return not _is_tensor(value) and producer(value, "arith.constant") is not None


def _is_computed(value: ir.Value) -> bool:
    op = producer(_under_reshapes(value)) if _is_tensor(value) else None
    return op is not None and name_of(op) != "arith.constant"


def _is_table(op: ir.OpView) -> bool:
    """A constant that needs a buffer."""
    is_tensor = name_of(op) == "arith.constant" and _is_tensor(op.result)
    return is_tensor and not (isinstance(op.value, ir.DenseElementsAttr) and op.value.is_splat)
