"""Finding attention among the tensors: a contraction, a softmax of it, and a contraction with that."""

import math
from collections.abc import Collection, Sequence

from mlir import ir

from gpucodegen.compiler.frontend.attention.bounds import element_limit, is_out_of_bounds
from gpucodegen.compiler.frontend.attention.lengths import with_lengths_as_positions
from gpucodegen.compiler.frontend.attention.masks import (
    ended_at_length,
    without_finite_masks,
    without_infinite_masks,
)
from gpucodegen.compiler.frontend.attention.operands import expanded, has_effects, is_plain, peeled
from gpucodegen.compiler.frontend.attention.scores import hidden_score, with_scale_fused
from gpucodegen.compiler.frontend.attention.softmax import Softmax, softmax_along
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, operands_of, truth, unwidened
from gpucodegen.compiler.frontend.graph.nodes import (
    Computed,
    Users,
    needed_for,
    nodes_read_by,
    reductions_in,
    users_among,
)
from gpucodegen.compiler.frontend.graph.reductions import factors, is_contraction, own_loops
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Guarded,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    number,
    rewrite,
    trip_count,
    zero,
)
from gpucodegen.compiler.ir.types import bits_of, is_float, is_float8, is_half
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.formats.options import Options

_MOST_STEPS = 40  # Between the two contractions.
_MOST_DECODED, _KEYS_FOR_A_QUERY = 128, 4  # Decoding has so many queries at most, and so many keys for each.


def fuse_attention(results: Sequence[Node], options: Options) -> None:
    nodes = needed_for(results)
    users = users_among(nodes)
    for scores in filter(is_float_product, nodes):
        if found := _between_products(scores, users, results):
            between, last = found
            if attention := attention_in(last, between, narrowed_type(last, users, results), options):
                adopt(last, attention, between)


def is_float_product(node: Computed) -> bool:
    return any(own_loops(node)) and is_float(node.type) and len(node.reductions[0].loops) == 1


def _between_products(
    first: Computed, users: Users, results: Collection[Node]
) -> tuple[list[Computed], Computed] | None:
    """All that follows from `first` up to the next contraction, if nothing else needs any of it."""
    between, ends = [first], set[Computed]()
    for node in between:
        if node in results or node.must_be_stored or len(between) > _MOST_STEPS:
            return None
        ends.update(user for user in users[node] if is_contraction(user) or _weighs_values(user, between))
        between += [user for user in users[node] if user not in between and user not in ends]
    return (between, ends.pop()) if len(ends) == 1 and all(map(is_float_product, ends)) else None


def _weighs_values(node: Computed, between: Collection[Node]) -> bool:
    """Whether it is the product of one row of weights with a matrix from elsewhere."""
    if not any(own := own_loops(node)):
        return False
    matrix = factors(node.reductions[0])[bool(own[1])]
    return not any(each in between for each in nodes_read_by(matrix))


def narrowed_type(node: Computed, users: Users, results: Collection[Node]) -> ir.Type:
    """The type that all its readers round it to."""
    types = {user.type if operands_of(user.body, "arith.truncf") else node.type for user in users[node]}
    return types.pop() if len(types) == 1 and node not in results else node.type


def attention_in(
    node: Computed, between: Collection[Computed], result_type: ir.Type, options: Options
) -> Attention | None:
    """Of a product, if what lies `between` it and an earlier one is a softmax."""
    (average,) = node.reductions
    (keys, *others), sides = average.loops, factors(average)
    for weight, value in () if others else (sides, sides[::-1]):
        weight = expanded(weight, lambda load: load.node in between)
        softmax = softmax_along(keys, weight)
        types = unwidened(weight).type, result_type
        if softmax and (fused := _attention(node, softmax, value, types, options)):
            return fused
    return None


def adopt(node: Computed, attention: Attention, between: Collection[Computed]) -> None:
    (average,), narrow = node.reductions, attention.updates[2].type
    weights = (side for side in factors(average) if any(each in between for each in nodes_read_by(side)))
    if is_half(narrow) and unwidened(expanded(next(weights), lambda x: x.node in between)).type != narrow:
        node.roundings = {"weights_type": str(narrow)}
    node.replace(average, _started(average, attention))
    node.label = labels.ATTENTION


