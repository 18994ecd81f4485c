"""Reading a function into a graph of tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from gpucodegen.compiler.frontend.decompose.complex_numbers import declared_type
from gpucodegen.compiler.frontend.decompose.loop_nests import STORED
from gpucodegen.compiler.frontend.decompose.scatter_indexing import OVERWRITE
from gpucodegen.compiler.frontend.graph.bounds_checks import BoundsChecks
from gpucodegen.compiler.frontend.graph.host_program import HostOp, Store
from gpucodegen.compiler.frontend.graph.nodes import Computed, underlying
from gpucodegen.compiler.frontend.graph.scalars import Node, Symbolic
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.block import Block, as_node
from gpucodegen.compiler.frontend.read.branches import read_if
from gpucodegen.compiler.frontend.read.linalg import read_linalg_op
from gpucodegen.compiler.frontend.read.loops import read_for, read_while
from gpucodegen.compiler.frontend.read.marks import Marks, marks_of
from gpucodegen.compiler.frontend.read.preserved_ops import keep_for_routine, keep_for_schedule
from gpucodegen.compiler.frontend.read.scalar import read_scalar_op, unsupported
from gpucodegen.compiler.frontend.read.scan import read_scan
from gpucodegen.compiler.frontend.read.scatters import read_overwrite
from gpucodegen.compiler.frontend.read.scope import Scope, SizeFromData, check_type, signless
from gpucodegen.compiler.frontend.read.sorts import is_sort, read_sort
from gpucodegen.compiler.frontend.read.tensor import TENSOR_READERS
from gpucodegen.compiler.ir.directions import SCHEDULED
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import bits_of, is_boolean, is_float
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, terminator
from gpucodegen.compiler.symbolic.index import ANY_SIZE, Index, Variable
from gpucodegen.compiler.symbolic.shapes import Shape, size_variable
from gpucodegen.formats.options import Options
from gpucodegen.runtime.plan import Check

_SYMBOLIC_SHAPES = "jax.uses_shape_polymorphism"  # On a module, whose checks of sizes are then in i32.
_SCAN = "tm_tensor.scan"
_CONTROL = {"scf.for": read_for, "scf.if": read_if, "scf.while": read_while}


@dataclass(frozen=True)
class Graph:
    function: ir.OpView
    marks: Marks
    signature: list[Shape]  # With a name of its own for each dynamic size.
    values: Mapping[int, Index]  # The scalar arguments that are sizes, by position.
    checks: list[Check]
    arguments: list[Node]
    results: list[Node]
    program: list[HostOp]  # It ends with the segment that gives the results.
    bounds: BoundsChecks


def read_function(function: ir.OpView, op_names: Mapping[str | None, str], options: Options) -> Graph:
    if len(function.body.blocks) > 1:
        raise error_at(function, "this function branches between blocks; use scf.for, scf.while and scf.if")
    types = list(function.type.inputs)
    for type_ in (*types, *function.type.results):
        check_type(function, type_)
    marks = marks_of(function, declared_type(function))
    signature = [_named_shape(number, type_) for number, type_ in enumerate(types)]
    values: dict[int, Index] = {}
    has_i32_sizes = _SYMBOLIC_SHAPES in function.operation.parent.attributes
    while True:
        # Integers count as sizes only where the function could not be compiled otherwise.
        checks, arguments = SizeChecks(), _arguments(signature, types)
        try:
            read = _read(
                function,
                marks,
                arguments,
                values,
                Scope(checks, op_names, options, has_i32_sizes=has_i32_sizes),
            )
            break
        except SizeFromData as error:
            numbers = [n for n, t in enumerate(types) if _may_be_size(t) and arguments[n] in error.tensors]
            if not numbers and has_i32_sizes:
                raise
            values |= {number: _named_value(number, types[number]) for number in numbers}
            has_i32_sizes |= not numbers
    if checks.solved:
        # Again, with one name for sizes that the checks make equal: fusion and alignment depend on it.
        arguments = _arguments([tuple(map(checks.resolved, shape)) for shape in signature], types)
        solved = {number: checks.resolved(size) for number, size in values.items()}
        read = _read(
            function,
            marks,
            arguments,
            solved,
            Scope(SizeChecks(), op_names, options, has_i32_sizes=has_i32_sizes),
        )
    return Graph(function, marks, signature, values, list(checks.checks.values()), arguments, *read)


def _arguments(shapes: Sequence[Shape], types: Sequence[ir.Type]) -> list[Node]:
    return [Node(shape, signless(type_)) for shape, type_ in zip(shapes, types, strict=True)]


def _may_be_size(type_: ir.Type) -> bool:
    return not (isinstance(type_, ir.ShapedType) or is_float(type_) or is_boolean(type_))


def name_of_value(number: int) -> str:
    return f"arg{number}_value"


def _named_value(number: int, type_: ir.Type) -> Index:
    return Variable(name_of_value(number), (0, min(2 ** (bits_of(type_) - 1) - 1, ANY_SIZE[1]))).index


def _named_shape(number: int, type_: ir.Type) -> Shape:
    sizes = type_.shape if isinstance(type_, ir.ShapedType) else []
    return tuple(
        size_variable(f"arg{number}_dim{dim}").index if type_.is_dynamic_dim(dim) else Index.of(size)
        for dim, size in enumerate(sizes)
    )


def _read(
    function: ir.OpView, marks: Marks, arguments: Sequence[Node], values: Mapping[int, Index], scope: Scope
) -> tuple[list[Node], list[HostOp], BoundsChecks]:
    types = function.type.inputs
    integers = {name_of_value(n): node for n, node in enumerate(arguments) if _may_be_size(types[n])}
    bounds = BoundsChecks({name: node for name, node in integers.items() if bits_of(node.type) in (32, 64)})
    block = Block(replace(scope, may_be_sizes=frozenset(integers.values())), _read_op, bounds=bounds)
    block.in_place = frozenset(arguments[number] for number in marks.in_place.values())
    meanings = [Symbolic(values[n], node.type) if n in values else node for n, node in enumerate(arguments)]
    block.read(body_of(function), meanings)
    if SCHEDULED in function.attributes and block.program:
        raise error_at(function, "a schedule cannot apply around a loop or a branch on tensors; tune its ops")
    keep_for_schedule(function, block)
    results = [
        as_node(block.scope.values[value], function) for value in terminator(body_of(function)).operands
    ]
    results = _placed(function, results, marks, arguments, block)
    block.cut(results)
    return results, block.program, bounds


def _placed(
    function: ir.OpView, results: Sequence[Node], marks: Marks, arguments: Sequence[Node], block: Block
) -> list[Node]:
    """A result in place is stored to its argument. No other result is then left in that argument's buffer."""
    targets = {result: arguments[argument] for result, argument in marks.in_place.items()}
    for result, target in targets.items():
        need = f"result {result} to have the sizes of argument {marks.in_place[result]}"
        for sizes in zip(target.shape, results[result].shape, strict=True):
            block.scope.checks.equal(function, *sizes, need=need)
        block.segment.stores.append(Store(target, results[result]))
    taken = {*targets.values(), *(underlying(results[result]) for result in targets)}
    return [
        targets.get(number) or (block.stored(node) if underlying(node) in taken else node)
        for number, node in enumerate(results)
    ]


