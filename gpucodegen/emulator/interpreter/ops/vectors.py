"""Ops on vectors and on LLVM's structures, which touch no memory. A structure is a tuple."""

from functools import reduce
from string import ascii_letters
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.emulator.interpreter.affine import dimensions_of
from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.emulator.interpreter.numbers import Number, index, number_of, padded, shape_of, uniform
from gpucodegen.emulator.interpreter.ops.arithmetic import SIGNED
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array

# The combiners that may be taken in any order, by their names in the vector dialect and in arith.
_ON_FLOATS = ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
_ON_INTEGERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
COMBINERS = {name: SIGNED[f"arith.{name.replace('ui', 'si')}"] for name in (*_ON_FLOATS, *_ON_INTEGERS)}


def combined(kind: str, number: Number, values: Array, axes: tuple[int, ...], start: Array | None) -> Array:
    """Floats are combined in f64 and rounded once, which is as good as any order that a kernel may choose."""
    function = COMBINERS.get(kind) or COMBINERS[f"{kind}i"]

    def read(each: Array) -> Array:
        return number.unsigned(each) if kind.endswith("ui") else number.signed(each)

    wide = np.float64 if number.is_float else None
    total = np.asarray(function.reduce(read(values), axis=axes, dtype=wide))  # type: ignore[attr-defined]
    return number.fit(total if start is None else function(read(start), total))


@decodes("vector.multi_reduction", "vector.reduction")
def _reduction(op: Op) -> Run:
    kind, number = op.keyword("kind"), number_of(op.type)
    axes = tuple(1 + axis for axis in op.integers("reduction_dims")) if "multi" in op.name else (1,)
    return lambda _, values, start=None: combined(kind, number, values, axes, start)


@decodes("vector.scan")
def _scan(op: Op) -> Run:
    kind, number = op.keyword("kind"), number_of(op.operand_types[0])
    axis = 1 + op.attributes["reduction_dim"].value
    if not op.attributes["inclusive"].value:
        raise Unsupported("an exclusive vector.scan")

    def run(_: Frame, values: Array, __: Array) -> list[Array]:
        function, wide = COMBINERS.get(kind) or COMBINERS[f"{kind}i"], np.float64 if number.is_float else None
        terms = number.unsigned(values) if kind.endswith("ui") else number.signed(values)
        running = number.fit(function.accumulate(terms, axis=axis, dtype=wide))  # type: ignore[attr-defined]
        return [running, running.take(-1, axis)]

    return run


@decodes("vector.contract")
def _contract(op: Op) -> Run:
    if op.keyword("kind") != "add":
        raise Unsupported(f"vector.contract of the kind {op.keyword('kind')}")
    maps = (dimensions_of(each.value) for each in op.attributes["indexing_maps"])
    formula = "...{},...{}->...{}".format(
        *("".join(ascii_letters[axis or 0] for axis in each) for each in maps)
    )
    result = number_of(op.type)
    wide = np.float64 if result.is_float else np.int64
    return lambda _, a, b, c: result.fit(
        c.astype(wide) + np.einsum(formula, a.astype(wide), b.astype(wide), optimize=True)
    )


@decodes("vector.broadcast")
def _broadcast(op: Op) -> Run:
    shape, given = shape_of(op.type), shape_of(op.operand_types[0])
    ones = (1,) * (len(shape) - len(given))
    return lambda _, values: np.broadcast_to(values.reshape(-1, *ones, *given), (len(values), *shape))


@decodes("vector.shape_cast")
def _shape_cast(op: Op) -> Run:
    shape = shape_of(op.type)
    return lambda _, values: values.reshape(-1, *shape)


@decodes("vector.bitcast", "llvm.bitcast")
def _bitcast(op: Op) -> Run:
    number, shape = number_of(op.type), shape_of(op.type)
    if number.bits % 8 or number_of(op.operand_types[0]).bits % 8:
        raise Unsupported(f"{op.name} of parts of bytes")
    return lambda _, values: (
        np.ascontiguousarray(values).reshape(len(values), -1).view(number.dtype).reshape(-1, *shape)
    )


