"""Evaluates the size expressions in launch.json, which is data and so never goes near `eval`."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import Size

_BINARY: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def evaluate(size: Size, known: Mapping[str, int]) -> int:
    if isinstance(size, int):
        return size
    try:
        return _value(_parse(size), known)
    except ZeroDivisionError:
        raise UserError(f"the size `{size}` divides by zero for these arguments ({_show(known)})") from None
    except (SyntaxError, ValueError, RecursionError) as error:
        raise UserError(f"launch.json holds a bad size `{size}` ({error}); build it again") from None


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr:
    return ast.parse(text.strip(), filename="size", mode="eval").body


def _value(node: ast.expr, known: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(int(number)):
            return int(number)
        case ast.Name(name) if name in known:
            return known[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, known)
        case ast.UnaryOp(ast.Not(), operand):
            return int(not _value(operand, known))
        case ast.BinOp(left, op, right) if type(op) in _BINARY:
            return _BINARY[type(op)](_value(left, known), _value(right, known))
        case ast.Compare(first, ops, rest) if all(type(op) in _BINARY for op in ops):
            terms = [_value(term, known) for term in (first, *rest)]
            return int(all(_BINARY[type(op)](terms[i], terms[i + 1]) for i, op in enumerate(ops)))
        case ast.BoolOp(connective, operands):
            # Short-circuits as Python does, so that `n and m % n` is safe.
            for operand in operands:
                value = _value(operand, known)
                if bool(value) == isinstance(connective, ast.Or):
                    break
            return value
        case ast.Call(ast.Name("min" | "max" as name), [_, *_] as operands, []):
            return (min if name == "min" else max)(_value(operand, known) for operand in operands)
    raise ValueError(f"`{ast.unparse(node)}` is not a known size or operation")


def _show(known: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in known.items())
