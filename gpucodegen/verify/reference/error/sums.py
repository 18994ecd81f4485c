"""Floating-point sums, whose error must be bounded for every order in which a kernel may add."""

from dataclasses import dataclass
from functools import partial

from mlir import ir

from gpucodegen.verify.float_formats import DEVIATIONS, Format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error import rounding
from gpucodegen.verify.reference.error.factors import factor_scatter
from gpucodegen.verify.reference.error.reals import Real, f64, pack, pair_type, real, unpack
from gpucodegen.verify.reference.error.relaxations import TF32_STEP
from gpucodegen.verify.reference.error.rounding import Number
from gpucodegen.verify.reference.error.scalars import Helpers
from gpucodegen.verify.reference.generics import Generic, create_generic, elementwise, with_only

# n additions may be off by this times sqrt(n) roundoffs of the sum of the terms' sizes. That is eight
# standard deviations in the worst order: one term after another, all of one sign.
_GROWTH = 2.0
# Terms may share a relative error, as from one divisor, and adding does not average that away.
_SHARED = 0.25
_EVEN = 0.9999
PLAIN_PRODUCT = (
    "plain_product"  # Marks totals whose terms are an element of one input times one of the other.
)


@dataclass(frozen=True)
class Sum:
    addition: ir.Operation
    side: int  # Which of its operands is the term.

    @property
    def term(self) -> ir.Value:
        return self.addition.operands[self.side]

    @property
    def product(self) -> ir.Operation | None:
        op = ops.producer(self.term)
        return op if op and op.name == "arith.mulf" and len(ops.users(self.term)) == 1 else None


def sums_in(generic: Generic) -> list[Sum]:
    """One for each result, if each is its start plus a term for each iteration. Otherwise none."""
    sums = [each for output in generic.outputs if (each := _sum_at(generic, output))]
    return sums if len(sums) == len(generic.outputs) else []


def _sum_at(generic: Generic, output: int) -> Sum | None:
    value = generic.yielded[output - generic.input_count]
    total, addition = generic.block.arguments[output], ops.producer(value)
    is_sum = addition and addition.name == "arith.addf" and total in list(addition.operands)
    is_private = len(ops.users(total)) == len(ops.users(value)) == 1
    if addition and is_sum and is_private and any(generic.reduces) and None not in generic.loops_of(output):
        return Sum(addition, int(addition.operands[0] == total))
    return None


def part_sums_from_the_rest(generic: Generic) -> None:
    """A sum may be reordered even if its op has other results, so it gets an op of its own."""
    sums = [output for output in generic.outputs if _sum_at(generic, output)]
    others = [output for output in generic.outputs if output not in sums]
    if not sums or not others:
        return
    terms = {each for output in sums for each in ops.behind(generic.yielded[output - generic.input_count])}
    if terms.isdisjoint(generic.block.arguments[output] for output in others):
        results = with_only(generic, sums) | with_only(generic, others)
        ops.replace(generic.op, *(results[output] for output in generic.outputs))


def spell_as_additions(generic: Generic) -> None:
    """Taking terms away from a total, or adding them by fma, is a sum too."""
    for output, value in zip(generic.outputs, generic.yielded, strict=True) if any(generic.reduces) else ():
        total, update = generic.block.arguments[output], ops.producer(value)
        if update and update.name == "arith.subf" and update.operands[0] == total:
            name, operands = "arith.negf", [update.operands[1]]
        elif update and update.name == "math.fma" and update.operands[2] == total:
            name, operands = "arith.mulf", list(update.operands)[:2]
        else:
            continue
        with ir.InsertionPoint(update):
            term = ops.make(name, operands, total.type)
            ops.replace(update, ops.make("arith.addf", [total, term], total.type))


def split_sums(generic: Generic, helpers: Helpers) -> None:
    """Total the terms, their variances, sizes and squares in one op, and draw the conclusion in another."""
    if not (sums := sums_in(generic)):
        return
    with ir.InsertionPoint(generic.op):
        relaxations = helpers.relaxations
        formats = [relaxations.format_of(each.addition.result.type) for each in sums]
        inner = [
            format_.arithmetic if each.product and not relaxations.narrow_sums else format_
            for each, format_ in zip(sums, formats, strict=True)
        ]
        counts = [_term_count(generic, output) for output in generic.outputs]
        truncated = [
            relaxations.tf32 and each.product is not None and str(each.term.type) == "f32" for each in sums
        ]
        scatter = factor_scatter(generic, relaxations) if sums[0].product else 0.0
        totals = list(_totalling(generic, sums).results)
        results = []
        for position, output in enumerate(generic.outputs):
            start, types = generic.operands[output], (inner[position], formats[position])
            conclude = partial(
                _call_conclusion, helpers, *types, truncated[position], scatter, counts[position]
            )
            inputs = [start, *totals[2 * position : 2 * position + 2]]
            results.append(elementwise(inputs, ops.empty_like(start), conclude).result)
    ops.replace(generic.op, *results)


