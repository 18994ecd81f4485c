"""Taking vectors apart into scalars, and putting them together."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.ir.build import attributes_of, constant
from gpucodegen.compiler.ir.types import element_of, integer, is_float
from gpucodegen.compiler.ir.walk import name_of, producer


def is_vector(value: ir.Value) -> bool:
    return isinstance(value.type, ir.VectorType)


def elements_of(value: ir.Value) -> list[ir.Value]:
    if not is_vector(value):
        return [value]
    if made := producer(value, "vector.from_elements"):
        return list(made.operands)
    return [vector.extract(value, [], list(point)) for point in product(*map(range, value.type.shape))]


def joined(type_: ir.Type, elements: Sequence[ir.Value]) -> ir.Value:
    return vector.from_elements(type_, elements) if isinstance(type_, ir.VectorType) else elements[0]


def scalarized(op: ir.OpView) -> list[ir.Value]:
    """The results of an elementwise op, computed an element at a time."""
    name, settings, count = name_of(op), attributes_of(op), prod(op.results[0].type.shape)
    columns = [elements_of(value) if is_vector(value) else [value] * count for value in op.operands]
    types = [element_of(result.type) for result in op.results]
    rows = [ir.Operation.create(name, types, row, settings).results for row in zip(*columns, strict=True)]
    return [joined(result.type, [row[n] for row in rows]) for n, result in enumerate(op.results)]


def repacked(values: Sequence[ir.Value], to: ir.Type) -> list[ir.Value]:
    """The same bits, lowest first, as scalars of another type."""
    given, wanted = values[0].type, integer(to.width)
    if given == to:
        return list(values)
    parts = [arith.bitcast(integer(given.width), value) if is_float(given) else value for value in values]
    if given.width > to.width:
        shifts = range(0, given.width, to.width)
        parts = [
            arith.trunci(wanted, arith.shrui(part, constant(part.type, shift)))
            for part in parts
            for shift in shifts
        ]
    elif given.width < to.width:
        count = to.width // given.width
        placed = [
            arith.shli(arith.extui(wanted, part), constant(wanted, n % count * given.width))
            for n, part in enumerate(parts)
        ]
        parts = [reduce(arith.ori, placed[n : n + count]) for n in range(0, len(placed), count)]
    return [arith.bitcast(to, part) if is_float(to) else part for part in parts]
