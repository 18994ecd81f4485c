"""Rematerialised scores, as in flash attention's backward pass: whatever reads them computes them again.

    p[i, j] = exp(q[i] . k[j] - lse[i])               dv[j] = sum(i: exp(q[i] . k[j] - lse[i]) * do[i])
    dv[j]   = sum(i: p[i, j] * do[i])           ->    dq[i] = sum(j: f(q[i] . k[j], do[i] . v[j]) * k[j])
    dq[i]   = sum(j: f(p, do[i] . v[j]) * k[j])

No algebra is used, so f may be any elementwise work: masks, dropout, soft caps, or JAX's own derivative. It
applies where a softmax's weights follow from products with short heads, and only reductions along the queries
or the keys read any of that.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.frontend.attention.operands import expanded, has_effects, is_plain, peeled
from gpucodegen.compiler.frontend.attention.recognize import is_float_product, narrowed_type
from gpucodegen.compiler.frontend.attention.statistics import fuse_keeping_statistics
from gpucodegen.compiler.frontend.attention.vanishing import Skipping
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import Rescored
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, operands_of, unwidened
from gpucodegen.compiler.frontend.graph.nodes import (
    Computed,
    Users,
    needed_for,
    nodes_read_by,
    reductions_in,
    users_among,
)
from gpucodegen.compiler.frontend.graph.reductions import (
    combined,
    combined_value,
    combiner_name,
    factors,
    is_contraction,
    neutral,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    Guarded,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    number,
    rewrite,
    zero,
)
from gpucodegen.compiler.frontend.graph.uses import uses_in
from gpucodegen.compiler.ir.types import bits_of, is_float8
from gpucodegen.compiler.symbolic.shapes import Point, estimate
from gpucodegen.formats.options import Options

_COMBINERS = ("arith.addf", "arith.maximumf", "arith.maxnumf")
_MOST_STEPS = 80  # From a product to the reductions.
_LONGEST_HEAD_BYTES = 512  # A tile takes a whole head at once.
_FEWEST_ROWS = 16


@dataclass(eq=False)
class _Scores:
    """The tensors that have an element for each query and key, and the reductions that read them."""

    pairs: set[Computed]
    ends: set[Computed]


def recompute_scores(results: Sequence[Node], options: Options) -> None:
    nodes = needed_for(results)
    users = users_among(nodes)
    for scores in _connected(nodes, users, results):
        ends = sorted(scores.ends, key=lambda node: node.serial)
        if not any(map(_is_a_weight, scores.pairs)):
            continue
        found = {end: _rescored(end, scores.pairs, narrowed_type(end, users, results)) for end in ends}
        if None in found.values():
            continue
        done, skipping = fuse_keeping_statistics(ends, scores.pairs, users, options), Skipping()
        reciprocals = {total: _reciprocal(total) for total in done[-1:]}
        for end, rescored in found.items():
            if rescored and end not in done:
                _replace(end, skipping.marked(_as_in_the_forward_pass(rescored, reciprocals), end))


def _reciprocal(total: Computed) -> Computed:
    def element(point: Point) -> Scalar:
        return applied("arith.divf", number(1, total.type), total.load(point))

    node = Computed.of(total.shape, element, total.source)
    node.serial = total.serial + 0.125
    return node


def _as_in_the_forward_pass(rescored: Rescored, reciprocals: Mapping[Computed, Computed]) -> Rescored:
    """With the hardware's exp2, and no division by a row's sum, which is at least 1."""

    def quicker(part: Scalar) -> Scalar:
        match part:
            case Apply("math.exp", (gap,)) if operands_of(gap, "arith.subf") and gap.type == rescored.type:
                exponent = applied("arith.mulf", gap, number(1 / math.log(2), gap.type), source=part.source)
                return applied("math.exp2", exponent, source=part.source)
            case Apply("arith.divf", (dividend, Load(Computed() as total, point))) if total in reciprocals:
                return applied("arith.mulf", dividend, reciprocals[total].load(point), source=part.source)
        return part

    return rescored.with_weight(rewrite(rescored.weight, replace=quicker))


def _connected(nodes: Sequence[Computed], users: Users, results: Collection[Node]) -> Iterator[_Scores]:
    """Each set of products whose elementwise work meets, if nothing needs any of that in memory."""
    groups: dict[Node, _Scores] = {}
    for product in filter(_has_a_short_head, nodes):
        if found := _following(product, users, results):
            for other in {groups[node] for node in found.pairs if node in groups}:
                found = _Scores(found.pairs | other.pairs, found.ends | other.ends)
            groups.update(dict.fromkeys(found.pairs, found))
    return iter(sorted(set(groups.values()), key=lambda each: min(node.serial for node in each.pairs)))


def _has_a_short_head(node: Computed) -> bool:
    if not (is_float_product(node) and is_contraction(node)):
        return False
    (product,) = node.reductions
    bits = bits_of(peeled(factors(product)[0], True).element.type)
    return product.loops[0].extent.bounds[1] * bits <= 8 * _LONGEST_HEAD_BYTES


def _following(product: Computed, users: Users, results: Collection[Node]) -> _Scores | None:
    pairs, ends = [product], set[Computed]()
    for node in pairs:
        if node in results or node.must_be_stored or node.size != product.size or len(pairs) > _MOST_STEPS:
            return None
        ends.update(user for user in users[node] if user.reductions)
        pairs += [user for user in users[node] if not user.reductions and user not in pairs]
    return _Scores(set(pairs), ends)


def _is_a_weight(node: Computed) -> bool:
    """The exponential of a difference, as a softmax has and an activation does not."""
    exponents = (operands_of(part, "math.exp", "math.exp2") for part in node.body.walk())
    steps = (expanded(each[0], lambda load: load.node in node.operands) for each in exponents if each)
    return any(operands_of(unwidened(each), "arith.subf") for each in steps)


def _rescored(end: Computed, pairs: Collection[Computed], result_type: ir.Type) -> Rescored | None:
    """Its first loop is the longest that `end` reduces. Any others stay free."""
    (reduce, *others), total = end.reductions, end.reductions[0].type
    if others or (term := combined_value(reduce)) is None or combiner_name(reduce) not in _COMBINERS:
        return None
    outside = (use for use in uses_in(end.body) if use.node in pairs and not (use.load and use.reduced))
    if any(outside) or bits_of(total) < 32:
        return None
    along = max(reduce.loops, key=lambda loop: estimate(loop.extent))
    value = None
    if is_contraction(end):
        value, term = sorted(factors(reduce), key=lambda side: _reads(side, pairs))
        value = peeled(value, False).element
    weight = _written_out(term, pairs)
    products = [each for each in reductions_in(weight) if each.type == total]
    if not 0 < len(products) == len(reductions_in(weight)) <= 2 or (value and _reads(value, pairs)):
        return None
    if any(map(_compares_with_memory, weight.walk())):
        return None
    if not all(map(factors, products)) or len(set(map(_stand_in, products))) < len(products):
        return None
    if any(isinstance(part, Guarded) and reductions_in(part) for part in weight.walk()):
        return None

    weight, sides = _with_stand_ins(weight, products, along)
    matrices, weight = [*sides, *([value] if value else [])], unwidened(weight)
    operand_type = matrices[0].type
    # Two terms of bf16 keep 16 bits of a weight, of which the result has 8.
    is_split = isinstance(operand_type, ir.BF16Type) and result_type == operand_type and weight.type == total
    is_alike = all(each.type == operand_type for each in matrices) and not is_float8(operand_type)
    if not is_alike or (value and weight.type != operand_type and not is_split):
        operand_type = total
    weight = cast(weight, operand_type if value and not is_split else total)
    updates = [cast(each, operand_type) for each in matrices]
    updates.insert(len(sides), weight)
    loops = (along, *(each.loops[0] for each in products))
    stand_ins, sources = tuple(map(_stand_in, products)), tuple(each.source for each in products)
    found = Rescored(loops, stand_ins, (), tuple(updates), reduce.source, sources, combiner_name(reduce))
    return found if _has_matrices(found, end, operand_type) and not has_effects(found) else None


def _compares_with_memory(part: Scalar) -> bool:
    """As `score == maximum` does. A score that is computed twice need not have the same last bit."""
    sides = operands_of(part, "arith.cmpf")
    return any(reductions_in(a) and nodes_read_by(b) for a, b in zip(sides, sides[::-1], strict=True))


def _with_stand_ins(weight: Scalar, products: Sequence[Reduce], along: Loop) -> tuple[Scalar, list[Scalar]]:
    """The weight, and the two factors of each product."""
    stand_ins, sides = dict[Scalar, Scalar](), list[Scalar]()
    for product in products:
        ordered = sorted(factors(product), key=lambda side: along in side.free_loops)
        kept, streamed = (peeled(side, True) for side in ordered)
        scaled, (start,) = streamed.scaled(kept.scaled(_stand_in(product))), product.starts
        stand_ins[product] = scaled if start is zero(start.type) else applied("arith.addf", start, scaled)
        sides += kept.element, streamed.element
    return rewrite(weight, replace=lambda part: stand_ins.get(part, part)), sides


def _stand_in(product: Reduce) -> Accumulator:
    return product.accumulators[0]


def _reads(scalar: Scalar, pairs: Collection[Computed]) -> bool:
    return any(node in pairs for node in nodes_read_by(scalar))


def _written_out(term: Scalar, pairs: Collection[Computed]) -> Scalar:
    """Down to the products. A mask has an element for each score too, and so must not be stored either."""
    weight = expanded(term, lambda load: load.node in pairs)
    sides = [factors(product) for product in reductions_in(weight)]
    if not sides or not all(sides):
        return weight
    left, right = (side.free_loops for side in sides[0])
    in_products = {part for product in reductions_in(weight) for part in product.walk()}

    def is_a_mask(load: Load) -> bool:
        spans_both = load.free_loops & (left - right) and load.free_loops & (right - left)
        return is_plain(load) and load not in in_products and bool(spans_both)

    return expanded(weight, is_a_mask)


def _has_matrices(found: Rescored, end: Computed, operand_type: ir.Type) -> bool:
    """Whether each product has the result's rows on one side, and the reduced loop on the other."""
    (along, *heads), streamed = found.loops, [right.free_loops for _, right in found.factors]
    streamed += [found.value.free_loops] if found.value else []
    kept = [left.free_loops for left, _ in found.factors]
    rows = frozenset(end.loops).intersection(*kept).difference(*streamed)
    meet = all(head in a.free_loops & b.free_loops for head, (a, b) in zip(heads, found.factors, strict=True))
    if not meet or any(along in each for each in kept) or not all(along in each for each in streamed):
        return False
    widths = [loop.extent.bounds[1] for loop in (*heads, *found.columns)]
    are_narrow = max(widths) * bits_of(operand_type) <= 8 * _LONGEST_HEAD_BYTES
    are_long = (
        any(estimate(loop.extent) >= _FEWEST_ROWS for loop in rows) and estimate(along.extent) >= _FEWEST_ROWS
    )
    return are_narrow and are_long and len(found.columns) == bool(found.value)


def _replace(end: Computed, rescored: Rescored) -> None:
    """Heads that share their keys each leave a partial result, which a second kernel combines."""
    (reduce,), op = end.reductions, rescored.combiner
    groups, (start,) = [loop for loop in reduce.loops if loop is not rescored.loops[0]], reduce.starts
    if all(loop.extent == 1 for loop in groups):
        is_neutral = start is neutral(op, start.type) or (op == "arith.addf" and start is zero(start.type))
        end.replace(reduce, rescored if is_neutral else applied(op, start, rescored))
        end.label = labels.RESCORED
        return
    loops = sorted((*groups, *end.loops), key=lambda loop: loop in rescored.columns)
    own = [Loop(loop.extent) for loop in loops]
    body = rewrite(rescored, {old: new.position for old, new in zip(loops, own, strict=True)})
    parts = Computed(own, body, end.source, labels.RESCORED)
    parts.serial = end.serial - 0.25

    def part(group: Point) -> Scalar:
        at = dict(zip(groups, group, strict=True))
        return parts.load([at.get(loop, loop.position) for loop in loops])

    end.replace(reduce, combined(op, tuple(loop.extent for loop in groups), part, reduce.source, start))
    end.label = labels.COMBINE