def _totalling(generic: Generic, sums: list[Sum]) -> ir.Operation:
    count, order = generic.input_count, _loop_order(generic)
    twice = [output for output in generic.outputs for _ in range(2)]
    zeros = [
        elementwise([], ops.empty_like(generic.operands[output], pair_type()), lambda: pack(real(0.0), 0.0))
        for output in twice
    ]
    renaming = ir.AffineMap.get_permutation([order.index(loop) for loop in range(len(order))])
    maps = [
        ir.AffineMap.get(len(order), 0, [each.compose(renaming) for each in generic.maps[operand].results])
        for operand in (*range(count), *twice)
    ]
    op = create_generic(
        generic.operands[:count],
        [each.result for each in zeros],
        maps,
        [generic.reduces[loop] for loop in order],
    )
    if _is_plain_product(generic, sums):
        op.attributes[PLAIN_PRODUCT] = ir.UnitAttr.get()
    for index in ops.nested(generic.op, "linalg.index"):
        index.attributes["dim"] = ops.integer_attribute(order.index(index.attributes["dim"].value))

    block = ops.body_of(op)
    for old, new in zip(list(generic.block.arguments)[:count], block.arguments, strict=False):
        old.replace_all_uses_with(new)
    additions = [each.addition.result for each in sums]
    for moved in ops.ops_of(generic.block)[:-1]:
        if not any(result in additions for result in moved.results):
            block.append(moved)
    with ir.InsertionPoint(block):
        totals, updated = iter(list(block.arguments)[count:]), []
        for each in sums:
            updated += _add_term(next(totals), next(totals), each)
        ops.emit("linalg.yield", *updated)
    return op


def _is_plain_product(generic: Generic, sums: list[Sum]) -> bool:
    if len(sums) != 1 or generic.input_count != 2 or not (product := sums[0].product):
        return False
    widened = [(each, ops.producer(each)) for each in product.operands]
    factors = {op.operands[0] if op and op.name == "arith.extf" else each for each, op in widened}
    return factors == set(list(generic.block.arguments)[:2])


def _add_term(total: ir.Value, sizes: ir.Value, sum_: Sum) -> list[ir.Value]:
    if product := sum_.product:  # Its rounding is counted with the additions'.
        number = rounding.product(*(Number(*unpack(each)) for each in product.operands))
    else:
        number = Number(*unpack(sum_.term))
    any_order = ir.Attribute.parse("#arith.fastmath<reassoc>")
    steps = (number.value, number.variance, abs(number.value), number.value.squared())
    new = [
        old.apply("arith.addf", step, fastmath=any_order)
        for old, step in zip((*unpack(total), *unpack(sizes)), steps, strict=True)
    ]
    return [pack(*new[:2]), pack(*new[2:])]


def _call_conclusion(
    helpers: Helpers, inner: Format, format_: Format, is_truncated: bool, scatter: float, *operands: ir.Value
) -> ir.Value:
    name = f"pairs.sum.{inner.name}.{format_.name}.{is_truncated}.{scatter}"
    return helpers.call(
        name, operands, pair_type(), partial(_conclusion, inner, format_, is_truncated, scatter)
    )


def _conclusion(
    inner: Format,
    format_: Format,
    is_truncated: bool,
    scatter: float,
    lean: Real,
    count: ir.Value,
    start: ir.Value,
    total: ir.Value,
    sizes: ir.Value,
) -> ir.Value:
    first, terms, (size, squares) = Number(*unpack(start)), Number(*unpack(total)), unpack(sizes)
    shared = (terms.value.squared() / squares * terms.variance * _SHARED).at_least(terms.variance)
    n = Real(ops.make("arith.sitofp", [count], f64()))
    # Terms of one size round the same way again and again, so their errors add up in full.
    roundings = (size.squared() > n * squares * _EVEN).choose(n.squared() / 16, 0.0) + n + 1.0
    worst = ((size + abs(first.value)) * inner.roundoff).at_least(inner.underflow)
    variance = first.variance + shared + (worst * (_GROWTH / DEVIATIONS)).squared() * roundings
    if is_truncated:  # Both factors lose bits towards zero: a bias that the terms share, and some scatter.
        variance += ((terms.value * (2 / DEVIATIONS)).squared() + squares * 0.25) * TF32_STEP**2
    if scatter:
        variance += squares * scatter
    return rounding.inexact(Number(first.value + terms.value, variance), format_, lean).packed()


def _term_count(generic: Generic, output: int) -> ir.Value:
    count = ops.integer(1)
    for loop in range(len(generic.reduces)):
        if loop not in generic.loops_of(output):
            count = ops.make("arith.muli", [count, ops.extent(*generic.axis_of(loop))], count.type)
    return ops.make("arith.index_cast", [count], ir.IntegerType.get_signless(64))


def _loop_order(generic: Generic) -> list[int]:
    """Innermost goes the loop that walks along the rows of most operands, for the caches' sake."""
    loops = list(range(len(generic.reduces)))
    votes = [generic.loops_of(operand)[-1:] for operand in range(len(generic.operands))]
    inner = max(loops, key=lambda loop: (votes.count([loop]), loop))
    return [loop for loop in loops if loop != inner] + [inner]
