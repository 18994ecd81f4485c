"""Finding the steps that a gradient of attention may skip: those where a mask makes every weight zero.

    weight      ->      select(visible, weight as shown, select(is_needed, weight as hidden, 0))

Interval arithmetic proves that the hidden weight is zero, if what it loads lies within limits. Under a mask
of minus infinity a key counts as absent, as in the forward pass. Under any other, bounds.py tests those
limits at run time, and a head that fails takes every step.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import reduce

from mlir import ir

from gpucodegen.compiler.frontend.attention.bounds import LEAST_KEYS, either, exceeding
from gpucodegen.compiler.frontend.attention.constants import known_value
from gpucodegen.compiler.frontend.graph.attention import Rescored
from gpucodegen.compiler.frontend.graph.formulas import applied, operands_of, truth, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    Guarded,
    Load,
    Loop,
    Scalar,
    Symbolic,
    is_known_to_host,
    number,
    rewrite,
    zero,
)
from gpucodegen.compiler.symbolic.conditions import negated
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, estimate

Interval = tuple[float, float]

_UNKNOWN = (math.nan, math.nan)
_LIMITS = list(itertools.product((2.0**16, 2.0**4), (2.0**24, 2.0**12)))  # Of the matrices, and of the rest.
_UNDERFLOW = -1100  # An exponent that gives zero, even in f64.
_LARGEST = {"f16": 65504, "bf16": 3.38e38}


class Skipping:
    """For the reductions of one set of scores, so that each tensor is tested once."""

    def __init__(self) -> None:
        self._tests: dict[tuple[object, ...], Callable[[Point], Scalar]] = {}

    def marked(self, whole: Rescored, user: Computed) -> Rescored:
        proved = {each: proof for each in _conditions(whole) if (proof := _proof(whole, each))}
        if whole.combiner != "arith.addf" or not proved:
            return whole
        conditions, proofs = list(proved), list(proved.values())
        hidden: Scalar = zero(whole.weight.type)
        if not all(each.is_absent for each in proofs):
            if len(proofs) > 1 or (is_needed := self._exceeds(proofs[0], whole, user)) is None:
                return whole
            written = _assuming(whole.weight, negated(conditions[0]))
            if not any(isinstance(part, Load | Accumulator) for part in written.walk()):
                written = number(-0.0, written.type)  # A choice between equal zeros would be folded away.
            hidden = applied("arith.select", is_needed, written, hidden)
        shown = reduce(_assuming, conditions, whole.weight)
        return whole.with_weight(applied("arith.select", truth(product(conditions)), shown, hidden))

    def _exceeds(self, proof: "_Proof", whole: Rescored, user: Computed) -> Scalar | None:
        query, key = whole.factors[0]
        heads = [loop for loop in user.loops if loop in query.free_loops & key.free_loops]
        if estimate(whole.loops[0].extent) < LEAST_KEYS:
            return None
        if not all(each.free_loops.difference(heads) for each in proof.limits):
            return None
        keys = {each: _identity(each, limit, heads) for each, limit in proof.limits.items()}
        if new := {each: limit for each, limit in proof.limits.items() if keys[each] not in self._tests}:
            self._tests.update(dict.fromkeys(map(keys.__getitem__, new), exceeding(new, heads, user)))
        tests = dict.fromkeys(map(self._tests.__getitem__, keys.values()))
        return reduce(either, (test(tuple(loop.position for loop in heads)) for test in tests))


def _identity(element: Scalar, limit: float, heads: list[Loop]) -> tuple[object, ...]:
    """The same for two formulas only if each head has the same elements in both."""
    names = [part.name for part in element.walk() if isinstance(part, Apply)]
    match [part for part in element.walk() if isinstance(part, Load | Guarded)]:
        case [Load() as load] if not any(
            len(atoms) != 1 or not isinstance(atoms[0], Loop) for atoms in load.flat.terms if atoms
        ):
            steps = {
                loop: (load.flat.terms.get((loop,), 0), loop.extent) for loop in (*heads, *load.free_loops)
            }
            own = frozenset(step for loop, step in steps.items() if loop not in heads)
            return load.node, load.flat.offset, limit, own, *map(steps.get, heads), *names
    return element, limit, *heads


def _conditions(whole: Rescored) -> Iterator[Index]:
    """Those on positions that the weight chooses by, both ways round."""
    choices = (
        part.condition if isinstance(part, Guarded) else next(iter(operands_of(part, "arith.select")), None)
        for part in whole.weight.walk()
    )
    for each in dict.fromkeys(choices):
        if isinstance(each, Symbolic) and whole.loops[0] in each.free_loops and is_known_to_host(each.index):
            yield from (each.index, negated(each.index))


def _assuming(weight: Scalar, condition: Index) -> Scalar:
    known = {truth(condition): truth(ONE), truth(negated(condition)): truth(ZERO)}

    def decided(part: Scalar) -> Scalar:
        match operands_of(part, "arith.select"):
            case (Symbolic(holds), then, otherwise) if holds.constant is not None:
                return otherwise if holds == 0 else then
        return known.get(part, part)

    return rewrite(weight, replace=decided)


def _proof(whole: Rescored, visible: Index) -> "_Proof | None":
    hidden = _assuming(whole.weight, negated(visible))
    proofs = (_Proof(whole, *limits) for limits in _LIMITS)
    return next((each for each in proofs if each.interval(hidden) == (0, 0)), None)


class _Proof:
    """`limits` has the magnitude that it assumes each element to be under."""

    def __init__(self, whole: Rescored, of_matrices: float, of_others: float) -> None:
        self._whole, self._of_matrices, self._of_others = whole, of_matrices, of_others
        self._known: dict[Scalar, Interval] = {}
        self.limits = {whole.value: of_matrices} if whole.value else {}
        self.is_absent = False

    def interval(self, part: Scalar) -> Interval:
        """NaN where the value might be NaN, or might overflow."""
        if part not in self._known:
            low, high = self._interval(part)
            largest = _LARGEST.get(str(part.type), _LARGEST["bf16"]) * 0.99
            self._known[part] = (
                (low, high) if high == -math.inf or -largest < low <= high < largest else _UNKNOWN
            )
        return self._known[part]

    def _interval(self, part: Scalar) -> Interval:
        if not isinstance(part.type, ir.FloatType) or part.type.width < 16:
            return _UNKNOWN
        if not math.isnan(value := known_value(part)):
            self.is_absent |= value == -math.inf
            return value, value
        match part:
            case Accumulator():
                place = self._whole.accumulators.index(part)
                self.limits |= dict.fromkeys(self._whole.factors[place], self._of_matrices)
                most = self._whole.loops[1 + place].extent.bounds[1] * self._of_matrices**2
                return -most, most
            case Load():
                return self._limited(part)
            case Apply("arith.select", (_, a, b)) | Guarded(_, a, b):
                return _hull([*self.interval(a), *self.interval(b)])
            case Apply("arith.divf", (a, b)) if isinstance(unwidened(b), Load):
                return _times(self.interval(a), self._limited(applied("arith.divf", number(1, b.type), b)))
            case Apply(name, operands) if all(isinstance(each.type, ir.FloatType) for each in operands):
                return _applied(name, *map(self.interval, operands))
        return _UNKNOWN

    def _limited(self, element: Scalar) -> Interval:
        self.limits[element] = self._of_others
        return -self._of_others, self._of_others


def _applied(name: str, *operands: Interval) -> Interval:
    if any(math.isnan(low) for low, _ in operands):
        return _UNKNOWN
    (low, high), (least, most) = operands[0], operands[-1]
    match name:
        case "arith.extf" | "arith.truncf":
            return low, high
        case "arith.negf":
            return -high, -low
        case "arith.addf":
            return low + least, high + most
        case "arith.subf":
            return low - most, high - least
        case "arith.mulf":
            return _times(*operands)
        case "arith.divf" if least * most > 0:
            return _times((low, high), (1 / most, 1 / least))
        case "math.exp" | "math.exp2" if high < _UNDERFLOW:
            return 0, 0
        case "math.tanh":
            return -1, 1
    return _UNKNOWN


def _times(a: Interval, b: Interval) -> Interval:
    return _hull([x * y for x in a for y in b])


def _hull(values: list[float]) -> Interval:
    return _UNKNOWN if any(map(math.isnan, values)) else (min(values), max(values))