def _attention(
    node: Computed, softmax: Softmax, value: Scalar, rounded_to: Sequence[ir.Type], options: Options
) -> Attention | None:
    """The source has the weights, and the result, `rounded_to` these types."""
    (average,) = node.reductions
    (keys,), total = average.loops, average.type
    match reductions_in(softmax.score):
        case [dot] if (sides := factors(dot)) and dot.type == total and bits_of(total) >= 32:
            (head,) = dot.loops
        case _:
            return None
    if any(isinstance(part, Guarded) and dot in part.walk() for part in softmax.score.walk()):
        return None  # Padded or joined scores: not every key is there to be read.
    queries, others = (peeled(side, True) for side in sorted(sides, key=lambda side: keys in side.free_loops))
    query, key, value = operands = queries.element, others.element, peeled(value, False).element
    rows = query.free_loops - key.free_loops - value.free_loops
    columns = value.free_loops - softmax.score.free_loops
    meet = head in query.free_loops & key.free_loops and keys in key.free_loops & value.free_loops
    is_decoding = options.flash_decoding and _has_few_queries(rows, keys, total)
    if not ((rows or is_decoding) and columns and meet) or keys in query.free_loops:
        return None

    product = Accumulator(object(), total)
    scaled = _started(dot, others.scaled(queries.scaled(product)))
    whole = rewrite(softmax.score, replace=lambda part: scaled if part is dot else part)

    def is_a_mask(load: Load) -> bool:
        """It has an element for each score, and so must not be stored either."""
        return is_plain(load) and keys in load.free_loops and (is_decoding or bool(rows & load.free_loops))

    whole, varying = expanded(whole, is_a_mask), {keys, *rows, *columns}
    if is_decoding:  # A launch would cost more than working out a page's number or a length again.
        whole, query, key, value = (expanded(each, _is_plain_integer) for each in (whole, *operands))
        operands = query, key, value
        whole = with_lengths_as_positions(whole, keys, varying)
        whole = ended_at_length(whole, keys, varying) if options.end_at_lengths else whole
    sinks = (cast(softmax.sink, total),) if softmax.sink else ()
    if (
        any(map(has_effects, (whole, *sinks, *operands)))
        or is_float8(query.type)
        or any(map(reductions_in, sinks))
    ):
        return None
    score = (
        None if is_decoding else without_finite_masks(whole, keys, varying)
    )  # Its test reads the keys again.
    if score and (limit := element_limit(score, keys, head)):
        hidden = hidden_score(whole, score, is_out_of_bounds(node, operands, limit, total), total)
    else:
        score, hidden = without_infinite_masks(whole, varying), number(-math.inf, total)
    if score.visible == 0:
        return None
    kept = cast(with_scale_fused(score.value, product), total)
    if score.visible != 1:
        kept = applied("arith.select", truth(score.visible), kept, hidden, source=score.mask_source)

    is_narrow = query.type in rounded_to and all(x.type == query.type or is_float8(x.type) for x in operands)
    operand_type = query.type if is_narrow else total
    updates = (*(cast(each, operand_type) for each in operands), kept)
    scale = next((each.source for each in score.scalings), None)
    sources = average.source, (dot.source,), softmax.sources
    facts = (score.sharpness, scale, softmax.zeroes_masked_rows, is_decoding, "average", ())
    return Attention((keys, head), (product,), sinks, updates, *(sources + facts))


def _has_few_queries(rows: Collection[Loop], keys: Loop, total: ir.Type) -> bool:
    """A single query is padded to a tile's rows, which in f64 would cost more than fusing gains."""
    if not rows:
        return bits_of(total) == 32
    return (trip_count(rows).constant or math.inf) <= min(
        _MOST_DECODED, estimate(keys.extent) / _KEYS_FOR_A_QUERY
    )


def _is_plain_integer(load: Load) -> bool:
    return is_plain(load) and not is_float(load.type)


def _started(original: Reduce, total: Scalar) -> Scalar:
    (start,) = original.starts
    return total if start is zero(start.type) else applied("arith.addf", start, total)
