"""Writing attention as plain linalg ops, with a softmax in two passes. The tile stage makes it online."""

from collections.abc import Sequence
from functools import partial

from mlir import ir

from gpucodegen.compiler.frontend.attention.constants import lowest
from gpucodegen.compiler.frontend.attention.weights import averaged, weight_of
from gpucodegen.compiler.frontend.graph.attention import Attention, Rescored
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, source_of, with_contraction
from gpucodegen.compiler.frontend.graph.reductions import neutral
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Loop, Scalar, number, zero
from gpucodegen.compiler.frontend.outline.generics import GenericWriter, Stored
from gpucodegen.compiler.frontend.outline.scalar_body import located


def write_attention(attention: Attention, rows: Sequence[Loop], writer: GenericWriter) -> Stored:
    (keys, head), (product,), total = attention.loops, attention.accumulators, attention.type
    query, key, value, score = attention.updates
    varying = query.free_loops | key.free_loops | score.free_loops
    queries = [loop for loop in rows if loop in varying or loop.extent == 1]
    pairs, nothing = [*queries, keys], zero(total)

    def computed(loops: Sequence[Loop], body: Scalar) -> Scalar:
        return writer.remembered(writer.elementwise(loops, body), loops)

    reduced = partial(_reduced, writer, (keys, head))
    sources, (product_source,) = attention.softmax_sources, attention.product_sources
    with located(product_source):
        writer.stored[product] = reduced([*pairs, head], "arith.addf", _times(query, key, total), nothing)
    with located(source_of(score) or product_source):
        scores = computed(pairs, score)
    with located(sources.maximum):  # It starts finite, so that minus infinity is never taken from itself.
        maximum = writer.remembered(*reduced(pairs, "arith.maxnumf", scores, number(lowest(total), total)))
    with located(sources.power):
        weights = computed(pairs, weight_of(scores, maximum, attention))
    with located(sources.weight_sum):
        weight_sum = writer.remembered(*reduced(pairs, "arith.addf", weights, nothing))
    weighted = _times(cast(weights, value.type), value, total)
    sums = writer.remembered(*reduced([*rows, keys], "arith.addf", weighted, nothing))
    for gives, result in (("sums", sums), ("maximum", maximum), ("weight_sum", weight_sum)):
        writer.stored[attention.giving(gives)] = writer.stored[result]
    if attention.gives == "average":
        with located(sources.quotient):
            return Stored(writer.elementwise(rows, averaged(sums, maximum, weight_sum, attention)), rows)
    return writer.stored[attention]


def write_rescored(rescored: Rescored, rows: Sequence[Loop], writer: GenericWriter) -> Stored:
    """A product that an earlier result of the kernel has is not written again."""
    (along, *heads), total, op = rescored.loops, rescored.type, rescored.combiner
    pairs = [*(loop for loop in rows if loop not in rescored.columns), along]
    reduced = partial(_reduced, writer, rescored.loops)
    products = zip(rescored.accumulators, rescored.product_sources, heads, rescored.factors, strict=True)
    for product, source, head, (left, right) in products:
        if product not in writer.stored:
            with located(source):
                term = _times(left, right, total)
                writer.stored[product] = reduced([*pairs, head], "arith.addf", term, zero(total))
    weights = writer.remembered(writer.elementwise(pairs, rescored.weight), pairs)
    if rescored.value and weights.type != (narrow := rescored.value.type):
        high = cast(cast(weights, narrow), total)
        weights = applied("arith.addf", high, cast(cast(applied("arith.subf", weights, high), narrow), total))
    term = _times(weights, rescored.value, total) if rescored.value else weights
    return reduced([*rows, along], op, term, zero(total) if op == "arith.addf" else neutral(op, total))


def _times(left: Scalar, right: Scalar, total: ir.Type) -> Scalar:
    return with_contraction(applied("arith.mulf", cast(left, total), cast(right, total)))


def _reduced(
    writer: GenericWriter, uncut: Sequence[Loop], loops: Sequence[Loop], op: str, term: Scalar, start: Scalar
) -> Stored:
    *kept, _ = loops
    running, starts = Accumulator(object(), start.type), [writer.elementwise(kept, start)]
    (result,) = writer.generic(loops, [applied(op, running, term)], starts, [running], kept, uncut)
    return Stored(result, kept)
