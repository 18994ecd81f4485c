"""Epilogue staging: accumulators go through shared memory, so that they leave in whole rows.

    vector.transfer_write %sums, %out      ->      gpu.barrier
                                                   vector.transfer_write %sums, %out {gcg.epilogue = "staged"}

In a matrix instruction's layout a lane has only two adjacent results, which is a narrow store. So each warp
gathers 16 rows at a time in a buffer of its own, on Hopper by stmatrix. Then its lanes store 16 bytes each,
or TMA stores the lot ("tma") while the warp goes on. The configuration's `slabs` says how many such buffers a
warp has.

`stage_epilogue` marks the writes that have the accumulators' layout, and so needs layouts. Vector
distribution then calls `store_staged` for them.
"""

from collections import defaultdict
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import gpu, llvm

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bits_of, bytes_of, element_of, integer, is_shared
from gpucodegen.compiler.ir.walk import body_of, enclosing, ops_in, terminator
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Layout, coalesced
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, STAGING_ROWS, panel_columns
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.layout.attribute import layouts_on
from gpucodegen.compiler.transforms.distribute.marks import EPILOGUE, LAYOUT, ORDERED, THREADS
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate, pointer_to
from gpucodegen.compiler.transforms.distribute.memory.tensor_maps import mapped
from gpucodegen.compiler.transforms.distribute.operands import plain_accumulator_layout
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment, pack
from gpucodegen.compiler.transforms.distribute.per_thread.stores import store_run
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Points, Tiles
from gpucodegen.formats.target import Target


def stage_epilogue(dispatch: Dispatch, _: Target) -> None:
    """Have the accumulators leave through shared memory, unless the configuration's epilogue is direct."""
    config, body = dispatch.config, body_of(dispatch.function)
    if config.epilogue == "direct":
        return
    _require_epilogue(dispatch, config.epilogue)
    for write in (
        op for op in ops_in(dispatch.function, "vector.transfer_write") if not is_shared(op.base.type)
    ):
        require(LAYOUT in write.attributes, write, f"must have a {LAYOUT}, as assign_layouts leaves it")
        if layouts_on(write, config) != [plain_accumulator_layout(write.valueToStore.type, config)]:
            continue
        attributes.put(write, EPILOGUE, config.epilogue)
        if write.operation.block == body:
            with before(write):
                gpu.BarrierOp()  # After it the operands' shared memory is free for the results.
        if config.epilogue == "tma":
            consumers = [body_of(op, 1) for op in enclosing(write, "scf.if") if THREADS in op.attributes]
            with ir.InsertionPoint(terminator(consumers[0] if consumers else body)), write.location:
                hopper.wait_for_boxes(pending=0)  # Shared memory must outlive them.


def store_staged(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    """No other warp looks into a warp's buffers, so it waits only for its own lanes."""
    dispatch, config, element = tiles.dispatch, tiles.dispatch.config, element_of(op.base.type)
    assert config.warps
    _require_epilogue(dispatch, epilogue := attributes.get(op, EPILOGUE))
    columns = panel_columns(op.valueToStore.type.shape[1] // config.warps[1], bytes_of(element))
    require(
        columns * bytes_of(element) >= 2 * ACCESS_BYTES,
        op,
        "has rows too short for any but a direct epilogue",
    )
    blocks = _runs_by_block(layout, columns, tiles.thread)
    dispatch.require_config(len(blocks) % config.slabs == 0, f"slabs that divide {len(blocks)}")
    warp, lane = divide(tiles.thread, Index.of(hopper.WARP))
    shape = [layout.thread_count // hopper.WARP, config.slabs, STAGING_ROWS, columns]
    staging = tiles.memory(allocate(dispatch, shape, element, ORDERED, attributes.SWIZZLED))
    box = mapped(dispatch, op, staging.base, tiles.read) if epilogue == "tma" else None
    has_stmatrix = "wgmma" in tiles.target.matrix_units and bits_of(element) == 16

    for number, ((top, left), runs) in enumerate(blocks.items()):
        slot = (warp, Index.of(number % config.slabs))
        fragments = [tiles.fragment(op.valueToStore, run) for run in runs]
        if box:
            hopper.wait_for_boxes(pending=config.slabs - 1)
        hopper.synchronize_warp()
        if has_stmatrix:
            _store_matrices(staging.base, slot, fragments, lane, tiles)
        for run, fragment in () if has_stmatrix else zip(runs, fragments, strict=True):
            staging.store(
                [(*slot, row - top, column - left) for row, column in run], [ONE] * len(run), fragment
            )
        if box:
            hopper.publish_stores()
        hopper.synchronize_warp()
        if box:
            with when(less(lane, 1)):
                source = pointer_to(staging.base, (*slot, ZERO, ZERO), tiles.read)
                hopper.store_box(box.parameter, IndexWriter().all(box.box(top, left)[0]), source)
            continue
        for run in coalesced(shape[2:], hopper.WARP, ACCESS_BYTES // bytes_of(element)).runs(lane):
            fragment = staging.load([(*slot, *point) for point in run], [ONE] * len(run))
            store_run(op, tuple((top + row, left + column) for row, column in run), fragment, ONE, tiles)


def _store_matrices(
    buffer: ir.Value, slot: Point, fragments: Sequence[Fragment], lane: Index, tiles: Tiles
) -> None:
    """A fragment covers 16 rows of 8 columns, and one stmatrix takes two."""
    half, row = divide(lane, Index.of(STAGING_ROWS))
    for first in range(0, len(fragments), 2):
        elements = (*fragments[first], *fragments[first + 1])
        pairs = [llvm.bitcast(integer(32), pack(elements[n : n + 2])) for n in range(0, len(elements), 2)]
        hopper.store_matrices(pointer_to(buffer, (*slot, row, (half + first) * 8), tiles.read), pairs)


def _require_epilogue(dispatch: Dispatch, epilogue: str) -> None:
    is_able = epilogue in INSTRUCTIONS[dispatch.config.instruction or ""].epilogues
    dispatch.require_config(is_able, "a direct epilogue, or one that its instruction can use,")


def _runs_by_block(layout: Layout, columns: int, thread: Index) -> dict[Point, list[Points]]:
    """A thread's runs, by the corner of the block of results that is staged with them."""
    top, left = layout.group_origin(thread, hopper.WARP)
    found: dict[Point, list[Points]] = defaultdict(list)
    for (row, column), run in zip(layout.offsets()[:: layout.run], layout.runs(thread), strict=True):
        found[top + row - row % STAGING_ROWS, left + column - column % columns].append(run)
    return found
