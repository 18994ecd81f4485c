"""Reductions over any axes, and the patterns that read them back."""

from dataclasses import replace

from fuzz.body import EXTREMES, INTEGER_COMBINERS, Body
from fuzz.builder import Builder
from fuzz.steps.elementwise import companion
from fuzz.values import Value, count, require, typed


def _kept_axes(b: Builder, x: Value) -> list[int]:
    require(x.rank)
    reduced = [x.rank - 1] if b.chance(0.4) else b.sample(range(x.rank), b.randint(1, x.rank))
    return [axis for axis in range(x.rank) if axis not in reduced]


def _combiner(b: Builder, x: Value) -> str:
    """A subtraction cannot be taken in any order."""
    if x.is_float:
        return b.choice(["addf"] * 6 + [*EXTREMES, "subf"])
    return b.choice(["addi"] * 3 + [*INTEGER_COMBINERS, "subi"])


def _accumulated(b: Builder, body: Body, combiner: str, total: Value, term: Value, terms: int) -> Value:
    step = body.binary(combiner, *b.sample([total, term], 2))
    return replace(step, bound=total.bound + terms * term.bound) if combiner in ("addf", "subf") else step


def _terms(x: Value, kept: list[int]) -> int:
    return count(dim for axis, dim in enumerate(x.shape) if axis not in kept)


def generic(b: Builder, x: Value) -> list[int]:
    kept = b.shuffled(_kept_axes(b, x), 0.15)
    inputs = [(x, range(x.rank)), *([companion(b, x.shape, x.element)] if b.chance(0.25) else [])]
    element = b.choice([x.element, x.element, "f32" if x.is_float else "i32"])
    shape, neutral = [x.shape[axis] for axis in kept], b.choice([0, -100, 100])
    body = Body(b, inputs, [(b.start(shape, element, neutral), kept) for _ in range(b.choice([1, 1, 1, 2]))])
    updates = []
    for total in body.outputs:
        scalars = [*body.inputs, *([body.index(b.randrange(x.rank), "i32")] if b.chance(0.1) else [])]
        is_plain = len(scalars) == 1 and b.chance(0.6)
        term = body.converted(scalars[0], element) if is_plain else body.mixed(scalars, element)
        updates.append(_accumulated(b, body, _combiner(b, x), total, term, _terms(x, kept)))
    body.generic(x.shape, updates)
    return kept


def named(b: Builder, x: Value) -> list[int]:
    kept = _kept_axes(b, x)
    shape = [x.shape[axis] for axis in kept]
    start = b.cast(b.start(shape, x.element), shape)
    body = Body(b, [(x, ())], [(start, ())])
    update = _accumulated(b, body, _combiner(b, x), body.outputs[0], body.inputs[0], _terms(x, kept))
    reduced = [axis for axis in range(x.rank) if axis not in kept]
    b.define(
        f"linalg.reduce ins({typed([x])}) outs({typed([start])}) dimensions = {reduced}\n"
        f"({body.parameters}) {{\n{body.text([update])}\n}}",
        replace(update, shape=start.shape),
    )
    return kept


def normalised(b: Builder, x: Value) -> None:
    """Combines each element with a statistic of its row."""
    kept, every = b.choice([generic, named])(b, x), range(x.rank)
    body = Body(b, [(x, every), (b.tensors[-1], kept)], [(b.destination(x.shape, x.element), every)])
    body.generic(x.shape, [body.mixed(body.inputs, x.element)])


def softmax(b: Builder, x: Value, axis: int | None = None) -> Value:
    require(x.is_float and x.rank and count(x.shape))
    out, axis = b.empty(x.shape, x.element), b.choice([x.rank - 1, *range(x.rank)]) if axis is None else axis
    op = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([out])}) -> {out.type}"
    return b.define(op, replace(x, bound=1, is_exact=False))[0]


def argmax(b: Builder, x: Value) -> None:
    require(x.rank and x.is_exact)
    axis, position = b.randrange(x.rank), b.choice(["i32", "i64"])
    kept = [each for each in range(x.rank) if each != axis]
    shape, sign = [x.shape[each] for each in kept], b.choice([-1, 1])
    starts = [b.filled(shape, x.element, -100 * sign), b.filled(shape, position, 0)]
    body = Body(b, [(x, range(x.rank))], [(start, kept) for start in starts])
    (new,), (best, where) = body.inputs, body.outputs
    order = ("o" if x.is_float else "s") + ("g" if sign > 0 else "l") + b.choice("tte")
    wins, extreme = body.compare(order, new, best), "max" if sign > 0 else "min"
    if b.chance(0.5):
        winner = body.select(wins, new, best)
    else:
        winner = body.binary(extreme + ("imumf" if x.is_float else "si"), new, best)
    body.generic(x.shape, [winner, body.select(wins, body.index(axis, position), where)])
