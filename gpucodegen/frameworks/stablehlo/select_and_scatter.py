"""A max pool's gradient, with no atomics.

First each window selects one of its taps. Then each element gathers from the windows that have selected it.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, cf

from gpucodegen.frameworks.builders.indices import (
    Index,
    Indices,
    element_at,
    indices,
    position,
    size_of,
    sizes_of,
    window_count,
)
from gpucodegen.frameworks.builders.ops import Values, compare, constant, integer, without_sign
from gpucodegen.frameworks.builders.tensors import extents, filled, generic, guarded, padded
from gpucodegen.frameworks.stablehlo.bodies import applied_to_scalars
from gpucodegen.frameworks.stablehlo.movements import listed
from gpucodegen.frameworks.stablehlo.reductions import (
    padding,
    promoted,
    starts_of,
    tap_loops,
    tapped,
    windows_of,
)


def select_and_scatter(op: ir.Operation) -> Values:
    (source,), sizes = promoted([op.operands[1]], op), sizes_of(op.operands[0])
    window, strides = (listed(op, name, [1] * len(sizes)) for name in ("window_dimensions", "window_strides"))
    selections, (low, _) = _selections(op, indices(window), indices(strides)), padding(op)
    counts = sizes_of(selections)
    for dim, count in enumerate(counts):
        if count.static is None or source.type.is_dynamic_dim(dim):
            fits = count.compare("eq", size_of(source, dim))
            cf.assert_(fits, "select_and_scatter needs one element of its source for each window")
    overlaps = [Index(-(-size // stride)) for size, stride in zip(window, strides, strict=True)]
    earlier = tap_loops(overlaps)

    def gathered(_: ir.Value, total: ir.Value) -> Values:
        which, taps, is_covered = [], [], constant(1, integer(1))
        for dim, stride in enumerate(strides):
            at = position(dim) + low[dim]
            back = overlaps[dim] - 1 - position(earlier[dim]) if dim in earlier else 0
            which.append(at // stride - back)
            taps.append(at - which[dim] * stride)
            is_covered = arith.andi(is_covered, which[dim].is_within(counts[dim]))
            if window[dim] % stride:
                is_covered = arith.andi(is_covered, taps[dim].compare("slt", window[dim]))

        def with_share() -> ir.Value:
            is_selected = compare("eq", element_at(selections, which), _tap_number(taps, indices(window)))
            (more,) = applied_to_scalars(op, [total, element_at(source, which)], region=1)
            return arith.select(is_selected, more, total)

        return [guarded(is_covered, with_share, total)]

    steps = extents([overlaps[dim] for dim in earlier], len(sizes))
    return generic([steps], [filled(sizes, starts_of(op, 2)[0])], gathered, len(earlier))


def _selections(op: ir.Operation, window: Indices, strides: Indices) -> ir.Value:
    """For each window, the number of the tap that it selects, or -1 if it lies wholly in the padding."""
    operand, (low, high), ones = without_sign(op.operands[0]), padding(op), indices([1] * len(window))
    zero, taps, limits = constant(0, operand.type.element_type), tap_loops(window), sizes_of(operand)
    source = padded(operand, zero, low, high, ones)
    sizes = list(map(window_count, sizes_of(source), window, ones, strides))

    def selected(element: ir.Value, _: ir.Value, best: ir.Value, number: ir.Value) -> Values:
        is_kept = arith.andi(compare("sge", number, 0), applied_to_scalars(op, [best, element])[0])
        for dim, at in enumerate(tapped(taps, strides, ones)):
            if low[dim].static or high[dim].static:
                is_kept = arith.select(
                    (at - low[dim]).is_within(limits[dim]), is_kept, constant(1, integer(1))
                )
        here = _tap_number(
            [position(taps[dim]) if dim in taps else Index(0) for dim in range(len(window))], window
        )
        return [arith.select(is_kept, best, element), arith.select(is_kept, number, here)]

    inputs = [windows_of(source, taps, strides, ones), extents([window[dim] for dim in taps], len(window))]
    outputs = [filled(sizes, zero), filled(sizes, constant(-1, integer(32)))]
    return generic(inputs, outputs, selected, len(taps))[1]


def _tap_number(taps: Sequence[Index], window: Indices) -> ir.Value:
    number = Index(0)
    for tap, size in zip(taps, window, strict=True):
        number = number * size + tap
    return arith.index_cast(integer(32), number.value)
