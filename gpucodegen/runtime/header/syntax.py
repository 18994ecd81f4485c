"""The sizes, texts and names of launch.json, as C spells them."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import reduce
from itertools import pairwise

from gpucodegen.runtime.plan import Size

_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
# These can fail, and C's own division rounds towards zero.
_HELPERS: dict[type[ast.AST], str] = {ast.Mult: "gcg_mul", ast.FloorDiv: "gcg_div", ast.Mod: "gcg_mod"}
_SMALLEST = -(2**63)


def expression(size: Size) -> str:
    """With Python's meaning. A failure goes to the variable `call`."""
    return _written(ast.parse(str(size).strip(), mode="eval").body)


def _written(node: ast.expr) -> str:
    match node:
        case ast.Constant(int(number)):
            return str(int(number))
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if -number == _SMALLEST:
            return "INT64_MIN"
        case ast.Name(name):
            return name
        case ast.UnaryOp(ast.USub() | ast.Not() as op, operand):
            return f"{'-' if isinstance(op, ast.USub) else '!'}{_operand(operand)}"
        case ast.BinOp(left, op, right) if type(op) in _HELPERS:
            return f"{_HELPERS[type(op)]}(call, {_written(left)}, {_written(right)})"
        case ast.BinOp(left, op, right) if type(op) in _SIGNS:
            return f"{_operand(left)} {_SIGNS[type(op)]} {_operand(right)}"
        case ast.Compare(first, ops, rest):
            pairs = zip(ops, pairwise(map(_operand, (first, *rest))), strict=True)
            return " && ".join(f"{left} {_SIGNS[type(op)]} {right}" for op, (left, right) in pairs)
        case ast.BoolOp(connective, operands):
            return _connected(isinstance(connective, ast.And), operands)
        case ast.Call(ast.Name("min" | "max" as name), operands):
            return reduce(lambda left, right: f"gcg_{name}({left}, {right})", map(_written, operands))
    raise ValueError(f"`{ast.unparse(node)}` is not a known size or operation")


def _operand(node: ast.expr) -> str:
    is_call = isinstance(node, ast.Call) or (isinstance(node, ast.BinOp) and type(node.op) in _HELPERS)
    return _written(node) if is_call or isinstance(node, ast.Name | ast.Constant) else f"({_written(node)})"


def _connected(is_and: bool, operands: list[ast.expr]) -> str:
    """Python gives the operand that decides, where C gives 0 or 1."""
    terms = list(map(_operand, operands))
    if all(isinstance(operand, ast.Compare) for operand in operands):
        return (" && " if is_and else " || ").join(terms)
    choices = (f"!{term} ? 0 : " if is_and else f"{term} != 0 ? {term} : " for term in terms[:-1])
    return "".join(choices) + terms[-1]


def string(text: str) -> str:
    """Octal for all that is not plain, including the question marks that could form a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    encoded = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in encoded) + '"'


def identifiers(names: Iterable[str], suffixes: Collection[str], taken: Iterable[str]) -> list[str]:
    """One for each name, which clashes with no other under any of the suffixes."""
    used, chosen = set(taken), []
    for name in names:
        identifier = re.sub(r"\W", "_", name, flags=re.ASCII)
        while not used.isdisjoint(identifier + suffix for suffix in suffixes):
            identifier += "_"
        used.update(identifier + suffix for suffix in suffixes)
        chosen.append(identifier)
    return chosen
