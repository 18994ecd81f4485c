"""The ops that only move elements, or count them."""

import math

from mlir import ir
from mlir.dialects import arith, cf, tensor

from gpucodegen.frameworks.builders.casts import converted
from gpucodegen.frameworks.builders.indices import (
    Index,
    Indices,
    as_index,
    element_at,
    entries,
    indices,
    size_of,
    sizes_of,
    span,
)
from gpucodegen.frameworks.builders.ops import (
    Values,
    integer,
    is_unsigned,
    signless,
    unwrapped,
    without_sign,
    wrapped,
)
from gpucodegen.frameworks.builders.tensors import (
    collapsed,
    expanded,
    generated,
    inserted,
    loops,
    padded,
    rearranged,
    sliced,
    tensor_type,
)


def listed(op: ir.Operation, name: str, default: list[int] | None = None) -> list[int]:
    """An attribute that is a list of numbers, or a table of them row by row."""
    return list(op.attributes[name]) if name in op.attributes else default or []


def size(op: ir.Operation) -> Values:
    found = size_of(op.operands[0], op.attributes["dimension"].value)
    return [wrapped(arith.index_cast(op.result.type.element_type, found.value))]


def iota(op: ir.Operation) -> Values:
    sizes = entries(op.operands[0]) if len(op.operands) else indices(op.result.type.shape)
    dim, type_ = op.attributes["iota_dimension"].value, op.result.type.element_type
    is_short = (sizes[dim].static or math.inf) < 2**31
    word = signless(type_) if isinstance(type_, ir.IntegerType) else integer(32 if is_short else 64)

    def element(point: Indices) -> ir.Value:
        return converted(arith.index_cast(word, point[dim].value), word, signless(type_))

    return [generated(sizes, signless(type_), element)]


def broadcast_in_dim(op: ir.Operation) -> Values:
    """A dynamic size may turn out to be 1, and is then stretched."""
    source, dims = without_sign(op.operands[0]), listed(op, "broadcast_dimensions")
    sizes = entries(op.operands[1]) if len(op.operands) > 1 else indices(op.result.type.shape)
    old = sizes_of(source)
    stretched, kept = (listed(op, f"known_{which}_dimensions") for which in ("expanding", "nonexpanding"))
    if all(size.static is not None or dim in stretched + kept for dim, size in enumerate(old)):
        where = [
            ir.AffineConstantExpr.get(0)
            if old[n].static == 1 or n in stretched
            else ir.AffineDimExpr.get(dim)
            for n, dim in enumerate(dims)
        ]
        return [rearranged((source, where), sizes)]
    for dim, size in zip(dims, old, strict=True):
        fits = arith.ori(size.compare("eq", sizes[dim]), size.compare("eq", 1))
        cf.assert_(fits, "a broadcast can stretch only a size of 1")

    def element(point: Indices) -> ir.Value:
        return element_at(source, [point[dim].at_most(size - 1) for dim, size in zip(dims, old, strict=True)])

    return [generated(sizes, source.type.element_type, element)]


def transpose(op: ir.Operation) -> Values:
    source, order = without_sign(op.operands[0]), listed(op, "permutation")
    where = [ir.AffineDimExpr.get(order.index(dim)) for dim in range(len(order))]
    return [rearranged((source, where), [size_of(source, dim) for dim in order])]


def reverse(op: ir.Operation) -> Values:
    return [flipped(without_sign(op.operands[0]), listed(op, "dimensions"))]


def flipped(source: ir.Value, dims: list[int]) -> ir.Value:
    sizes = sizes_of(source)
    if not dims:
        return source
    if all(sizes[dim].static for dim in dims):
        where = enumerate(loops(len(sizes)))
        backwards = [loop * -1 + (source.type.shape[dim] - 1) if dim in dims else loop for dim, loop in where]
        return rearranged((source, backwards), sizes)

    def element(point: Indices) -> ir.Value:
        return element_at(
            source, [sizes[dim] - 1 - at if dim in dims else at for dim, at in enumerate(point)]
        )

    return generated(sizes, source.type.element_type, element)


def reshape(op: ir.Operation) -> Values:
    """Through one dimension. The canonicaliser takes the shorter way where there is one."""
    source, sizes = without_sign(op.operands[0]), indices(op.result.type.shape)
    old, count = sizes_of(source), [Index(math.prod(op.result.type.shape))]
    if len(old) > 1:
        source = collapsed(source, [math.prod(old, start=Index(1))], [range(len(old))])
    flat = (
        tensor.cast(tensor_type(count, source.type.element_type), source)
        if old
        else expanded(source, count, [])
    )
    if len(sizes) > 1:
        return [expanded(flat, sizes, [range(len(sizes))])]
    return [flat if sizes else collapsed(flat, [], [])]


