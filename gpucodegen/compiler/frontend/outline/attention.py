"""Writing attention as plain linalg ops, with a softmax in two passes. The tile stage makes it online."""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.attention.constants import lowest
from gpucodegen.compiler.frontend.attention.weights import averaged, weight_of
from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, with_contraction
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Loop, Scalar, number, zero
from gpucodegen.compiler.frontend.outline.generics import GenericWriter, Stored


def write_attention(attention: Attention, rows: Sequence[Loop], writer: GenericWriter) -> Stored:
    (keys, head), (product,), total = attention.loops, attention.accumulators, attention.type
    query, key, value, score = attention.updates
    varying = query.free_loops | key.free_loops | score.free_loops
    queries = [loop for loop in rows if loop in varying or loop.extent == 1]
    pairs, nothing = [*queries, keys], zero(total)

    def computed(loops: Sequence[Loop], body: Scalar) -> Scalar:
        return writer.remembered(writer.elementwise(loops, body), loops)

    def reduced(loops: Sequence[Loop], op: str, term: Scalar, start: Scalar) -> Stored:
        *kept, _ = loops
        running = Accumulator(object(), total)
        starts = [writer.elementwise(kept, start)]
        (result,) = writer.generic(loops, [applied(op, running, term)], starts, [running], kept, (keys, head))
        return Stored(result, kept)

    dot = with_contraction(applied("arith.mulf", cast(query, total), cast(key, total)))
    writer.stored[product] = reduced([*pairs, head], "arith.addf", dot, nothing)
    scores = computed(pairs, score)
    # It starts finite, so that minus infinity is never taken from itself.
    maximum = writer.remembered(*reduced(pairs, "arith.maxnumf", scores, number(lowest(total), total)))
    weights = computed(pairs, weight_of(scores, maximum, attention))
    weight_sum = writer.remembered(*reduced(pairs, "arith.addf", weights, nothing))
    weighted = with_contraction(
        applied("arith.mulf", cast(cast(weights, value.type), total), cast(value, total))
    )
    sums = writer.remembered(*reduced([*rows, keys], "arith.addf", weighted, nothing))
    if attention.gives == "average":
        return Stored(writer.elementwise(rows, averaged(sums, maximum, weight_sum, attention)), rows)
    for gives, result in (("sums", sums), ("maximum", maximum), ("weight_sum", weight_sum)):
        writer.stored[attention.giving(gives)] = writer.stored[result]
    return writer.stored[attention]
