"""Writing upstream ops in place of one that the readers do not know, with positions as polynomials."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import cf, linalg, scf, tensor

from gpucodegen.compiler.ir.build import compare, create, index_constant
from gpucodegen.compiler.ir.directions import SCHEDULED
from gpucodegen.compiler.ir.generic import Operand, build_generic
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import element_of, tensor_of
from gpucodegen.compiler.ir.walk import body_of, clone_all, enclosing
from gpucodegen.compiler.symbolic.index import ANY_SIZE, Index
from gpucodegen.compiler.symbolic.shapes import Point, Shape

Values = Sequence[ir.Value]

STORED = "gcg.stored"  # On an op: its results are not to be computed where they are read.

index_ir = IndexWriter()


def position(value: ir.Value) -> Index:
    """Of an index that is not negative."""
    return unknown(value, ANY_SIZE)


def shape_of(value: ir.Value) -> Shape:
    return tuple(
        position(tensor.dim(value, index_constant(dim))) if value.type.is_dynamic_dim(dim) else Index.of(size)
        for dim, size in enumerate(value.type.shape)
    )


def require_equal(first: Sequence[Index], second: Sequence[Index], what: str) -> None:
    for pair in zip(first, second, strict=True):
        cf.assert_(compare("eq", *index_ir.all(pair)), f"{what} must have the same sizes")


def element(value: ir.Value, point: Sequence[Index]) -> ir.Value:
    return tensor.extract(value, index_ir.all(point))


def with_index(point: Sequence[Index], axis: int, index: Index) -> Point:
    return (*point[:axis], index, *point[axis + 1 :])


def generated(shape: Shape, types: Sequence[ir.Type], formula: Callable[[Point], Values]) -> list[ir.Value]:
    """A tensor for each type, or for its element type if it is a tensor's."""
    loops = tuple(range(len(shape)))
    empties = [
        create("tensor.empty", index_ir.dynamic(shape), tensor_of(shape, element_of(t))) for t in types
    ]

    def body(_: Values) -> Values:
        return formula(tuple(position(linalg.IndexOp(loop).result) for loop in loops))

    return list(build_generic(len(shape), [], [Operand(empty, loops) for empty in empties], body).results)


def for_loop(start: Index, stop: Index, firsts: Values, step: Callable[..., Values]) -> list[ir.Value]:
    """`step` takes a position, and then the values so far."""
    loop = scf.ForOp(index_ir(start), index_ir(stop), index_constant(1), list(firsts))
    with ir.InsertionPoint(loop.body):
        scf.yield_(list(step(position(loop.induction_variable), *loop.inner_iter_args)))
    return list(loop.results)


def applied_body(op: ir.OpView, arguments: Values) -> list[ir.Value]:
    """What the op's region yields for these."""
    mapping = dict(zip(body_of(op).arguments, arguments, strict=True))
    *ops, last = body_of(op).operations
    clone_all(ops, mapping)
    return [mapping.get(value, value) for value in last.operands]


def carries_through(op: ir.OpView) -> bool:
    """Whether a cast may stand for it. A schedule needs linalg ops, and complex lowering uses casts."""
    is_scheduled = any(SCHEDULED in function.attributes for function in enclosing(op, "func.func"))
    is_plain = not any(0 in t.shape or isinstance(t.element_type, ir.ComplexType) for t in op.results.types)
    return is_plain and not is_scheduled


def cast_to(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else tensor.cast(type_, value)
