"""The reductions that StableHLO's own lowering leaves: of empty tensors, and by windows of dynamic ones."""

from collections.abc import Callable

from mlir import ir
from mlir.dialects import arith, tensor

from gpucodegen.foreign.indexing import (
    Values,
    as_result,
    entries,
    index,
    padded,
    reduced,
    sizes_of,
    window_count,
    without_sign,
)
from gpucodegen.foreign.ops import unwrapped
from gpucodegen.foreign.scalar_bodies import applied_to_scalars


def reduce(op: ir.Operation) -> Values:
    sources, sizes = _sources(op), sizes_of(op.operands[0])
    gone = list(op.attributes["dimensions"])
    kept = [dim for dim in range(len(sizes)) if dim not in gone]

    def terms(point: Values, step: Values) -> Values:
        where = dict(zip(kept + gone, (*point, *step), strict=True))
        return [tensor.extract(source, [where[dim] for dim in sorted(where)]) for source in sources]

    return _combined(op, op, [sizes[dim] for dim in kept], [sizes[dim] for dim in gone], terms)


def reduce_window(op: ir.Operation) -> Values:
    rank = op.operands[0].type.rank
    lists = [
        list(map(index, op.attributes[name] if name in op.attributes else [1] * rank))
        for name in ("window_dimensions", "window_strides", "base_dilations", "window_dilations")
    ]
    edges = list(map(index, op.attributes["padding"] if "padding" in op.attributes else [0, 0] * rank))
    return _by_windows(op, op, *lists, edges[::2], edges[1::2])


def dynamic_reduce_window(call: ir.Operation) -> Values:
    """A custom call, with operands for the attributes and a function for the body."""
    *lists, edges = call.operands[2 * len(call.results) :]
    module = call
    while module.name != "builtin.module":
        module = module.parent
    combiner = ir.SymbolTable(module)[call.attributes["called_computations"][0].value]
    combiner.attributes["sym_visibility"] = ir.StringAttr.get("private")  # Or it would be a kernel too.
    return _by_windows(call, combiner.operation, *map(entries, lists), entries(edges, 0), entries(edges, 1))


def _by_windows(op: ir.Operation, combiner: ir.Operation, *lists: Values) -> Values:
    window, strides, spacings, dilations, low, high = lists
    sources = [padded(*pair, low, high, spacings) for pair in zip(_sources(op), _starts(op), strict=True)]
    sizes = list(map(window_count, sizes_of(sources[0]), window, dilations, strides))

    def terms(point: Values, step: Values) -> Values:
        where = list(map(arith.addi, map(arith.muli, point, strides), map(arith.muli, step, dilations)))
        return [tensor.extract(source, where) for source in sources]

    return _combined(op, combiner, sizes, window, terms)


def _sources(op: ir.Operation) -> Values:
    return list(map(without_sign, op.operands[: len(op.results)]))


def _starts(op: ir.Operation) -> Values:
    return [unwrapped(without_sign(start)) for start in op.operands[len(op.results) : 2 * len(op.results)]]


def _combined(
    op: ir.Operation,
    combiner: ir.Operation,
    sizes: Values,
    lengths: Values,
    terms: Callable[[Values, Values], Values],
) -> Values:
    """`terms` takes a point of the results, and one among the `lengths` that are reduced."""

    def combined(point: Values, step: Values, totals: Values) -> Values:
        return applied_to_scalars(combiner, [*totals, *terms(point, step)])

    return list(map(as_result, reduced(sizes, lengths, _starts(op), combined), op.results))
