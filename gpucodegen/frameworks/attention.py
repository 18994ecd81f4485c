"""torch-mlir's attention op, spelt out as its exporter otherwise does. Import fuses it again."""

import math
from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith
from mlir.dialects import math as functions
from mlir.passmanager import PassManager

from gpucodegen.frameworks.builders.indices import size_of
from gpucodegen.frameworks.builders.ops import constant, make, named, resized
from gpucodegen.frameworks.builders.rewriting import lower_each
from gpucodegen.frameworks.builders.tensors import filled, generic


def lower_attention(module: ir.Module) -> None:
    lower_each(named(module.operation, "tm_tensor.attention"), {"tm_tensor.attention": _attention})
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)


def _attention(op: ir.Operation) -> Sequence[ir.Value]:
    """Half types are scored in f32. A row that is all masked gives zeros, as in PyTorch."""
    queries, keys, values, *masks, _ = op.operands
    narrow, truth = queries.type.element_type, ir.IntegerType.get_signless(1)
    wide = narrow if narrow.width >= 32 else ir.F32Type.get()
    zero, lowest = (arith.constant(wide, number) for number in (0.0, -math.inf))
    einsum = _Einsum({"qd": queries, "kv": values})

    def product(a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
        return arith.addf(total, arith.mulf(resized(a, wide), resized(b, wide)))

    def masked(score: ir.Value, mask: ir.Value, _: ir.Value) -> ir.Value:
        return (
            arith.select(mask, score, lowest)
            if mask.type == truth
            else arith.addf(score, resized(mask, wide))
        )

    def is_hidden(score: ir.Value, so_far: ir.Value) -> ir.Value:
        return arith.andi(so_far, arith.cmpf(arith.CmpFPredicate.OEQ, score, lowest))

    def weight(power: ir.Value, total: ir.Value, is_empty: ir.Value, _: ir.Value) -> ir.Value:
        return arith.select(is_empty, zero, arith.divf(power, total))

    if "scale" in op.attributes:
        scale = arith.constant(wide, op.attributes["scale"].value)
    else:
        depth = arith.index_cast(ir.IntegerType.get_signless(64), einsum.sizes["d"].value)
        scale = functions.rsqrt(arith.sitofp(wide, depth))
    scores = einsum("qd,kd->qk", [queries, keys], zero, product)
    scores = einsum("qk->qk", [scores], zero, lambda score, _: arith.mulf(score, scale))
    for mask in masks:
        scores = einsum("qk,qk->qk", [scores, mask], zero, masked)
    greatest = einsum("qk->q", [scores], lowest, arith.maximumf)
    powers = einsum("qk,q->qk", [scores, greatest], zero, lambda a, b, _: functions.exp(arith.subf(a, b)))
    totals = einsum("qk->q", [powers], zero, arith.addf)
    hidden = einsum("qk->q", [scores], constant(1, truth), is_hidden)
    weights = einsum("qk,q,q->qk", [powers, totals, hidden], zero, weight)
    result = resized(einsum("qk,kv->qv", [resized(weights, narrow), values], zero, product), narrow)
    return [make("tensor.cast", [result], op.result.type)]


class _Einsum:
    """Subscripts leave out the batch dimensions, which come first. The models give each letter its size."""

    def __init__(self, models: dict[str, ir.Value]) -> None:
        self._batch = "ABCDEFGH"[: next(iter(models.values())).type.rank - 2]
        self.sizes = {
            letter: size_of(model, dim)
            for letters, model in models.items()
            for dim, letter in enumerate(self._batch + letters)
        }

    def __call__(
        self, subscripts: str, inputs: Sequence[ir.Value], start: ir.Value, body: Callable[..., ir.Value]
    ) -> ir.Value:
        *layouts, kept = (self._batch + letters for letters in subscripts.replace("->", ",").split(","))
        loops = list(dict.fromkeys("".join([kept, *layouts])))
        maps = ([ir.AffineDimExpr.get(loops.index(letter)) for letter in layout] for layout in layouts)
        accesses, output = (
            list(zip(inputs, maps, strict=True)),
            filled([self.sizes[each] for each in kept], start),
        )
        return generic(accesses, [output], lambda *elements: [body(*elements)], len(loops) - len(kept))[0]
