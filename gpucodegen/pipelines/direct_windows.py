"""Pooling and thin convolutions: a thread takes a block of results, and loads their windows once."""

import math
from collections.abc import Sequence

from gpucodegen.analysis.bodies import combination
from gpucodegen.analysis.contraction import find_contraction
from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.walks import walks_of
from gpucodegen.analysis.windows import Slide, slides_of
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.types import bytes_of
from gpucodegen.layouts.shared import aligned
from gpucodegen.model.lowering import LoweringConfig, Rejection
from gpucodegen.model.target import Target
from gpucodegen.model.tuning import Tuning
from gpucodegen.pipelines.pipeline import Pipeline
from gpucodegen.pipelines.sizing import even_share, is_power_of_two, largest_divisor, stored_width
from gpucodegen.symbolic.division import ceildiv
from gpucodegen.symbolic.index import product
from gpucodegen.symbolic.shapes import Shape, estimate
from gpucodegen.transforms.distribute.engine import distribute_vectors
from gpucodegen.transforms.distribute.mapping import map_to_threads, map_to_workgroups
from gpucodegen.transforms.tile.tiling import to_serial_steps, to_threads, to_workgroups
from gpucodegen.transforms.vectorize.tiles import to_vectors

_THREADS = 128
_THREADS_ALONG_CHANNELS = 32  # The others take neighbouring windows, which meet in the L1 cache.
_RESULT_BYTES = 128  # That a thread accumulates.
_UNROLLED = 16  # Places of the window.
_MOST_ROWS = 4
_LOADS = 20  # Different places of the input that a thread holds at once.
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
        steps = tuning.serial_tiles or [_step(dispatch.extents(*each)) for each in dispatch.serial_loops()]
        places = dict(zip(op.reduced, steps[0], strict=True))
        room = _RESULT_BYTES // max(4, sum(bytes_of(each.yielded[0].type) for each in dispatch.reductions))
        dividing = tuple(map(math.gcd, (each.content for each in extents), tuning.workgroup_tile or ()))
        lengths = dividing or [extent.content for extent in extents]
        block = tuning.thread_tile or _block(
            lengths, width // math.gcd(width, _stride(dispatch)), room, filters, slides, places
        )
        if len(block) != len(extents):
            return Rejection(f"its thread_tile needs {len(extents)} sizes")
        tile = tuning.workgroup_tile or _tile(extents, block, slides, min(_THREADS, target.max_threads))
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
    distribute = (map_to_workgroups, map_to_threads, distribute_vectors)


def _filter_loop(dispatch: Dispatch, slides: Sequence[Slide]) -> int | None:
    """Of a convolution with several filters for each input."""
    if not slides or not (contraction := find_contraction(dispatch)):
        return None
    sides = zip((contraction.m, contraction.n), contraction.sides, strict=True)
    return next((loop for loop, side in sides if slides[0].row not in side.loops), contraction.n)


def _stride(dispatch: Dispatch) -> int:
    """How far apart the windows of adjacent results are, if near. A thread then takes fewer results."""
    walks = walks_of(dispatch.reductions[0], IndexReader(dispatch.function))
    step = walks[0].step(len(dispatch.rows) - 1) if walks else 1
    return step if 0 < step <= _LONGEST_STRIDE else 1


def _unsuitable(dispatch: Dispatch, slides: Sequence[Slide], filters: int | None) -> Rejection | None:
    op, rows = dispatch.reductions[0], dispatch.row_extents
    window = dispatch.extents(op, op.reduced)
    places = estimate(product(window))
    # Windows that do not overlap are just a short reduction, which is taken for one if it has two sides.
    if not slides and (len(window) < 2 or places > _UNROLLED or find_contraction(dispatch)):
        return Rejection("it has no window")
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


def _step(window: Shape) -> tuple[int, ...]:
    """The innermost loops are unrolled, as far as they fit whole."""
    step: list[int] = []
    for extent in reversed(window):
        room = _UNROLLED // math.prod(step)
        fits = extent.bounds[1] <= room
        step.insert(0, extent.bounds[1] if fits else 1 if step else largest_divisor(extent.content, room))
    return tuple(step)


def _block(
    lengths: Sequence[int],
    width: int,
    room: int,
    filters: int | None,
    slides: Sequence[Slide],
    places: dict[int, int],
) -> list[int]:
    """A vector of results, then what shares their input. Each side divides its loop, so none is masked."""
    block, last = [1] * len(lengths), len(lengths) - 1
    block[last] = math.gcd(lengths[last], width)
    if filters == last and block[last] == lengths[last] and last:  # The groups follow on in memory.
        block[last - 1] = math.gcd(lengths[last - 1], width // block[last])
    elif filters is not None:
        block[filters] = largest_divisor(lengths[filters], max(room // block[last], block[filters]))

    def loads(trial: Sequence[int]) -> int:
        return math.prod(slide.reach(trial[slide.row], places[slide.window]) for slide in across)

    across = [slide for slide in slides if slide.row != last]
    for slide in across:
        for rows in range(2, room * block[slide.row] // math.prod(block) + 1):
            trial = [rows if loop == slide.row else size for loop, size in enumerate(block)]
            shares = slide.reach(rows, places[slide.window]) < rows * places[slide.window]
            if shares and lengths[slide.row] % rows == 0 and rows <= _MOST_ROWS and loads(trial) <= _LOADS:
                block = trial
    return block


def _tile(extents: Shape, block: Sequence[int], slides: Sequence[Slide], threads: int) -> list[int]:
    counts: list[int] = []
    for loop in reversed(range(len(extents))):
        room = threads // math.prod(counts)
        if not counts and any(slide.row != loop for slide in slides):
            room = min(room, _THREADS_ALONG_CHANNELS)
        counts.insert(0, even_share(ceildiv(extents[loop], block[loop]), room, is_outermost=loop == 0))
    return [count * size for count, size in zip(counts, block, strict=True)]
