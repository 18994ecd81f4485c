"""What a matmul's tiles ask of the chip, for the model of time."""

import math
from collections.abc import Callable

from gpucodegen.compiler.performance.time_model import Demand, Work
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.formats.lowering import LoweringConfig

_INSTRUCTIONS_PER_ACCESS = {"tma": 0, "async": 3, "registers": 6}  # With its address and its mask.
_INSTRUCTIONS_PER_STEP = 30  # Of each thread: the barrier, the counters, and the wait until all are past it.
_EXPOSED_IN_STEP = 0.5


def matmul_demand(
    problem: MatmulProblem, tile: Tile, config: LoweringConfig, size_of: Callable[[Index], int]
) -> Demand:
    work, extents = problem.work, list(map(size_of, problem.work.extents))
    m, n, k = (extents[loop] for loop in (work.m, work.n, work.k))
    depth = math.prod(extents[loop] for loop in work.op.reduced)
    batch = math.prod(extents) // max(m * n * depth, 1)
    down, across, steps = -(-m // tile.m), -(-n // tile.n), depth // max(k, 1) * -(-k // tile.k)
    longest, used = steps, 1.0
    if groups := problem.groups:  # Were they even, each group after the first would share one tile.
        count, tiles = extents[groups.loop], down if groups.rows == work.m else across
        each = min(tiles + count - 1, extents[groups.rows], tiles * count) / max(tiles, 1)
        used, longest = each / max(count, 1), steps * math.ceil(each) // max(count, 1)
    columns, (left, right) = tile.n * problem.products, problem.stored_bytes

    access = problem.vector_width if problem.has_runs else 1
    accesses = zip((tile.m * tile.k / access, columns * tile.k / access), config.loads, strict=True)
    # Each warp reads its rows and its columns. For wgmma, so does each 64 rows of a warpgroup.
    readers = tile.m // problem.instruction.tile[0] if problem.instruction.is_async else tile.warps[0]
    is_in_step = not problem.instruction.is_async  # The warps that multiply also load, and read fragments.
    fragments = (tile.m * tile.warps[1] + columns * readers) * tile.k
    elements = fragments + (tile.m + columns) * tile.k * is_in_step
    own = (
        fragments * problem.instruction.readers_of_an_element / problem.vector_width
        + config.threads * _INSTRUCTIONS_PER_STEP
    )
    step = Work(
        operations=2 * tile.m * columns * tile.k,
        instructions=sum(count * _INSTRUCTIONS_PER_ACCESS[load] for count, load in accesses)
        + problem.unpacked(tile) * problem.instructions_to_unpack
        + own * is_in_step,
        shared_bytes=elements * problem.operand_bytes,
        port_bytes=(min(tile.m, m) * left + min(tile.n, n) * problem.products * right) * tile.k,
    )
    loaded = m * across * left / config.cluster[1] + n * problem.products * down * right / config.cluster[0]
    return Demand(
        tiles=batch * down * across,
        step=step,
        operations=2 * math.prod(extents) * problem.products * used,
        steps=steps * used,
        longest=longest,
        cache_bytes=batch * (loaded * depth * used + m * n * problem.result_bytes),
        exposed=1 if problem.instruction.unit == "fma" else _EXPOSED_IN_STEP * is_in_step,
        stored_bytes=min(tile.m, m) * min(tile.n, n) * problem.result_bytes,
        **problem.common_demand(config, size_of, accumulators=tile.m * columns),
    )
