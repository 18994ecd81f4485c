"""Reading back a size that `Index.as_size` wrote."""

import ast
from collections.abc import Callable, Mapping

from gpucodegen.compiler.symbolic.conditions import at_least, less, maximum, minimum, negated
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import Index

_BINARY: dict[type[ast.AST], Callable[[Index, Index], Index]] = {
    ast.Add: Index.__add__,
    ast.Sub: Index.__sub__,
    ast.Mult: Index.__mul__,
    ast.FloorDiv: floordiv,
    ast.Mod: mod,
    ast.Gt: lambda left, right: less(right, left),
    ast.GtE: at_least,
    ast.LtE: lambda left, right: at_least(right, left),
}


def parse_size(size: int | str, names: Mapping[str, Index]) -> Index:
    def value(node: ast.expr) -> Index:
        match node:
            case ast.Constant(int(number)):
                return Index.of(number)
            case ast.Name(name):
                return names[name]
            case ast.UnaryOp(op, operand):
                return negated(value(operand)) if isinstance(op, ast.Not) else -value(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _BINARY[type(op)](value(left), value(right))
            case ast.Call(ast.Name(name), operands):
                return {"min": minimum, "max": maximum}[name](*map(value, operands))
        raise ValueError(f"`{size}` is not a size")

    return value(ast.parse(str(size), mode="eval").body)
