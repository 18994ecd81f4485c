"""The TOSA ops that upstream folds or lowers against their specification. Each says how upstream errs."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from mlir import ir
from mlir.dialects import arith
from mlir.dialects import math as functions
from mlir.passmanager import PassManager

from gpucodegen.frameworks.builders.casts import computable, converted, converted_tensor
from gpucodegen.frameworks.builders.indices import (
    Index,
    Indices,
    element_at,
    indices,
    position,
    sizes_of,
    window_count,
)
from gpucodegen.frameworks.builders.ops import (
    Values,
    compare,
    constant,
    integer,
    is_unsigned,
    make,
    named,
    producer_name,
    resized,
    signless,
    without_sign,
)
from gpucodegen.frameworks.builders.rewriting import Lowering, lower_each, on_numbers
from gpucodegen.frameworks.builders.tensors import (
    Access,
    empty,
    extents,
    filled,
    generated,
    generic,
    loops,
    mapped,
    named_op,
    padded,
    rearranged,
)
from gpucodegen.frameworks.stablehlo.elementwise import logistic


def legalize_tosa(module: ir.Module) -> None:
    if named(module.operation, *_LOWERINGS):
        PassManager.parse("builtin.module(func.func(tosa-infer-shapes))").run(module.operation)
        lower_each(named(module.operation, *_LOWERINGS), _LOWERINGS)


def _on_floats(lowering: Lowering) -> Lowering:
    return lambda op: lowering(op) if isinstance(op.operands[0].type.element_type, ir.FloatType) else None


def _ignores_nan(op: ir.Operation) -> bool:
    return "nan_mode" in op.attributes and "IGNORE" in str(op.attributes["nan_mode"])


def _extreme(op: ir.Operation, which: str) -> Callable[[ir.Value, ir.Value], ir.Value]:
    """`which` is "max" or "min"."""
    name = f"arith.{which}{'numf' if _ignores_nan(op) else 'imumf'}"
    return lambda left, right: make(name, [left, right], left.type)


def _start(op: ir.Operation, which: str, type_: ir.Type) -> ir.Value:
    """Upstream starts at the last finite number, which then stands in for an infinity."""
    return constant(math.nan if _ignores_nan(op) else -math.inf if which == "max" else math.inf, type_)


def _widened(op: ir.Operation) -> ir.Value:
    source, type_ = op.operands[0], op.operands[0].type.element_type
    return converted_tensor(source, type_, type_ if type_.width >= 16 else ir.F32Type.get())


def _narrowed(value: ir.Value, op: ir.Operation) -> Values:
    return [converted_tensor(value, value.type.element_type, op.result.type.element_type)]


def _each(op: ir.Operation, formula: Callable[[ir.Value], ir.Value]) -> Values:
    type_ = op.result.type.element_type
    return [mapped([op.operands[0]], type_, lambda x: resized(formula(computable(x)), type_))]


def _cast(op: ir.Operation) -> Values:
    """Upstream takes every integer to be signed, and so folds true to -1."""
    old, new = op.operands[0].type.element_type, op.result.type.element_type

    def element(x: ir.Value) -> ir.Value:
        if isinstance(old, ir.FloatType) and isinstance(new, ir.IntegerType) and new.width > 1:
            whole = functions.roundeven(computable(x))
            return converted(whole, whole.type, new)
        return converted(x, old, new)

    return [mapped([without_sign(op.operands[0])], signless(new), element)]


def _clamp(op: ir.Operation) -> Values:
    """Upstream drops one between the infinities, though it may have a NaN to remove."""

    def element(x: ir.Value) -> ir.Value:
        least, most = (constant(op.attributes[name].value, x.type) for name in ("min_val", "max_val"))
        return _extreme(op, "min")(_extreme(op, "max")(x, least), most)

    return _each(op, element)


def _arithmetic(op: ir.Operation) -> Values | None:
    """With static sizes, upstream folds x * 0 to 0 and x + 0 to x, whatever x is."""
    result, operands = op.result.type, op.operands[:2]
    if not all(operand.type.has_static_shape and operand.type.rank == result.rank for operand in operands):
        return None
    first = ir.AffineConstantExpr.get(0)
    inputs = [
        (x, [first if x.type.shape[dim] == 1 else loop for dim, loop in enumerate(loops(result.rank))])
        for x in operands
    ]
    output = empty(indices(map(max, *(x.type.shape for x in operands))), result.element_type)
    formula = arith.mulf if op.name == "tosa.mul" else arith.addf
    return generic(inputs, [output], lambda left, right, _: [formula(left, right)])


def _negate(op: ir.Operation) -> Values | None:
    """Upstream folds two into none, though each saturates."""
    type_ = op.result.type.element_type
    if not isinstance(type_, ir.IntegerType) or type_.width > 32 or is_unsigned(type_):
        return None
    wide, half = integer(64 if type_.width > 16 else 32), 2 ** (type_.width - 1)
    zeros = [arith.extsi(wide, element_at(without_sign(each), [Index(0)])) for each in op.operands[1:]]

    def element(x: ir.Value) -> ir.Value:
        exact = arith.subi(arith.addi(*zeros), arith.extsi(wide, x))
        clipped = arith.minsi(arith.maxsi(exact, constant(-half, wide)), constant(half - 1, wide))
        return arith.trunci(x.type, clipped)

    return [mapped([without_sign(op.operands[0])], signless(type_), element)]


def _along(source: ir.Value, axis: int) -> tuple[Access, Indices]:
    """With the last loop along the axis, and the sizes of the others."""
    sizes, where = sizes_of(source), loops(source.type.rank)
    where.insert(axis, where.pop())
    return (source, where), sizes[:axis] + sizes[axis + 1 :]


def _reduce(op: ir.Operation) -> Values:
    source, axis, which = _widened(op), op.attributes["axis"].value, op.name.removeprefix("tosa.reduce_")
    rows, sizes = _along(source, axis)
    output = filled(sizes, _start(op, which, source.type.element_type))
    (extremes,) = generic([rows], [output], lambda *pair: [_extreme(op, which)(*pair)], 1)
    kept = [loop for dim, loop in enumerate(loops(source.type.rank)) if dim != axis]
    return _narrowed(rearranged((extremes, kept), [*sizes[:axis], Index(1), *sizes[axis:]]), op)


def _argmax(op: ir.Operation) -> Values:
    """The first of the greatest. That is the first NaN, unless those are ignored."""
    source, axis, word = _widened(op), op.attributes["axis"].value, op.result.type.element_type
    rows, sizes = _along(source, axis)

    def better(x: ir.Value, place: ir.Value, best: ir.Value) -> Values:
        number = x if _ignores_nan(op) else best
        wins = arith.andi(compare("ugt", x, best), compare("ord", number, number))
        here = arith.index_cast(place.type, position(len(sizes)).value)
        return [arith.select(wins, here, place), arith.select(wins, x, best)]

    starts = (constant(0, signless(word)), _start(op, "max", source.type.element_type))
    return generic([rows], [filled(sizes, start) for start in starts], better, 1)[:1]


def _max_pool(op: ir.Operation) -> Values:
    source, (window, strides, edges) = (
        _widened(op),
        (list(op.attributes[n]) for n in ("kernel", "stride", "pad")),
    )
    start, ones = _start(op, "max", source.type.element_type), indices([1] * 4)
    source = padded(source, start, indices([0, *edges[::2], 0]), indices([0, *edges[1::2], 0]), ones)
    sizes = map(window_count, sizes_of(source), indices([1, *window, 1]), ones, indices([1, *strides, 1]))
    output = filled(list(sizes), start)
    if not _ignores_nan(op):
        inputs = [source, empty(indices(window), start.type)]
        return _narrowed(named_op("pooling_nhwc_max", inputs, output, strides=strides, dilations=[1, 1]), op)
    image, row, column, channel, down, across = loops(6)
    taps = (source, [image, row * strides[0] + down, column * strides[1] + across, channel])
    (pooled,) = generic(
        [taps, extents(indices(window), 4)], [output], lambda x, _, best: [arith.maxnumf(best, x)], 2
    )
    return _narrowed(pooled, op)


def _transpose_conv(op: ir.Operation) -> None:
    """Upstream fills the filter up to whole strides with zeros, so that an infinity in the image gives NaN.

    The specification allows zeros between the pixels instead. The op stays, with a stride of 1.
    """
    image, strides = op.operands[0], list(op.attributes["stride"])
    if any(size % stride for size, stride in zip(op.operands[1].type.shape[1:3], strides, strict=True)):
        none, zero = indices([0] * 4), constant(0, image.type.element_type)
        op.operands[0] = padded(image, zero, none, none, indices([1, *strides, 1]))
        op.attributes["stride"] = ir.DenseI64ArrayAttr.get([1, 1])


def _resize(op: ir.Operation) -> Values | None:
    """Of integers, bilinear. Upstream extrapolates before the first pixel, as it rounds towards 0."""
    source, type_ = op.operands[0], op.result.type.element_type
    if "BILINEAR" not in str(op.attributes["mode"]) or not isinstance(type_, ir.IntegerType):
        return None
    if any(producer_name(each) != "tosa.const_shape" for each in op.operands[1:]):
        return None
    scale, offsets, borders = (np.array(each.owner.attributes["values"]).tolist() for each in op.operands[1:])
    units, steps, (batch, *lengths, channels) = scale[::2], scale[1::2], sizes_of(source)

    def neighbours(axis: int, at: Index) -> list[tuple[Index, Index]]:
        """The pixels on either side, with their weights."""
        place = at * steps[axis] + offsets[axis]
        before = place // units[axis]
        past = place - before * units[axis]
        first, second = (each.at_least(0).at_most(lengths[axis] - 1) for each in (before, before + 1))
        return [(first, Index(units[axis]) - past), (second, past)]

    def element(point: Indices) -> ir.Value:
        total = constant(0, signless(type_))
        for (row, down), (column, across) in product(neighbours(0, point[1]), neighbours(1, point[2])):
            pixel = element_at(without_sign(source), [point[0], row, column, point[3]])
            weight = arith.index_cast(total.type, (down * across).value)
            total = arith.addi(total, arith.muli(converted(pixel, source.type.element_type, type_), weight))
        return total

    sizes = [((lengths[n] - 1) * units[n] - offsets[n] + borders[n]) // steps[n] + 1 for n in (0, 1)]
    return [generated([batch, *sizes, channels], signless(type_), element)]


_LOWERINGS = {
    f"tosa.{name}": on_numbers(lowering)
    for name, lowering in {
        "add": _on_floats(_arithmetic),
        "argmax": _on_floats(_argmax),
        "cast": _cast,
        "clamp": _on_floats(_clamp),
        "max_pool2d": _on_floats(_max_pool),
        "mul": _on_floats(_arithmetic),
        "negate": _negate,
        "reduce_max": _on_floats(_reduce),
        "reduce_min": _on_floats(_reduce),
        "resize": _resize,
        "sigmoid": _on_floats(lambda op: _each(op, logistic)),
        "transpose_conv2d": _on_floats(_transpose_conv),
    }.items()
}
