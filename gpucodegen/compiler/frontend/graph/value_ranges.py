"""Value range analysis: what is known of an index that comes from data.

    index_cast(minsi(maxsi(load, 0), 7))   ->   min(max(x, 0), 7)

Formulas keep such ops as they are. This sees them as polynomials, for proofs only. What the algebra does not
know, or what might wrap round, becomes a variable with the bounds that are certain.
"""

import itertools
import math
import operator
from collections.abc import Callable, Mapping

from gpucodegen.compiler.frontend.graph.comparison_cases import predicate_of
from gpucodegen.compiler.frontend.graph.formulas import is_literal, value_of
from gpucodegen.compiler.frontend.graph.nodes import Computed, Constant
from gpucodegen.compiler.frontend.graph.scalars import Apply, Checked, Data, Guarded, Load, Scalar, Symbolic
from gpucodegen.compiler.ir.index.ops import formula_of
from gpucodegen.compiler.ir.types import bits_of, is_boolean, is_float
from gpucodegen.compiler.symbolic.conditions import choose, either, equal, less, negated, within
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Bounds, Index, Variable, is_nonnegative

_DEEPEST = 40  # Ops to look back through.
_LARGEST = 300  # Atoms in a polynomial.
_ROUNDING = 2**-22  # Relative, and more than that of an f32.
_ON_FLOATS: dict[str, Callable[..., float]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
}
_EXACT_ON_FLOATS: dict[str, Callable[..., float]] = {
    **dict.fromkeys(("arith.maximumf", "arith.maxnumf"), max),
    **dict.fromkeys(("arith.minimumf", "arith.minnumf"), min),
    "arith.extf": float,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
}


class Unknown(Variable):
    """A value that only a kernel has."""


class ValueRanges:
    def __init__(self, known: Mapping[Scalar, Index]) -> None:
        self._meanings = dict(known)
        self._intervals: dict[Scalar, tuple[float, float] | None] = {}

    def of_index(self, index: Index, depth: int = _DEEPEST) -> Index:
        return index.substitute(lambda v: self.of(v.origin, depth) if isinstance(v, Data) else None)

    def of(self, scalar: Scalar, depth: int = _DEEPEST) -> Index:
        """An integer with its sign, or a condition."""
        if scalar not in self._meanings:
            meaning = self._meaning(scalar, depth - 1) if depth else None
            if meaning is None or not _fits(meaning, scalar):
                meaning = Unknown("?", bounds_of(scalar), flag=is_boolean(scalar.type)).index
            self._meanings[scalar] = meaning
        return self._meanings[scalar]

    def _meaning(self, scalar: Scalar, depth: int) -> Index | None:
        match scalar:
            case Symbolic(index):
                return self.of_index(index, depth)
            case Checked():
                return self.of(scalar.value, depth)
            case Load() if formula := _formula_behind(scalar):
                return self.of(formula, depth)
            case Load(Constant() as table) if not is_boolean(scalar.type):
                return Unknown("?", table.bounds).index
            case Guarded(condition, a, b) | Apply("arith.select", (condition, a, b)):
                taken, then, otherwise = (self.of(each, depth) for each in (condition, a, b))
                if is_boolean(scalar.type):
                    return either(taken * then, negated(taken) * otherwise)
                return choose(taken, then, otherwise)
            case Apply("arith.fptosi", (number,)) if interval := self._interval(number, depth):
                return Unknown("?", (int(interval[0]), int(interval[1]))).index
            case Apply(_, operands) if operands and not any(is_float(each.type) for each in operands):
                meanings = [self.of(each, depth) for each in operands]
                return (_logic if is_boolean(operands[0].type) else _arithmetic)(scalar, meanings)
        return None

    def _interval(self, scalar: Scalar, depth: int) -> tuple[float, float] | None:
        """Of a float that is certain to be finite, as when an exporter scales a position and clamps it."""
        if scalar not in self._intervals:
            is_known = depth > 0 and bits_of(scalar.type) >= 32
            ends = self._ends(scalar, depth - 1) if is_known else []
            is_finite = ends and all(abs(end) < 1e30 for end in ends)
            self._intervals[scalar] = (min(ends), max(ends)) if is_finite else None
        return self._intervals[scalar]

    def _ends(self, scalar: Scalar, depth: int) -> list[float]:
        if isinstance(scalar, Load) and (formula := _formula_behind(scalar)):
            return list(self._interval(formula, depth) or ())
        if not isinstance(scalar, Apply):
            return []
        if is_literal(scalar):
            return [value_of(scalar)]
        if scalar.name == "arith.sitofp" and not is_boolean(scalar.operands[0].type):
            return _rounded(list(self.of(scalar.operands[0], depth).bounds))
        if scalar.name == "arith.select":
            then, otherwise = (self._interval(side, depth) for side in scalar.operands[1:])
            return [*then, *otherwise] if then and otherwise else []
        if scalar.name not in (*_ON_FLOATS, *_EXACT_ON_FLOATS):
            return []
        intervals = [self._interval(each, depth) or () for each in scalar.operands]
        corners = list(itertools.product(*intervals))
        if scalar.name in _EXACT_ON_FLOATS:
            return [_EXACT_ON_FLOATS[scalar.name](*corner) for corner in corners]
        if scalar.name == "arith.divf" and math.prod(intervals[1]) <= 0:
            return []
        return _rounded([_ON_FLOATS[scalar.name](*corner) for corner in corners])


