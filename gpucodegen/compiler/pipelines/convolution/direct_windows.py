"""Pooling and thin convolutions: a thread takes a block of results, and loads their windows once."""

import math
from collections.abc import Sequence

from gpucodegen.compiler.analysis.access_patterns import access_patterns_of
from gpucodegen.compiler.analysis.all_pairs import find_count, find_scan
from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.windows import Slide, slides_of
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.convolution.window_blocks import (
    UNROLLED,
    sliding_block,
    square_block,
    tile_of_blocks,
    window_step,
)
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import is_power_of_two, stored_width
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_whole_warps, map_to_workgroups
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.tiling import to_serial_steps, to_threads, to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_THREADS = 128
_RESULT_BYTES = 128  # That a thread accumulates.
_MOST_TERMS = 4096  # That tuning may have a thread unroll.
_LONGEST_STRIDE = 2
_SMALL_WINDOW = 128
_ROWS_PER_PLACE = 16  # With fewer results for each place of a large window, threads should share it.
_FILTERS_FOR_MATRIX_UNITS = 8
_FILTERS_FOR_TILES = 4


class DirectWindows(Pipeline):
    name = "tile_and_fuse"
    strategy = "direct"
    is_refinement = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if not dispatch.reductions or len(dispatch.rows) != dispatch.root.rank or not dispatch.rows:
            return Rejection("it has no window")
        op, extents = dispatch.reductions[0], dispatch.row_extents
        slides = slides_of(op, IndexReader(dispatch.function))
        filters = _filter_loop(dispatch, slides)
        if rejection := _unsuitable(dispatch, slides, filters):
            return rejection

        width = tuning.vector_width or stored_width(dispatch)
        steps = tuning.serial_tiles or [
            window_step(dispatch.extents(*each)) for each in dispatch.serial_loops()
        ]
        places = dict(zip(op.reduced, steps[0], strict=True))
        room = _RESULT_BYTES // max(4, sum(bytes_of(each.yielded[0].type) for each in dispatch.reductions))
        dividing = tuple(map(math.gcd, (each.content for each in extents), tuning.workgroup_tile or ()))
        lengths = dividing or [extent.content for extent in extents]
        inner = _transposed_loop(dispatch)
        if inner is None:
            default = sliding_block(
                lengths, width // math.gcd(width, _stride(dispatch)), room, filters, slides, places
            )
        else:
            default = square_block(lengths, inner, width, room)
        block = tuning.thread_tile or default
        if len(block) != len(extents):
            return Rejection(f"its thread_tile needs {len(extents)} sizes")
        threads = min(_THREADS, target.max_threads)
        tile = tuning.workgroup_tile or tile_of_blocks(extents, block, slides, inner, threads)
        if any(size % part for size, part in zip(tile, block, strict=True)):
            return Rejection("its thread_tile must divide its workgroup_tile")
        if not is_power_of_two(width):
            return Rejection("its vector_width must be a power of two")
        if math.prod(block) * max(map(math.prod, steps)) > _MOST_TERMS:
            return Rejection(f"a thread would unroll over {_MOST_TERMS} terms")
        return LoweringConfig(
            pipeline=self.name,
            reason="a reduction over a window, too thin for the matrix units",
            threads=aligned(math.prod(tile) // math.prod(block), target.warp_size),
            workgroup_tile=tuple(tile),
            thread_tile=tuple(block),
            serial_tiles=tuple(steps),
            vector_width=width,
        )

    tile = (to_workgroups, to_threads, to_serial_steps)
    vectorize = (to_vectors,)
    distribute = (map_to_workgroups, map_to_whole_warps, assign_layouts, distribute_vectors)


def _filter_loop(dispatch: Dispatch, slides: Sequence[Slide]) -> int | None:
    """Of a convolution with several filters for each input."""
    if not slides or not (contraction := find_contraction(dispatch)):
        return None
    sides = zip((contraction.m, contraction.n), contraction.sides, strict=True)
    return next((loop for loop, side in sides if slides[0].row not in side.loops), contraction.n)


def _stride(dispatch: Dispatch) -> int:
    """How far apart the windows of adjacent results are, if near. A thread then takes fewer results."""
    patterns = access_patterns_of(dispatch.reductions[0], IndexReader(dispatch.function))
    step = patterns[0].step(len(dispatch.rows) - 1) if patterns else 1
    return step if 0 < step <= _LONGEST_STRIDE else 1


def _transposed_loop(dispatch: Dispatch) -> int | None:
    """The row loop along which the input is contiguous, if the result's last is far apart there."""
    patterns = access_patterns_of(dispatch.reductions[0], IndexReader(dispatch.function))
    last = len(dispatch.rows) - 1
    if not patterns or patterns[0].step(last) <= _LONGEST_STRIDE:
        return None
    return next((loop for loop in range(last) if patterns[0].step(loop) == 1), None)


def _unsuitable(dispatch: Dispatch, slides: Sequence[Slide], filters: int | None) -> Rejection | None:
    op, rows = dispatch.reductions[0], dispatch.row_extents
    window = dispatch.extents(op, op.reduced)
    places = estimate(product(window))
    # Windows that do not overlap are just a short reduction, which is taken for one if it has two sides.
    if not slides and (len(window) < 2 or places > UNROLLED or find_contraction(dispatch)):
        return Rejection("it has no window")
    if find_scan(dispatch) or find_count(dispatch):
        return Rejection("it is a scan or a sort")
    if not all(map(combination, dispatch.reductions)):
        return Rejection("its reduction must be taken in order")
    if name := dispatch.scalar_only_op():
        return Rejection(f"{name} has no vector form")
    most = _FILTERS_FOR_MATRIX_UNITS if places <= _SMALL_WINDOW else _FILTERS_FOR_TILES
    if filters is not None and estimate(rows[filters]) >= most:
        return Rejection("it has filters enough for a matrix product")
    if filters is None and places > _SMALL_WINDOW and estimate(product(rows)) < places * _ROWS_PER_PLACE:
        return Rejection("it has few windows, and large ones")
    return None
