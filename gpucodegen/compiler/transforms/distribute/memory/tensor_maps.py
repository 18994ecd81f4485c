"""Tensor maps for TMA, Hopper's copy engine, which moves a box of a tensor and finds its edges by itself.

    write(read(%tensor[i, j], mask), %shared[slot])  ->  cp.async.bulk.tensor(%map, [j, i], %shared[slot])

Each map is a new parameter of the kernel. A tile that a whole cluster needs is multicast. Needs rows that
start at multiples of 16 bytes, a swizzled buffer, and a mask that leaves out just what is beyond the tensor's
edge. A convolution's windows are loaded in TMA's im2col mode.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import llvm

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import bytes_of, element_of
from gpucodegen.compiler.ir.views import View, swizzle_of, view_of
from gpucodegen.compiler.ir.walk import body_of, captured, name_of, producer
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, Swizzled
from gpucodegen.compiler.symbolic.conditions import every, less, maximum
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable
from gpucodegen.compiler.symbolic.shapes import Point, Shape
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.ids import cluster_rank, thread_number
from gpucodegen.compiler.transforms.distribute.memory.allocation import pointer_to
from gpucodegen.compiler.transforms.distribute.memory.im2col import Windows, windows_in
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS, MASKS, access_of, mask_ends
from gpucodegen.runtime.plan import TensorMap


@dataclass(frozen=True)
class MappedTile:
    """The tile that a vector transfer accesses."""

    parameter: ir.Value
    corner: Point
    dims: tuple[int, ...]  # Of the tensor, along the tile's rows and columns.

    def box(self, row: Index, column: Index) -> tuple[Point, Point]:
        """The corner of the one that begins at this place in the tile. Only windows have offsets too."""
        moved = dict(zip(self.dims, (row, column), strict=True))
        return tuple(index + moved.get(dim, 0) for dim, index in enumerate(self.corner)), ()


def mapped(
    dispatch: Dispatch, transfer: ir.OpView, shared: ir.Value, read: IndexReader, pieces: int = 1
) -> MappedTile:
    """Add a parameter with a tensor map. Its box is one of a panel's `pieces`, for a tile in `shared`."""
    access, layout = access_of(transfer), _layout(transfer, shared)
    tensor, corner = access.base, [read(index) for index in access.start]
    while (tiling := producer(tensor, "memref.subview")) is not None:
        is_dense = set(tiling.static_strides) == {1} and tiling.source.type.rank == tensor.type.rank
        require(is_dense, tiling, "must keep every dimension, with strides of 1, for TMA")
        offsets = read.mixed(tiling.static_offsets, tiling.offsets)
        tensor, corner = tiling.source, list(map(Index.__add__, corner, offsets))

    _require_box(transfer, tensor, corner, read)
    view = view_of(tensor, read)
    box = dict(zip(access.dims, (layout.shape[-2] // pieces, layout.panel), strict=True))
    sides = [box.get(dim, 1) for dim in range(len(corner))]
    tensor_map = _described(dispatch, transfer, view, read.shape(tensor), sides, layout)
    return MappedTile(_add_parameter(dispatch, tensor_map, read), tuple(corner), tuple(access.dims))


def _mapped_windows(
    dispatch: Dispatch, gather: ir.OpView, windows: Windows, layout: Swizzled, read: IndexReader, pieces: int
) -> ir.Value:
    shape, axes = windows.matrix.image_shape(windows.images), windows.matrix.axes
    flat = view_of(gather.base, read)
    image = View(flat.buffer, flat.offset + windows.matrix.offset, windows.matrix.pitches)
    box = [layout.shape[-2] // pieces, layout.panel]
    tensor_map = _described(dispatch, gather, image, shape, box, layout)
    tensor_map["im2col"] = {
        "lower": [axis.lower for axis in axes],
        "upper": [axis.upper for axis in axes],
        "steps": [axis.stride for axis in axes],
    }
    return _add_parameter(dispatch, tensor_map, read)


def _layout(access: ir.OpView, shared: ir.Value) -> Swizzled:
    need = "must have swizzled shared memory, as swizzle_or_pad leaves it, for TMA"
    return required(swizzle_of(shared), access, need)


def _described(
    dispatch: Dispatch, access: ir.OpView, view: View, shape: Shape, box: list[int], layout: Swizzled
) -> TensorMap:
    is_rounded = name_of(access) in LOADS and INSTRUCTIONS[dispatch.config.instruction or ""].is_tf32
    least_stride = Index.of(ACCESS_BYTES // bytes_of(view.buffer.type))
    # The driver refuses an empty tensor, although no box of it would be copied.
    return TensorMap(
        buffer=ir.BlockArgument(view.buffer).arg_number,
        type="tf32" if is_rounded else str(element_of(view.buffer.type)),
        offset=view.offset.as_size(),
        shape=[maximum(size, ONE).as_size() for size in shape],
        strides=[*(maximum(stride, least_stride).as_size() for stride in view.strides[:-1]), 1],
        box=box,
        swizzle=layout.panel_bytes,
    )


def load_tile(
    dispatch: Dispatch, tile: ir.Value, slots: ir.Value, slot: Index, barrier: ir.Value, read: IndexReader
) -> None:
    """Copy into a slot what a vector.transfer_read, or a vector.gather of windows, would have read."""
    load = producer(tile) or dispatch.function
    is_gather = name_of(load) == "vector.gather"
    need = "cannot be done by TMA; have other loads than tma"
    require(is_gather or name_of(load) == "vector.transfer_read", load, need)
    sharers, layout = (
        1 if _depends_on_rank(load) else math.prod(dispatch.config.cluster),
        _layout(load, slots),
    )
    if is_gather:
        windows = windows_in(dispatch, load, layout.panel, read)
        parameter, box_at = _mapped_windows(dispatch, load, windows, layout, read, sharers), windows.box
    else:
        source = mapped(dispatch, load, slots, read, sharers)
        parameter, box_at = source.parameter, source.box
    *outer, rows, columns = layout.shape
    top = ZERO
    if sharers > 1:  # Each workgroup loads some of the rows, for all of them.
        require(rows % (8 * sharers) == 0, load, f"must have a multiple of {8 * sharers} rows in a cluster")
        top = cluster_rank(dispatch, read) * (rows // sharers)
    for column in map(Index.of, range(0, columns, layout.panel)):
        destination = pointer_to(
            slots, (*[ZERO] * (len(outer) - 1), *[slot][: len(outer)], top, column), read
        )
        corner, offsets = map(IndexWriter().all, box_at(top, column))
        hopper.load_box(parameter, corner, offsets, destination, barrier, sharers)


def _depends_on_rank(load: ir.OpView) -> bool:
    ops, seen = [load], set[ir.Value]()
    while ops and name_of(ops[-1]) != "gpu.cluster_block_id":
        op = ops.pop()
        fresh = {*op.operands, *captured(op)} - seen
        seen |= fresh
        ops += filter(None, map(producer, fresh))
    return bool(ops)


def _require_box(transfer: ir.OpView, tensor: ir.Value, corner: Sequence[Index], read: IndexReader) -> None:
    """TMA takes aligned rows, and leaves out just what is beyond the whole tensor's edge."""
    access, view, shape = access_of(transfer), view_of(tensor, read), read.shape(tensor)
    starts = (view.offset, corner[-1], *view.strides[:-1])
    is_aligned = all(each.content * bytes_of(tensor.type) % ACCESS_BYTES == 0 for each in starts)
    is_in_rows = access.dims[-1] == len(shape) - 1 and view.strides[-1] == 1
    require(
        is_aligned and is_in_rows,
        transfer,
        f"must take rows that start at multiples of {ACCESS_BYTES} bytes, for TMA",
    )
    if access.mask is None:
        return
    need = "must have a mask that leaves out just what is beyond its tensor's edge, for TMA"
    ends = mask_ends(required(producer(access.mask, *MASKS), transfer, need), read)
    for dim, size, end in zip(access.dims, access.mask.type.shape, ends, strict=True):
        lane = Variable("lane", (0, size - 1)).index
        require(
            every([less(lane, end)]) in (ONE, every([less(corner[dim] + lane, shape[dim])])), transfer, need
        )


def _add_parameter(dispatch: Dispatch, tensor_map: TensorMap, read: IndexReader) -> ir.Value:
    function = dispatch.function
    launch = attributes.get(function, attributes.LAUNCH)
    launch["tensor_maps"] = [*launch.get("tensor_maps", []), tensor_map]
    attributes.put(function, attributes.LAUNCH, launch)
    parameter = body_of(function).add_argument(llvm.PointerType.get(), function.location)
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get([*function.type.inputs, parameter.type], []))
    if "arg_attrs" in function.attributes:
        function.arg_attrs = ir.ArrayAttr.get([*function.arg_attrs, ir.DictAttr.get({})])
    with at_start(function), when(less(thread_number(dispatch, read), 1)):
        hopper.prefetch(parameter)  # Or else the first copy would wait for the map before it could start.
    return parameter