@decodes("vector.transpose")
def _transpose(op: Op) -> Run:
    order = [0, *(1 + axis for axis in op.integers("permutation"))]
    return lambda _, values: values.transpose(order)


@decodes("vector.step")
def _step(op: Op) -> Run:
    steps = np.arange(shape_of(op.type)[0])[None]
    return lambda _: steps


@decodes("vector.create_mask", "vector.constant_mask")
def _mask(op: Op) -> Run:
    shape = shape_of(op.type)
    fixed = list(map(index, op.integers("mask_dim_sizes"))) if "constant" in op.name else []

    def run(_: Frame, *ends: Array) -> Any:
        axes = zip(np.indices(shape, sparse=True) or [0], ends or fixed, strict=True)
        return reduce(np.logical_and, (axis < padded(end, len(shape)) for axis, end in axes))

    return run


@decodes("vector.extract")
def _extract(op: Op) -> Run:
    if len(op.operand_types) == 1:
        at = (slice(None), *op.integers("static_position"))
        return lambda _, values: values[at]
    fill = op.mixed("static_position")
    return lambda _, values, *dynamic: values[np.arange(len(values)), *fill(dynamic)]


@decodes("vector.insert")
def _insert(op: Op) -> Run:
    fill = op.mixed("static_position")
    return lambda _, part, whole, *dynamic: _with(whole, list(map(uniform, fill(dynamic))), part)


@decodes("vector.extract_strided_slice")
def _extract_slice(op: Op) -> Run:
    starts, sizes = op.integers("offsets"), op.integers("sizes")
    at = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    return lambda _, values: values[:, *at]


@decodes("vector.insert_strided_slice")
def _insert_slice(op: Op) -> Run:
    starts, sizes = op.integers("offsets"), shape_of(op.operand_types[0])
    inner = zip(starts[len(starts) - len(sizes) :], sizes, strict=True)
    at = [*starts[: len(starts) - len(sizes)], *(slice(start, start + size) for start, size in inner)]
    return lambda _, part, whole: _with(whole, at, part)


@decodes("vector.from_elements")
def _from_elements(op: Op) -> Run:
    shape = shape_of(op.type)
    return lambda _, *elements: np.stack(np.broadcast_arrays(*elements), axis=1).reshape(-1, *shape)


@decodes("vector.to_elements")
def _to_elements(op: Op) -> Run:
    is_single = len(op.operation.results) == 1
    return lambda _, values: values.ravel() if is_single else list(values.reshape(len(values), -1).T)


@decodes("vector.shuffle")
def _shuffle(op: Op) -> Run:
    chosen = op.integers("mask")

    def run(frame: Frame, a: Array, b: Array) -> Array:
        if len(a) != len(b):
            a, b = frame.group.spread(a), frame.group.spread(b)
        poison = np.full_like(a[:, :1], frame.group.is_contrary)  # What a position of -1 takes.
        return np.concatenate([a, b, poison], axis=1)[:, chosen]

    return run


@decodes("llvm.mlir.undef", "llvm.mlir.poison", "ub.poison")
def _undefined(op: Op) -> Run:
    def anything(type_: ir.Type, is_contrary: bool) -> Any:
        if str(type_).startswith("!llvm.struct"):
            return tuple(anything(each, is_contrary) for each in type_.body)
        number = number_of(type_)
        return number.fit(
            np.full((1, *shape_of(type_)), 1 if is_contrary else np.nan if number.is_float else -1)
        )

    values = anything(op.type, False), anything(op.type, True)
    return lambda frame: values[frame.group.is_contrary]


@decodes("llvm.extractvalue")
def _extract_field(op: Op) -> Run:
    (place,) = op.integers("position")
    return lambda _, fields: fields[place]


@decodes("llvm.insertvalue")
def _insert_field(op: Op) -> Run:
    (place,) = op.integers("position")
    return lambda _, fields, value: (*fields[:place], value, *fields[place + 1 :])


def _with(whole: Array, at: list[Any], part: Array) -> Array:
    result = np.array(np.broadcast_to(whole, (max(len(whole), len(part)), *whole.shape[1:])))
    result[:, *at] = part
    return result