def dynamic_reshape(op: ir.Operation) -> Values:
    return [tensor.reshape(signless(op.result.type), *map(without_sign, op.operands))]


def concatenate(op: ir.Operation) -> Values:
    parts = list(map(without_sign, op.operands))
    return [tensor.concat(signless(op.result.type), op.attributes["dimension"].value, parts)]


def pad(op: ir.Operation) -> Values:
    source, filler, *lists = op.operands
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    low, high, gaps = map(entries, lists) if lists else (indices(listed(op, name)) for name in names)
    return [padded(without_sign(source), unwrapped(filler), low, high, [gap + 1 for gap in gaps])]


def slice_(op: ir.Operation) -> Values:
    starts, strides = (indices(listed(op, name)) for name in ("start_indices", "strides"))
    return [sliced(without_sign(op.operands[0]), starts, indices(op.result.type.shape), strides)]


def real_dynamic_slice(op: ir.Operation) -> Values:
    source, (starts, ends, strides) = without_sign(op.operands[0]), map(entries, op.operands[1:])
    sizes = [
        (ends[dim] - starts[dim] + strides[dim] - 1) // strides[dim] if declared < 0 else Index(declared)
        for dim, declared in enumerate(op.result.type.shape)
    ]
    lasts = (limit - span(*pair) for limit, *pair in zip(sizes_of(source), sizes, strides, strict=True))
    starts = [start.at_least(0).at_most(last) for start, last in zip(starts, lasts, strict=True)]
    return [sliced(source, starts, sizes, strides)]


def dynamic_slice(op: ir.Operation) -> Values:
    source, sizes = without_sign(op.operands[0]), indices(listed(op, "slice_sizes"))
    return [sliced(source, _starts(op.operands[1:], source, sizes), sizes, indices([1] * len(sizes)))]


def dynamic_update_slice(op: ir.Operation) -> Values:
    whole, update = map(without_sign, op.operands[:2])
    starts = _starts(op.operands[2:], whole, sizes_of(update))
    return [inserted(update, whole, starts, indices([1] * len(starts)))]


def _starts(given: Values, whole: ir.Value, sizes: Indices) -> Indices:
    return [
        _clamped(unwrapped(start), start.type, limit - size)
        for start, limit, size in zip(given, sizes_of(whole), sizes, strict=True)
    ]


def _clamped(start: ir.Value, declared: ir.Type, last: Index) -> Index:
    """A window that would stick out is moved inside."""
    if is_unsigned(declared.element_type):
        return Index(arith.minui(as_index(start, is_unsigned=True).value, last.value))
    return as_index(start).at_least(0).at_most(last)


def gather(op: ir.Operation) -> Values:
    source, table = map(without_sign, op.operands[:2])
    window = entries(op.operands[2]) if len(op.operands) > 2 else indices(listed(op, "slice_sizes"))
    limits, (along,) = sizes_of(source), listed(op, "index_vector_dim")
    dropped = listed(op, "collapsed_slice_dims") + listed(op, "operand_batching_dims")
    # For a dimension of the result, that of the source or of the table which it runs along.
    spanned = [dim for dim in range(source.type.rank) if dim not in dropped]
    offsets = dict(zip(listed(op, "offset_dims"), spanned, strict=True))
    rows = [dim for dim in range(table.type.rank) if dim != along]
    batches = dict(zip((dim for dim in range(op.result.type.rank) if dim not in offsets), rows, strict=True))
    paired = zip(listed(op, "operand_batching_dims"), listed(op, "start_indices_batching_dims"), strict=True)

    def element(point: Indices) -> ir.Value:
        which, inner = {batches[dim]: point[dim] for dim in batches}, [Index(0)] * source.type.rank
        for column, dim in enumerate(listed(op, "start_index_map")):
            start = element_at(table, [which.get(n, Index(column)) for n in range(table.type.rank)])
            width = Index(1) if dim in dropped else window[dim]
            inner[dim] = _clamped(start, op.operands[1].type, limits[dim] - width)
        for dim, theirs in paired:
            inner[dim] = which[theirs]
        for ours, dim in offsets.items():
            inner[dim] += point[ours]
        return element_at(source, inner)

    sizes = [
        window[offsets[dim]] if dim in offsets else size_of(table, batches[dim])
        for dim in range(op.result.type.rank)
    ]
    return [generated(sizes, source.type.element_type, element)]
