"""The formulas that attention's own dispatch shares with the one that joins its parts."""

import math

from mlir.dialects import arith

from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, compared, truth
from gpucodegen.compiler.frontend.graph.scalars import Scalar, number, zero
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ZERO


def weight_of(score: Scalar, maximum: Scalar, attention: Attention) -> Scalar:
    to_exponent = number(attention.sharpness / math.log(2), attention.type)
    sources = attention.softmax_sources
    difference = applied("arith.subf", score, maximum, source=sources.difference)
    exponent = applied("arith.mulf", difference, to_exponent, source=attention.sharpness_source)
    return applied("math.exp2", exponent, source=sources.power)


def averaged(sums: Scalar, maximum: Scalar, weight_sum: Scalar, attention: Attention) -> Scalar:
    if attention.starts:
        return applied("arith.mulf", sums, _share_beside_sink(maximum, weight_sum, attention))
    nothing = zero(attention.type)
    share = applied("arith.divf", number(1, attention.type), weight_sum)
    if attention.zeroes_masked_rows:
        is_masked = compared(arith.CmpFPredicate.OEQ, weight_sum, nothing)
        share = applied("arith.select", is_masked, nothing, share)
    elif (has_keys := less(ZERO, attention.loops[0].extent)) != 1:
        share = applied("arith.select", truth(has_keys), share, nothing)
    return applied("arith.mulf", sums, share)


def _share_beside_sink(maximum: Scalar, weight_sum: Scalar, attention: Attention) -> Scalar:
    (sink,), sharp = (
        attention.starts,
        applied("arith.mulf", maximum, number(attention.sharpness, attention.type)),
    )
    greatest = applied("arith.maximumf", sharp, sink)
    of_keys, of_sink = (applied("math.exp", applied("arith.subf", each, greatest)) for each in (sharp, sink))
    return applied(
        "arith.divf", of_keys, applied("arith.addf", applied("arith.mulf", weight_sum, of_keys), of_sink)
    )
