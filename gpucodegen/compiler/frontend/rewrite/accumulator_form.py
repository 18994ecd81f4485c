"""Reduction canonicalisation: bringing an update to the form `total op term`, which threads can share.

    total - a[k]                       ->      total + -a[k]
    total + a[k] if c[k] else total    ->      total + (a[k] if c[k] else 0)

Needs one accumulator, which the update passes through one associative op and through choices alone.
"""

from gpucodegen.compiler.analysis.combiners import COMBINERS
from gpucodegen.compiler.frontend.graph.formulas import applied
from gpucodegen.compiler.frontend.graph.reductions import combined_value, neutral
from gpucodegen.compiler.frontend.graph.scalars import Apply, Checked, Guarded, Reduce, Scalar, zero
from gpucodegen.compiler.ir.types import is_boolean

_AS_SUMS = {"math.fma": "arith.addf", "arith.subf": "arith.addf", "arith.subi": "arith.addi"}


def with_one_term(reduce: Reduce) -> Reduce:
    """Takes a fused multiply-add, a difference, several terms at a step, and terms under a condition."""
    (total, *others), update = reduce.accumulators, reduce.updates[0]
    if others or combined_value(reduce) or is_boolean(total.type):
        return reduce
    carriers: set[Scalar] = {total}
    for part in update.walk():
        if carriers.intersection(part.children):
            carriers.add(part)
    names = {_AS_SUMS.get(part.name, part.name) for part in carriers if isinstance(part, Apply)}
    match list(names - {"arith.select"}):
        case [op] if op in COMBINERS and (term := _term(update, op, carriers)):
            return Reduce(reduce.loops, (total,), reduce.starts, (applied(op, total, term),), reduce.source)
    return reduce


def _term(update: Scalar, op: str, carriers: set[Scalar]) -> Scalar | None:
    """What the update puts into the accumulator. `carriers` are the parts that depend on that."""
    nothing = neutral(op, update.type)

    def inside(part: Scalar) -> Scalar | None:
        return _term(part, op, carriers)

    def joined(carrier: Scalar, term: Scalar) -> Scalar | None:
        earlier = None if carriers.intersection(term.walk()) else inside(carrier)
        return term if earlier is nothing else earlier and applied(op, earlier, term)

    match update:
        case _ if update not in carriers:
            return None
        case Checked(condition, assertion, value) if condition not in carriers:
            return (term := inside(value)) and Checked(condition, assertion, term)
        case Guarded(condition, a, b) | Apply("arith.select", (condition, a, b)) if condition not in carriers:
            then, otherwise = inside(a), inside(b)
            if then and otherwise and isinstance(update, Guarded):
                return Guarded(condition, then, otherwise)
            return then and otherwise and applied("arith.select", condition, then, otherwise)
        case Apply("math.fma", (a, b, carrier)):
            return joined(carrier, applied("arith.mulf", a, b))
        case Apply("arith.subf", (carrier, a)):
            return joined(carrier, applied("arith.negf", a))
        case Apply("arith.subi", (carrier, a)):
            return joined(carrier, applied("arith.subi", zero(a.type), a))
        case Apply(name, (a, b)) if name == op:
            return joined(a, b) if a in carriers else joined(b, a)
    return None if update.children else nothing