def bounds_of(scalar: Scalar) -> Bounds:
    half = 1 << bits_of(scalar.type) - 1
    return (0, 1) if is_boolean(scalar.type) else (-half, half - 1)


def _formula_behind(load: Load) -> Scalar | None:
    node = load.node
    if not isinstance(node, Computed) or node.reductions or node.is_too_intricate_at(load.point):
        return None
    return node.at(load.point)


def _rounded(ends: list[float]) -> list[float]:
    return [end * (1 + error) for end in ends for error in (-_ROUNDING, _ROUNDING)]


def _fits(meaning: Index, scalar: Scalar) -> bool:
    """Sizes have loose bounds, but as everywhere they are taken not to wrap round in 64 bits."""
    if meaning.weight > _LARGEST:
        return False
    if bits_of(scalar.type) == 64 and not any(isinstance(v, Unknown) for v in meaning.variables):
        return all(abs(factor) < 2**63 for factor in meaning.terms.values())
    least, most = bounds_of(scalar)
    return least <= meaning.bounds[0] and meaning.bounds[1] <= most


def _logic(op: Apply, operands: list[Index]) -> Index | None:
    match op.name, operands:
        case "arith.andi", [a, b]:
            return a * b
        case "arith.ori", [a, b]:
            return either(a, b)
        case "arith.xori", [a, b]:
            return either(a * negated(b), negated(a) * b)
        case "arith.extui", [a]:
            return choose(a, ONE, ZERO)
    return None


def _arithmetic(op: Apply, operands: list[Index]) -> Index | None:
    if op.name == "arith.cmpi":
        return _comparison(predicate_of(op), *operands)
    if is_boolean(op.type):
        return None
    if (found := formula_of(op.name)) and all(map(is_nonnegative, operands[found[1]])):
        return found[0](*operands)
    bits = bits_of(op.operands[0].type)
    match op.name, sorted(operands, key=is_nonnegative) if op.name != "arith.remui" else operands:
        case "arith.extui" | "arith.index_castui", [same] if bits == bits_of(op.type):
            return same
        case "arith.extui" | "arith.index_castui", _:
            return _under(Index.of(2**bits))
        case "arith.andi" | "arith.minui", [_, limit] if is_nonnegative(limit):
            return _under(limit + 1)
        case "arith.remui", [_, limit] if is_nonnegative(limit):
            return _under(limit)
        case "arith.shrui", _ if operands[1].constant in range(1, bits):
            return _under(Index.of(2 ** (bits - operands[1].offset)))
    return None


def _under(limit: Index) -> Index:
    return Unknown("?", (0, max(limit.bounds[1] - 1, 0)), below=limit).index


def _comparison(predicate: str, left: Index, right: Index) -> Index | None:
    if predicate in ("eq", "ne"):
        return equal(left, right) if predicate == "eq" else negated(equal(left, right))
    if predicate[1:] in ("gt", "le"):
        left, right = right, left
    if predicate.startswith("s") or (is_nonnegative(left) and is_nonnegative(right)):
        is_less = less(left, right)
    elif is_nonnegative(right):
        is_less = within(left, right)
    elif is_nonnegative(left):
        is_less = negated(within(right, left + 1))
    else:
        return None
    return is_less if predicate.endswith("t") else negated(is_less)
