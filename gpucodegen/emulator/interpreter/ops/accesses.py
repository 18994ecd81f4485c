"""Reading and writing elements and vectors. Writing to a tensor gives a new one."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from gpucodegen.emulator.interpreter.affine import dimensions_of
from gpucodegen.emulator.interpreter.faults import Fault, Unsupported
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import padded, shape_of
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array


def mask_of(frame: Frame, axes: int, *masks: Array) -> Array | None:
    """The elements that an access with so many vector axes takes."""
    mask = None if frame.active is None else padded(frame.active, axes)
    for each in masks:
        mask = each if mask is None else mask & each
    return mask


def run_of(view: View, indices: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """The positions of a vector's elements, along the view's last axes."""
    axes = zip(np.indices(shape, sparse=True)[::-1], view.strides[::-1], strict=False)
    return sum(
        (axis * padded(stride, len(shape)) for axis, stride in axes), padded(view.at(indices), len(shape))
    )


@decodes("tensor.extract", "memref.load", "vector.load")
def _load(op: Op) -> Run:
    shape = shape_of(op.type)
    places = _plain_places(op, shape)
    return lambda frame, view, *at: view.memory.load(places(frame, view, at), mask_of(frame, len(shape)))


@decodes("tensor.insert", "memref.store", "vector.store")
def _store(op: Op) -> Run:
    shape = shape_of(op.operand_types[0])
    places = _plain_places(op, shape)

    def run(frame: Frame, values: Array, view: View, *at: Array) -> View:
        view = view.writable()
        view.memory.store(places(frame, view, at), values, mask_of(frame, len(shape)), frame.group.order)
        return view

    return run


def _plain_places(op: Op, shape: tuple[int, ...]) -> Callable[[Frame, View, Sequence[Array]], Array]:
    alignment = op.attributes["alignment"].value if "alignment" in op.attributes else 1

    def places(frame: Frame, view: View, at: Sequence[Array]) -> Array:
        if frame.group.checks_axes:
            view.require_inside(at, frame.active)
        if alignment > 1 and frame.only(view.memory.addresses(view.at(at)) % alignment != 0).is_running:
            raise Fault(f"its address is not a multiple of {alignment}, as it says")
        return run_of(view, at, shape)

    return places


@decodes("vector.maskedload", "vector.gather")
def _masked_load(op: Op) -> Run:
    places, axes = _masked_places(op), len(shape_of(op.type))

    def run(frame: Frame, view: View, *operands: Array) -> Array:
        *at, mask, others = operands
        return np.where(mask, view.memory.load(places(view, at), mask_of(frame, axes, mask)), others)

    return run


@decodes("vector.maskedstore", "vector.scatter")
def _masked_store(op: Op) -> Run:
    places, axes = _masked_places(op), len(shape_of(op.operand_types[-1]))

    def run(frame: Frame, view: View, *operands: Array) -> View:
        *at, mask, values = operands
        view = view.writable()
        view.memory.store(places(view, at), values, mask_of(frame, axes, mask))
        return view

    return run


def _masked_places(op: Op) -> Callable[[View, Sequence[Array]], Array]:
    shape = shape_of(op.operand_types[-1])
    if "masked" in op.name:
        return lambda view, at: run_of(view, at, shape)
    return lambda view, at: (
        padded(view.at(at[:-1]), len(shape)) + at[-1] * padded(view.strides[-1], len(shape))
    )


@decodes("vector.transfer_read")
def _transfer_read(op: Op) -> Run:
    split, shape = op.splitter(), shape_of(op.type)
    places = _transfer_places(op, shape)

    def run(frame: Frame, *operands: Any) -> Array:
        (view,), at, (padding,), given = split(operands)
        positions, masks = places(frame, view, at, given)
        values = view.memory.load(positions, mask_of(frame, len(shape), *masks))
        for mask in masks:
            values = np.where(mask, values, padded(padding, len(shape)))
        return np.broadcast_to(values, (len(values), *shape))

    return run


@decodes("vector.transfer_write")
def _transfer_write(op: Op) -> Run:
    split, shape = op.splitter(), shape_of(op.operand_types[0])
    places = _transfer_places(op, shape)

    def run(frame: Frame, *operands: Any) -> View:
        (values,), (view,), at, given = split(operands)
        positions, masks = places(frame, result := view.writable(), at, given)
        result.memory.store(positions, values, mask_of(frame, len(shape), *masks))
        return result  # type: ignore[no-any-return]

    return run


def _transfer_places(op: Op, shape: tuple[int, ...]) -> Callable[..., tuple[Array, list[Array]]]:
    """The positions of a transfer's elements, and the masks that leave some of them out."""
    along, rank = dimensions_of(op.attributes["permutation_map"].value), len(shape)
    is_inside = [each.value for each in op.attributes["in_bounds"]]
    # A mask has the view's order of axes, and none for a broadcast.
    order = sorted(each for each in along if each is not None)
    if len(set(order)) < len(order):
        raise Unsupported(f"{op.name} along a diagonal")
    transposed = [0, *(1 + order.index(each) for each in along if each is not None)]
    broadcast = tuple(1 + place for place, each in enumerate(along) if each is None)

    def places(
        frame: Frame, view: View, at: Sequence[Array], given: Sequence[Array]
    ) -> tuple[Array, list[Array]]:
        positions, point = padded(view.at(at), rank), [padded(each, rank) for each in at]
        masks = [np.expand_dims(mask.transpose(transposed), broadcast) for mask in given]
        for steps, axis, inside in zip(np.indices(shape, sparse=True), along, is_inside, strict=True):
            if axis is not None:
                positions = positions + steps * padded(view.strides[axis], rank)
                masks += [] if inside else [steps < padded(view.sizes[axis] - at[axis], rank)]
                point[axis] = point[axis] + steps
        if frame.group.checks_axes:
            view.require_inside(point, reduce(np.logical_and, masks) if masks else None)
        return positions, masks

    return places


@decodes("amdgpu.raw_buffer_load")
def _buffer_load(op: Op) -> Run:
    """It gives zeros beyond the end."""
    shape = shape_of(op.type)

    def run(frame: Frame, view: View, at: Array) -> Array:
        positions = run_of(view, [at.view(np.uint32)], shape)
        is_inside = positions < view.shape[0]
        values = view.memory.load(positions, mask_of(frame, len(shape), is_inside))
        return np.where(is_inside, values, np.zeros((), values.dtype))

    return run
