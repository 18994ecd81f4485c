"""The size expressions of launch.json, which are data and so never go near `eval`.

`fold` is the only code that knows their grammar. Each use gives a meaning to the leaves and the operators:
numbers here, C in header/syntax.py, and polynomials in the compiler.
"""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial, reduce
from itertools import pairwise
from typing import TypeVar

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import Size

T = TypeVar("T")
_Evaluator = Callable[[Mapping[str, int]], int]

_UNARY = {ast.USub: "neg", ast.Not: "not"}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_FUNCTIONS: dict[str, Callable[..., int]] = {
    "neg": operator.neg,
    "not": operator.not_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "min": min,
    "max": max,
}


def fold(size: Size, leaf: Callable[[int | str], T], apply: Callable[..., T]) -> T:
    """`leaf` takes a number or a name. `apply` takes an operator's sign, and its one or two operands.

    Raises ValueError or SyntaxError for anything that is not a size.
    """

    def chain(sign: str, operands: Iterable[T]) -> T:
        return reduce(partial(apply, sign), operands)

    def visit(node: ast.expr) -> T:
        match node:
            case ast.Constant(int(number)):
                return leaf(int(number))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return leaf(-number)
            case ast.Name(name):
                return leaf(name)
            case ast.UnaryOp(op, operand) if sign := _UNARY.get(type(op)):
                return apply(sign, visit(operand))
            case ast.BinOp(left, op, right) if sign := _ARITHMETIC.get(type(op)):
                return apply(sign, visit(left), visit(right))
            case ast.Compare(first, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
                pairs = zip(ops, pairwise(map(visit, (first, *rest))), strict=True)
                return chain("and", (apply(_COMPARISONS[type(op)], *pair) for op, pair in pairs))
            case ast.BoolOp(op, operands):
                return chain("and" if isinstance(op, ast.And) else "or", map(visit, operands))
            case ast.Call(ast.Name("min" | "max" as name), [_, *_] as operands, []):
                return chain(name, map(visit, operands))
        raise ValueError(f"`{ast.unparse(node)}` is not a known operation")

    return visit(ast.parse(str(size).strip(), filename="size", mode="eval").body)


def leaves_of(size: Size) -> list[int | str]:
    """Its numbers and names, from left to right."""
    return fold(size, lambda leaf: [leaf], lambda _, *sides: [leaf for side in sides for leaf in side])


def numbered(sizes: Iterable[int]) -> dict[str, int]:
    """A launch's sizes, by the names that its dispatch has for them."""
    return {f"s{index}": size for index, size in enumerate(sizes)}


def evaluate(size: Size, known: Mapping[str, int]) -> int:
    if isinstance(size, int):
        return size
    try:
        return _evaluator(size)(known)
    except ZeroDivisionError:
        shown = ", ".join(f"{name} = {value}" for name, value in known.items())
        raise UserError(f"the size `{size}` divides by zero for these arguments ({shown})") from None
    except (KeyError, SyntaxError, ValueError, RecursionError) as error:
        reason = f"{error} is not defined" if isinstance(error, KeyError) else error
        raise UserError(f"launch.json holds a bad size `{size}` ({reason}); build it again") from None


@lru_cache(maxsize=4096)
def _evaluator(size: str) -> _Evaluator:
    return fold(size, _leaf, _apply)


def _leaf(leaf: int | str) -> _Evaluator:
    return operator.itemgetter(leaf) if isinstance(leaf, str) else lambda _: leaf


def _apply(sign: str, *operands: _Evaluator) -> _Evaluator:
    if sign == "and":  # Both short-circuit as Python's do, so that `n and m % n` is safe.
        return lambda known: operands[0](known) and operands[1](known)
    if sign == "or":
        return lambda known: operands[0](known) or operands[1](known)
    return lambda known: int(_FUNCTIONS[sign](*[operand(known) for operand in operands]))