def _gives_tensors(op: ir.OpView) -> bool:
    return any(isinstance(result.type, ir.ShapedType) for result in op.results)


def _read_op(op: ir.OpView, block: Block) -> None:
    name, scope = name_of(op), block.scope
    if name in _CONTROL and any(map(_gives_tensors, (op, *ops_in(op)))):
        _CONTROL[name](op, block)
        return
    if not _gives_tensors(op):
        read_scalar_op(op, scope)
        return
    if name not in (*TENSOR_READERS, _SCAN) and not name.startswith("linalg."):
        raise unsupported(op)
    for result in op.results:
        check_type(op, result.type)
    read_all = read_scan if name == _SCAN else read_linalg_op
    if OVERWRITE in op.attributes:
        nodes = [read_overwrite(op, block)]
    elif is_sort(op):
        nodes = read_sort(op, scope)
    else:
        nodes = [TENSOR_READERS[name](op, scope)] if name in TENSOR_READERS else read_all(op, scope)
    for result, node in zip(op.results, nodes, strict=True):
        scope.values[result] = node
        if STORED in op.attributes and isinstance(node, Computed):
            node.must_be_stored = True
        for dim, size in enumerate(node.shape):
            if not result.type.is_dynamic_dim(dim):
                scope.checks.equal(op, size, Index.of(result.type.shape[dim]))
    keep_for_routine(op, block)
