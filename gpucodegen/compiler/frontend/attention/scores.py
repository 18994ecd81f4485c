"""Putting a score together again, in the form in which attention computes it."""

import math

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.frontend.attention.constants import lowest
from gpucodegen.compiler.frontend.attention.masks import Score
from gpucodegen.compiler.frontend.graph.formulas import (
    applied,
    cast,
    compared,
    operands_of,
    truth,
    with_contraction,
)
from gpucodegen.compiler.frontend.graph.scalars import Scalar, number, rewrite
from gpucodegen.compiler.ir.types import is_half
from gpucodegen.compiler.symbolic.conditions import negated
from gpucodegen.compiler.symbolic.index import ONE, ZERO


def hidden_score(whole: Scalar, score: Score, is_needed: Scalar, total: ir.Type) -> Scalar:
    """Of a key under a finite mask, before `sharpness`. Taking that out must not make it infinite."""
    known = {truth(score.visible): truth(ZERO), truth(negated(score.visible)): truth(ONE)}
    written = cast(rewrite(whole, replace=lambda part: known.get(part, part)), total)
    nothing = number(-math.inf, total)
    if score.sharpness != 1:
        unscaled = applied("arith.mulf", written, number(1 / score.sharpness, total))
        finite = applied("arith.maximumf", unscaled, number(lowest(total), total))
        written = applied(
            "arith.select", compared(arith.CmpFPredicate.OEQ, written, nothing), nothing, finite
        )
    return applied("arith.select", is_needed, written, nothing)


def with_scale_fused(score: Scalar, product: Scalar) -> Scalar:
    """scale * (q . k) + bias is still a sum of products, and so may end in an FMA."""

    def fused(part: Scalar) -> Scalar:
        if (
            operands_of(part, "arith.addf", "arith.mulf")
            and not is_half(part.type)
            and product in part.walk()
        ):
            return with_contraction(part)
        return part

    return rewrite(score, replace=fused)
