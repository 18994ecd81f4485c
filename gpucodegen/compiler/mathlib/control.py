"""Choices and loops in formulas."""

from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.mathlib.values import Bool, Number, S, Scalar, build

# The ops whose formulas branch or loop. A CPU takes any other a whole vector at a time.
BRANCHING = ("math.sin", "math.cos", "math.tan", "math.sincos", "math.ipowi", "arith.remf")

State = TypeVar("State", bound=tuple[Scalar, ...])


def select(condition: Bool, if_true: S | Number, if_false: S) -> S:
    """Both sides are computed, so the threads of a warp stay together."""
    chosen = build("arith.select", if_false.type, condition, if_false.coerce(if_true), if_false)
    return type(if_false)(chosen)


def unless(condition: Bool, rare: Callable[[], State], common: State) -> State:
    """`common`, unless the condition holds: only then is `rare` computed."""
    branch = scf.IfOp(condition.value, [item.type for item in common], has_else=True)
    with ir.InsertionPoint(branch.then_block):
        scf.YieldOp(_values(rare()))
    with ir.InsertionPoint(branch.else_block):
        scf.YieldOp(_values(common))
    return _like(common, branch.results)


def repeat_while(condition: Callable[..., Bool], step: Callable[..., State], start: State) -> State:
    """Both functions take the parts of the state as their arguments."""
    types = [item.type for item in start]
    loop = scf.WhileOp(types, _values(start))
    before, after = loop.before.blocks.append(*types), loop.after.blocks.append(*types)
    with ir.InsertionPoint(before):
        scf.ConditionOp(condition(*_like(start, before.arguments)).value, list(before.arguments))
    with ir.InsertionPoint(after):
        scf.YieldOp(_values(step(*_like(start, after.arguments))))
    return _like(start, loop.results)


def _values(state: tuple[Scalar, ...]) -> list[ir.Value]:
    return [item.value for item in state]


def _like(model: State, values: Iterable[ir.Value]) -> State:
    return cast(State, tuple(type(item)(value) for item, value in zip(model, values, strict=True)))
