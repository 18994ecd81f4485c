"""Writing attention as plain linalg ops, with a softmax in two passes. The tile stage makes it online."""

import math
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.frontend.attention.constants import lowest
from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, compared, truth, with_contraction
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Loop, Scalar, number, zero
from gpucodegen.compiler.frontend.outline.generics import GenericWriter, Stored
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ZERO


def write_attention(attention: Attention, rows: Sequence[Loop], writer: GenericWriter) -> ir.Value:
    (keys, head), (product,), total = attention.loops, attention.accumulators, attention.type
    query, key, value, score = attention.updates
    varying = query.free_loops | key.free_loops | score.free_loops
    queries = [loop for loop in rows if loop in varying]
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
    to_exponent = number(attention.sharpness / math.log(2), total)
    exponent = applied("arith.mulf", applied("arith.subf", scores, maximum), to_exponent)
    weights = computed(pairs, applied("math.exp2", exponent))
    weight_sum = writer.remembered(*reduced(pairs, "arith.addf", weights, nothing))
    weighted = with_contraction(
        applied("arith.mulf", cast(cast(weights, value.type), total), cast(value, total))
    )
    sums = writer.remembered(*reduced([*rows, keys], "arith.addf", weighted, nothing))
    share = applied("arith.divf", number(1, total), weight_sum)
    if attention.zeroes_masked_rows:
        is_masked = compared(arith.CmpFPredicate.OEQ, weight_sum, nothing)
        share = applied("arith.select", is_masked, nothing, share)
    elif (has_keys := less(ZERO, keys.extent)) != 1:
        share = applied("arith.select", truth(has_keys), share, nothing)
    return writer.elementwise(rows, applied("arith.mulf", sums, share))
