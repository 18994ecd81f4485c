"""What attention's tiles ask of the chip, for the model of time."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from gpucodegen.compiler.performance.time_model import Demand, Work
from gpucodegen.compiler.pipelines.attention.problem import AttentionProblem, StepsProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.formats.lowering import LoweringConfig

# A maximum, a difference, a scale, a sum and half a conversion; and an exponential, which takes eight turns.
_INSTRUCTIONS_PER_SCORE = 12.5
_SAMPLES = 5  # Of the tiles of queries, evenly spaced from the first to the last.


class Widths(NamedTuple):
    """Of all the heads of a tile's products, of all its sums, and of all that a step loads."""

    heads: int
    sums: int
    loaded: int


def attention_demand(
    problem: AttentionProblem, tile: Tile, config: LoweringConfig, size_of: Callable[[Index], int]
) -> Demand:
    head = -(-size_of(problem.work.extents[problem.work.head]) // tile.head) * tile.head
    return stepping_demand(problem, tile, config, size_of, Widths(head, tile.n, head + tile.n))


def stepping_demand(
    problem: StepsProblem[Any],
    tile: Tile,
    config: LoweringConfig,
    size_of: Callable[[Index], int],
    widths: Widths,
) -> Demand:
    work, sizes = problem.work, problem.workgroup_tile(tile.m, tile.n)
    counts = [-(-size_of(work.extents[axis]) // size) for axis, size in enumerate(sizes)]
    places = {(counts[work.m] - 1) * each // (_SAMPLES - 1) for each in range(_SAMPLES)}
    steps = [size_of(problem.steps(tile, Index.of(max(place, 0)))) for place in places]
    loaded = tile.k * widths.loaded * problem.operand_bytes
    queries = tile.m * widths.heads * problem.operand_bytes
    multiplied = tile.k * (widths.heads + widths.sums)
    step = Work(
        operations=2 * tile.m * multiplied,
        instructions=tile.m * (tile.k * _INSTRUCTIONS_PER_SCORE + tile.n),
        shared_bytes=multiplied * problem.operand_bytes * tile.warps[0]
        + queries * (not config.holds_queries),
        port_bytes=loaded,
    )
    stored = tile.m * tile.n * problem.result_bytes
    return Demand(
        tiles=math.prod(counts),
        step=step,
        steps=fmean(steps),
        longest=max(steps),
        cache_bytes=math.prod(counts) * (fmean(steps) * loaded + queries + stored),
        operations=math.prod(counts) * fmean(steps) * step.operations,
        has_softmax=True,
        stored_bytes=stored,
        exposed=_exposed(problem, tile, config),
        **problem.common_demand(config, size_of, accumulators=tile.m * (widths.sums + tile.k)),
    )


def _exposed(problem: StepsProblem[Any], tile: Tile, config: LoweringConfig) -> float:
    """Of the softmax. FlashAttention-3 reports 14% more time with neither way to hide it, and 5% with one."""
    if problem.instruction.is_async and tile.warps[0] == 1:  # No other warpgroup fills its gaps.
        return 0.5 if config.overlaps_softmax else 1
    return (0.2, 0.07, 0)[config.overlaps_softmax + config.ping_pong]
