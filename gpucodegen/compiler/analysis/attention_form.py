"""The form in which import writes attention, and the part of it that an online softmax takes for granted.

products = sum of query * key, from 0            total  = sum of weights, from 0
scores   = anything, of products                 sums   = sum of weights * value, from 0
greatest = maxnumf of scores, from a constant    result = anything, of sums and total
weights  = exp2((scores - greatest) * constant)
"""

import math
from collections.abc import Iterator

from mlir import ir

from gpucodegen.compiler.analysis.attention import AttentionOps, Part, factors_of
from gpucodegen.compiler.analysis.bodies import combination, inputs_behind
from gpucodegen.compiler.analysis.contraction import unwidened_factors
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer

_OPS = 8


def require_attention_form(dispatch: Dispatch) -> None:
    """Each op reads the others' results along the same axes that they were computed along."""
    generics = [op for op in dispatch.ops if name_of(op.op) == "linalg.generic"]
    require(len(generics) == _OPS, dispatch.function, f"must have the {_OPS} linalg.generic ops of attention")
    result = generics[-2]
    require(result.inputs and result.rank == dispatch.root.rank, result.op, "must read the sums, row for row")
    attention = AttentionOps(dispatch)
    reducing = (attention.products, attention.greatest, attention.total, attention.sums)
    axes_of = {
        part.op.op.results[0]: part.axes[: len(part.axes) - (part in reducing)] for part in attention.parts
    }
    for part in (*attention.parts, Part(attention.root, attention.result.axes)):
        op, is_root = part.op, part.op is attention.root
        fits = op.rank == len(part.axes) and len(op.reduced) == (part in reducing)
        require(
            fits and (is_root or len(op.outputs) == 1),
            op.op,
            "must keep the loops and the results that import gave it",
        )
        require(
            not op.reduced or producer(op.outputs[0].value, "linalg.fill"),
            op.op,
            "must start from a linalg.fill",
        )
        for each in (each for each in op.inputs if producer(each.value, "linalg.generic", "linalg.fill")):
            is_along = axes_of.get(each.value) == tuple(part.axes[loop] for loop in each.loops)
            require(is_along, op.op, "must read the other ops of attention along the axes that they have")
            require(not is_root or each.value == result.op.result, op.op, "may read only attention's result")


def softmax_misfits(attention: AttentionOps) -> Iterator[tuple[ir.OpView, str]]:
    """Each op that keeps the keys from being taken a step at a time, and what it must do."""
    for part in attention.parts:
        if ops_in(part.op.op, "memref.store"):
            yield part.op.op, "must have no assertion"
    for part in (attention.products, attention.total, attention.sums):
        if _term(part, "arith.addf") is None or _start(part) != 0:
            yield part.op.op, "must be a sum that starts from zero"
    greatest = attention.greatest
    if not _is_element(_term(greatest, "arith.maxnumf"), greatest, attention.scores):
        yield greatest.op.op, "must be the arith.maxnumf of the scores"
    if not math.isfinite(_start(greatest)):
        yield greatest.op.op, "must start from a finite constant"
    if not _is_exponential(attention):
        yield attention.weights.op.op, "must be math.exp2 of (score - greatest score) * a positive constant"
    if not _is_element(_term(attention.total, "arith.addf"), attention.total, attention.weights):
        yield attention.total.op.op, "must add up the weights"
    if not _is_weighted(attention):
        yield attention.sums.op.op, "must add up weight * value, with the weight rounded to the nearest"
    elif not attention.has_both_products() or not _has_operands_alike(attention):
        yield attention.products.op.op, "must add up query * key, both in the type of the values"
    if not _parts_behind(attention.result.op.yielded[0], attention.result, attention) <= {
        attention.total,
        attention.sums,
    }:
        yield attention.result.op.op, "must read no other part of attention than the sums and the total"


def _term(part: Part, combiner: str) -> ir.Value | None:
    found = combination(part.op)
    return found[1] if found and found[0].op == combiner else None


def _start(part: Part) -> float:
    return _number(part.op.outputs[0].value.owner.inputs[0])


def _number(value: ir.Value) -> float:
    op = producer(value, "arith.constant")
    return float(op.value.value) if op else math.nan


def _is_element(value: ir.Value | None, reader: Part, source: Part) -> bool:
    pairs = zip(reader.op.body.arguments, reader.op.inputs, strict=False)
    return value is not None and any(
        value == element and each.value == source.op.op.result for element, each in pairs
    )


def _parts_behind(value: ir.Value, reader: Part, attention: AttentionOps) -> set[Part]:
    read = [reader.op.inputs[number].value for number in inputs_behind(reader.op, [value])]
    return {part for part in attention.parts if part.op.op.result in read}


def _is_exponential(attention: AttentionOps) -> bool:
    weights = attention.weights
    if (power := producer(weights.op.yielded[0], "math.exp2")) is None:
        return False
    scaling = producer(power.operand, "arith.mulf")  # A factor of 1 is folded away.
    gap = producer(scaling.lhs if scaling else power.operand, "arith.subf")
    return (
        gap is not None
        and (scaling is None or 0 < _number(scaling.rhs) < math.inf)
        and _is_element(gap.lhs, weights, attention.scores)
        and _is_element(gap.rhs, weights, attention.greatest)
    )


def _is_weighted(attention: AttentionOps) -> bool:
    sums = attention.sums
    if not (factors := factors_of(sums)):
        return False
    weight, value = unwidened_factors(factors)
    if (rounding := producer(weight, "arith.truncf")) and "roundingmode" not in rounding.attributes:
        weight = rounding.operands[0]
    return _is_element(weight, sums, attention.weights) and not _parts_behind(value, sums, attention)


def _has_operands_alike(attention: AttentionOps) -> bool:
    type_ = unwidened_factors(factors_of(attention.sums))[1].type
    return all(
        each.type == type_
        or ((widening := producer(each, "arith.extf")) and widening.operands[0].type == type_)
        for each in factors_of(attention.products)
    )
