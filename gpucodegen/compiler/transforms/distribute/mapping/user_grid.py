"""Mapping the outermost scf.forall of a user's schedule, or of a routine's tiles, to workgroups.

    forall (i, j) in (8, 4) {block<y>, block<x>}:      ->      gcg.launch = {grid = [4, 8, 1]}
      body(i, j)                                               body(block_id.y, block_id.x)

A 3-D mapping that is static and fits becomes the grid, and any other is numbered along x. Needs at most one
loop that is mapped to blocks, which is outermost and holds every write.
"""

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import block_loop, mapping_of, require_sound_nesting, trip_counts
from gpucodegen.compiler.analysis.resources import exceeded_limit
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start, before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.transforms.distribute.mapping.cyclic_distribution import (
    distributed_cyclically,
    inline_body,
)
from gpucodegen.compiler.transforms.distribute.mapping.forall import require_all_work, require_known_at_launch
from gpucodegen.formats.target import Target


def map_to_grid(dispatch: Dispatch, target: Target) -> None:
    """Make the grid of the loop that a schedule has mapped to blocks."""
    read, threads, grid = IndexReader(dispatch.function), dispatch.config.threads, [ONE] * 3
    require_sound_nesting(dispatch.function)
    loop = block_loop(dispatch.function)
    if loop and (mapping := mapping_of(loop)):
        counts = trip_counts(loop, read)
        require_known_at_launch(loop, counts, read)
        require_all_work(loop, dispatch)
        by_axis = dict(zip(mapping.axes, counts, strict=True))
        grid = [by_axis.get(axis, ONE) for axis in range(3)]
        is_static = all(count.constant is not None for count in counts)
        is_direct = is_static and not mapping.is_linear
        if not is_direct or exceeded_limit([size.as_size() for size in grid], threads, 0, target):
            is_direct = False
            grid = [Index.of(mapping.chosen[-1] + 1) if mapping.mask else product(counts), ONE, ONE]
        with at_start(dispatch.function):
            ids = [_block_id(axis, size, target, read) for axis, size in zip("xyz", grid, strict=True)]
        with before(loop):
            if is_direct:
                inline_body(loop, [ids[axis] for axis in mapping.axes], read)
            else:
                with (
                    distributed_cyclically(loop, mapping, ids[0], grid[0], read) as (point, runs),
                    when(runs),
                ):
                    inline_body(loop, point, read)
        loop.operation.erase()
    launch = {"grid": [size.as_size() for size in grid], "block": [threads, 1, 1]}
    attributes.put(dispatch.function, attributes.LAUNCH, launch)


def _block_id(axis: str, size: Index, target: Target, read: IndexReader) -> Index:
    if size == 1:
        return ZERO
    bound = ir.IntegerAttr.get(
        ir.IndexType.get(), max(min(size.bounds[1], target.max_grid[0] * target.max_grid[1]), 1)
    )
    return read(gpu.block_id(gpu.Dimension[axis], upper_bound=bound))
