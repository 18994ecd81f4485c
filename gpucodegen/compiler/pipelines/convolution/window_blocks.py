"""How much of a window a thread unrolls, and which results it and its workgroup take."""

import math
from collections.abc import Sequence

from gpucodegen.compiler.analysis.windows import Slide
from gpucodegen.compiler.pipelines.sizing import even_share, largest_divisor
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.shapes import Shape

_THREADS_ALONG_CHANNELS = 32  # The others take neighbouring windows, which meet in the L1 cache.
_THREADS_ALONG_TRANSPOSED = 4  # The rest of a warp follows the input.
UNROLLED = 16  # Places of the window.
_MOST_ROWS = 4
_LOADS = 20  # Different places of the input that a thread holds at once.


def window_step(window: Shape) -> tuple[int, ...]:
    """The innermost loops are unrolled, as far as they fit whole."""
    step: list[int] = []
    for extent in reversed(window):
        room = UNROLLED // math.prod(step)
        fits = extent.bounds[1] <= room
        step.insert(0, extent.bounds[1] if fits else 1 if step else largest_divisor(extent.content, room))
    return tuple(step)


def sliding_block(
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


def square_block(lengths: Sequence[int], inner: int, width: int, room: int) -> list[int]:
    """A vector of the input's by a vector of the result's, as when a transpose follows."""
    block = [1] * len(lengths)
    block[inner] = math.gcd(lengths[inner], width)
    block[-1] = math.gcd(lengths[-1], width, max(room // block[inner], 1))
    return block


def tile_of_blocks(
    extents: Shape, block: Sequence[int], slides: Sequence[Slide], inner: int | None, threads: int
) -> list[int]:
    counts, last = [1] * len(extents), len(extents) - 1
    for loop in sorted(range(len(extents)), key=lambda loop: (loop not in (last, inner), -loop)):
        room = threads // math.prod(counts)
        if loop == last and inner is not None:
            room = min(room, _THREADS_ALONG_TRANSPOSED)
        elif loop == last and any(slide.row != loop for slide in slides):
            room = min(room, _THREADS_ALONG_CHANNELS)
        counts[loop] = even_share(ceildiv(extents[loop], block[loop]), room, is_outermost=loop == 0)
    return [count * size for count, size in zip(counts, block, strict=True)]
