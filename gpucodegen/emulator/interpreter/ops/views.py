"""Making tensors and memrefs, and taking slices of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.emulator.instructions.swizzle import CHUNK, swizzled
from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.memory import Memory, View
from gpucodegen.emulator.interpreter.numbers import index, number_of, shape_of, uniform
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array

_ALIGNMENT = 16
_BANK_ROW = 128  # Bytes.


def slicer(op: Op) -> Callable[..., View]:
    """From a frame and all of a slicing op's operands to the slice, which still has its axes of size 1."""
    split, lists = op.splitter(), [op.mixed(f"static_{name}") for name in ("offsets", "sizes", "strides")]

    def part_of(frame: Frame, *operands: Any) -> View:
        *_, (whole,), offsets, sizes, steps = split(operands)
        offsets, sizes, steps = (
            fill(each) for fill, each in zip(lists, (offsets, sizes, steps), strict=True)
        )
        part: View = whole.part(offsets, sizes, steps)
        if (whole.is_tensor or frame.group.checks_axes) and min(part.shape, default=0) < 0:
            raise Fault(f"its slice has the sizes {list(part.shape)}")
        if frame.group.checks_axes and all(part.shape):
            whole.require_inside(offsets)
            whole.require_inside([at + (n - 1) * by for at, n, by in zip(offsets, sizes, steps, strict=True)])
        return part

    return part_of


@decodes("tensor.extract_slice", "memref.subview")
def _slice(op: Op) -> Run:
    part_of, wanted, kept = slicer(op), list(shape_of(op.type)), []
    for axis, size in enumerate(op.integers("static_sizes")):
        if wanted and (size == wanted[0] or size != 1):
            kept.append(axis)
            wanted.pop(0)

    def run(frame: Frame, *operands: Any) -> View:
        part = part_of(frame, *operands)
        return replace(
            part, sizes=[part.sizes[axis] for axis in kept], strides=[part.strides[axis] for axis in kept]
        )

    return run


@decodes("tensor.insert_slice")
def _insert_slice(op: Op) -> Run:
    part_of = slicer(op)

    def run(frame: Frame, source: View, whole: View, *rest: Array) -> View:
        part_of(frame, source, result := whole.writable(), *rest).write(source.read())
        return result

    return run


@decodes("tensor.empty", "bufferization.alloc_tensor", "memref.alloca", "memref.alloc")
def _allocate(op: Op) -> Run:
    dtype, static, is_tensor = number_of(op.type).dtype, shape_of(op.type), not op.name.startswith("memref")
    is_shared = not is_tensor and "workgroup" in str(op.type.memory_space)
    address = op.attributes["gcg.offset"].value if "gcg.offset" in op.attributes else None
    alignment = op.attributes["alignment"].value if "alignment" in op.attributes else _ALIGNMENT
    order = _swizzled(static, dtype.itemsize) if "gcg.swizzled" in op.attributes else None
    alignment = alignment if order is None else 8 * _BANK_ROW

    def run(frame: Frame, *operands: Any) -> View:
        if operands and isinstance(operands[-1], View):  # It starts as a copy.
            return operands[-1]
        if is_tensor and any((size < 0).any() for size in operands):
            raise Fault("it has a negative size")
        dynamic, group = iter(operands), frame.group
        shape = [extent if extent >= 0 else max(int(next(dynamic).max()), 0) for extent in static]
        if is_shared:
            memory = group.allocate(op, prod(shape), dtype, address, alignment)
            return View.dense(replace(memory, order=order), shape, is_tensor=False)
        name = "a tensor" if is_tensor else "private memory"
        view = View.dense(
            Memory.undefined(name, group.threads * prod(shape), dtype, group.poison),
            shape,
            is_tensor=is_tensor,
        )
        return replace(view, offset=np.arange(group.threads) * prod(shape))

    return run


@decodes("tensor.collapse_shape", "memref.collapse_shape")
def _collapse(op: Op) -> Run:
    groups = [[each.value for each in group] for group in op.attributes["reassociation"]]

    def run(_: Frame, view: View) -> View:
        view = _contiguous(view) if view.is_tensor else view
        sizes = [prod((view.sizes[axis] for axis in group), start=index(1)) for group in groups]
        # The stride of an axis of size 1 means nothing.
        inner = [
            [group[-1], *(axis for axis in group if (view.sizes[axis] != 1).any())][-1] for group in groups
        ]
        return replace(view, sizes=sizes, strides=[view.strides[axis] for axis in inner])

    return run


@decodes("tensor.expand_shape", "memref.expand_shape")
def _expand(op: Op) -> Run:
    groups = [[each.value for each in group] for group in op.attributes["reassociation"]]
    fill = op.mixed("static_output_shape")

    def run(_: Frame, view: View, *dynamic: Array) -> View:
        sizes = fill(dynamic)
        strides = [
            prod((sizes[later] for later in group if later > axis), start=stride)
            for group, stride in zip(groups, view.strides, strict=True)
            for axis in group
        ]
        return replace(view, sizes=sizes, strides=strides or [index(1)] * len(sizes))

    return run


@decodes("tensor.cast", "memref.cast", "memref.assume_alignment")
def _cast(_: Op) -> Run:
    return lambda _, view: view


@decodes("tensor.dim", "memref.dim")
def _dim(_: Op) -> Run:
    return lambda _, view, axis: view.sizes[uniform(axis)]


@decodes("memref.copy", "bufferization.materialize_in_destination")
def _copy(op: Op) -> Run:
    if isinstance(op.operand_types[1], ir.RankedTensorType):
        return lambda _, source, destination: source
    return lambda _, source, destination: destination.write(source.read())


@decodes("memref.extract_aligned_pointer_as_index")
def _address(_: Op) -> Run:
    return lambda _, view: index(view.memory.address)


def _contiguous(view: View) -> View:
    dense: Sequence[Array] = View.dense(view.memory, view.shape, is_tensor=True).strides
    is_dense = all(size == 1 or a == b for size, a, b in zip(view.shape, view.strides, dense, strict=True))
    return view if is_dense else view.writable()


def _swizzled(shape: tuple[int, ...], size: int) -> Array:
    """What gcg.swizzled promises: tiles in panels of columns, each as the copy engine and wgmma expect it."""
    *_, rows, columns = shape
    width = min(columns & -columns, _BANK_ROW // size)
    tile, row, panel, column = np.indices((prod(shape[:-2]), rows, columns // width, width), sparse=True)
    within = swizzled((row * width + column) * size, width * size if width * size > CHUNK else 0) // size
    order: Array = ((tile * columns // width + panel) * rows * width + within).ravel()
    return order
