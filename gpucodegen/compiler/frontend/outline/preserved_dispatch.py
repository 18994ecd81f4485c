"""Writing a dispatch that holds the user's own ops."""

from mlir import ir
from mlir.dialects import arith, func, linalg, tensor

from gpucodegen.compiler.frontend.decompose.loop_nests import cast_to
from gpucodegen.compiler.frontend.graph.preserved_kernel import PreservedKernel, plain_start, under_reshapes
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.frontend.outline.signature import Signature
from gpucodegen.compiler.frontend.source.poison import without_poison
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import attributes_of, before, create
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.directions import ROUTINE, SCHEDULED
from gpucodegen.compiler.ir.types import is_index
from gpucodegen.compiler.ir.walk import clone_all, name_of, ops_in, replace
from gpucodegen.compiler.symbolic.index import Index


def outline_preserved(kernel: PreservedKernel, name: str) -> Signature:
    """The ops still write tensors of their own: the tile stage directs them to the outputs."""
    with kernel.holder.location:
        function = func.FuncOp(name, ([], []))
        signature = Signature(function, ())
        with ir.InsertionPoint(function.entry_block):
            values = {value: _argument(signature, node, value.type) for value, node in kernel.given.items()}
            for value, size in kernel.sizes.items():
                passed = signature.size(size)
                values[value] = passed if is_index(value.type) else arith.index_cast(value.type, passed)
            results = list(map(under_reshapes, kernel.results))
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


def _start_in_outputs(
    kernel: PreservedKernel, signature: Signature, values: dict[ir.Value, ir.Value]
) -> None:
    """The outputs have the sizes of the empty tensors, which may come from anywhere in the function."""
    starts = kernel.holder.operands[-len(kernel.results) :]
    for start, output in zip(starts, signature.outputs.values(), strict=True):
        if start not in kernel.given and (op := plain_start(start)):
            values[op.operands[1] if name_of(op) == "linalg.fill" else start] = cast_to(output, start.type)


def _tidy(function: ir.OpView) -> None:
    """Assertions go, since they are checked first. A tensor constant that is still here has one value."""
    for op in ops_in(function):
        name, type_ = name_of(op), op.result.type if len(op.results) == 1 else None
        with before(op):
            if name == "cf.assert":
                replace(op)
            elif name == "arith.constant" and isinstance(type_, ir.ShapedType):
                number = create(name, [], type_.element_type, value=op.value.get_splat_value())
                replace(op, linalg.fill(number, outs=[create("tensor.empty", [], type_)]))
            elif name.startswith(("arith.", "math.")) and type_ and not is_index(type_):
                replace(op, without_poison(name, op.operands, type_, attributes_of(op)))
    erase_unused(function)


def _argument(signature: Signature, node: Node, type_: ir.Type) -> ir.Value:
    argument = signature.input(node, node.shape)
    return cast_to(argument, type_) if isinstance(type_, ir.ShapedType) else tensor.extract(argument, [])
