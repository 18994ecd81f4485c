"""StableHLO's ops that only move elements. Its own lowering leaves them where sizes are dynamic."""

from mlir import ir
from mlir.dialects import arith, cf, tensor

from gpucodegen.foreign.indexing import (
    Values,
    as_index,
    as_result,
    entries,
    generated,
    index,
    padded,
    sizes_of,
    without_sign,
)
from gpucodegen.foreign.ops import unwrapped


def broadcast(op: ir.Operation) -> Values:
    """A dynamic size may turn out to be 1, and is then stretched."""
    source, sizes = without_sign(op.operands[0]), entries(op.operands[1])
    old = dict(zip(op.attributes["broadcast_dimensions"], sizes_of(source), strict=True))
    for dim, size in old.items():
        fits = (arith.cmpi(arith.CmpIPredicate.eq, size, allowed) for allowed in (sizes[dim], index(1)))
        cf.assert_(arith.ori(*fits), "a broadcast can stretch only a size of 1")

    def element(point: Values) -> ir.Value:
        inner = [arith.minsi(point[dim], arith.subi(size, index(1))) for dim, size in old.items()]
        return tensor.extract(source, inner)

    return [as_result(generated(sizes, source.type.element_type, element), op.result)]


def reverse(op: ir.Operation) -> Values:
    source = without_sign(op.operands[0])
    sizes = sizes_of(source)

    def element(point: Values) -> ir.Value:
        inner = list(point)
        for dim in op.attributes["dimensions"]:
            inner[dim] = arith.subi(arith.subi(sizes[dim], index(1)), point[dim])
        return tensor.extract(source, inner)

    return [as_result(generated(sizes, source.type.element_type, element), op.result)]


def pad(op: ir.Operation) -> Values:
    source, filler = map(without_sign, op.operands[:2])
    low, high, gaps = map(entries, op.operands[2:])
    steps = [arith.addi(gap, index(1)) for gap in gaps]
    return [as_result(padded(source, unwrapped(filler), low, high, steps), op.result)]


def update_slice(op: ir.Operation) -> Values:
    whole, update = map(without_sign, op.operands[:2])
    sizes, rank, gap = sizes_of(update), whole.type.rank, ir.ShapedType.get_dynamic_size()
    starts = [
        _clamped(unwrapped(without_sign(start)), start.type, arith.subi(limit, size))
        for start, limit, size in zip(op.operands[2:], sizes_of(whole), sizes, strict=True)
    ]
    dynamic = [size for dim, size in enumerate(sizes) if update.type.is_dynamic_dim(dim)]
    new = tensor.insert_slice(update, whole, starts, dynamic, [], [gap] * rank, update.type.shape, [1] * rank)
    return [as_result(new, op.result)]


def gather(op: ir.Operation) -> Values:
    def dims(name: str) -> list[int]:
        return list(op.attributes[name])

    source, indices = map(without_sign, op.operands[:2])
    window, limits, (along,) = entries(op.operands[2]), sizes_of(source), dims("index_vector_dim")
    dropped = dims("collapsed_slice_dims") + dims("operand_batching_dims")
    # For a dimension of the result, that of the source or of the indices which it runs along.
    spanned = [dim for dim in range(source.type.rank) if dim not in dropped]
    offsets = dict(zip(dims("offset_dims"), spanned, strict=True))
    listed = [dim for dim in range(indices.type.rank) if dim != along]
    batches = dict(
        zip((dim for dim in range(op.result.type.rank) if dim not in offsets), listed, strict=True)
    )

    def element(point: Values) -> ir.Value:
        which, inner = {batches[dim]: point[dim] for dim in batches}, [index(0)] * source.type.rank
        for column, dim in enumerate(dims("start_index_map")):
            start = tensor.extract(indices, [which.get(n, index(column)) for n in range(indices.type.rank)])
            inner[dim] = _clamped(start, op.operands[1].type, arith.subi(limits[dim], window[dim]))
        for dim, theirs in zip(
            dims("operand_batching_dims"), dims("start_indices_batching_dims"), strict=True
        ):
            inner[dim] = which[theirs]
        for ours, dim in offsets.items():
            inner[dim] = arith.addi(inner[dim], point[ours])
        return tensor.extract(source, inner)

    sizes = [
        window[offsets[dim]] if dim in offsets else sizes_of(indices)[batches[dim]]
        for dim in range(op.result.type.rank)
    ]
    return [as_result(generated(sizes, source.type.element_type, element), op.result)]


def _clamped(start: ir.Value, declared: ir.Type, last: ir.Value) -> ir.Value:
    """A window that would stick out is moved inside."""
    if isinstance(declared.element_type, ir.IntegerType) and declared.element_type.is_unsigned:
        return arith.minui(arith.index_castui(last.type, start), last)
    return arith.minsi(arith.maxsi(as_index(start), index(0)), last)
