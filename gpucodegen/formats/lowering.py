"""How one dispatch is to be lowered: what the configure stage writes on its function."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt

from gpucodegen.formats.options import PipelineName

# How an operand's tile gets into shared memory: by loads and stores, cp.async or Hopper's copy engine.
Load = Literal["registers", "async", "tma"]
# How results leave: straight from the accumulators, or from shared memory by threads or the copy engine.
Epilogue = Literal["direct", "staged", "tma"]
SharedLayout = Literal["swizzled", "padded"]
# The order of the tiles: by rows, in bands that keep operands in the L2 cache, by columns, or by their work.
Reordering = Literal["none", "swizzle", "transpose", "longest_first"]


class LoweringConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    pipeline: PipelineName
    strategy: str = ""  # Which of the pipeline's ways, if it has several.
    reason: str
    declined: dict[str, str] = {}  # Why each pipeline ahead of this one did not take the dispatch.
    threads: PositiveInt
    workgroup_tile: tuple[PositiveInt, ...]  # For each of the dispatch's rows.
    # For each op that has other loops than the rows, in order: how much of each it takes at a time.
    serial_tiles: tuple[tuple[PositiveInt, ...], ...] = ()
    thread_tile: tuple[PositiveInt, ...] | None = (
        None  # The part of the workgroup's that a thread takes alone.
    )
    threads_across: PositiveInt | None = None  # Along the loop that is contiguous in memory, if not all.
    vector_width: PositiveInt = 1  # Adjacent elements that a thread takes together.
    realigns: bool = False  # Misaligned runs are read by aligned accesses, and shifted.
    reordering: Reordering = "none"
    persistent: bool = False  # A workgroup for each compute unit, which takes tile after tile.
    cluster: tuple[PositiveInt, PositiveInt] = (1, 1)  # Tiles, down and across, that share their loads.
    shared_layout: SharedLayout = "swizzled"
    shared_bytes: NonNegativeInt = 0  # An upper bound, because later stages cannot backtrack.
    missed: PipelineName | None = None  # For a large dispatch in scalar code: the pipeline for its kind.

    # The rest are for contractions.
    instruction: str | None = None
    warps: tuple[PositiveInt, PositiveInt] | None = None  # Down and across the tile. For wgmma, warpgroups.
    stages: PositiveInt = 1  # Steps of the reduction that shared memory holds at once.
    loads: tuple[Load, Load] = ("registers", "registers")
    epilogue: Epilogue = "direct"
    slabs: PositiveInt = 1  # Pieces of the result that a warp can have waiting in shared memory.
    holds_queries: bool = False  # Attention keeps them in registers, and not in shared memory.
    overlaps_softmax: bool = False  # Attention does it while the last step's weights multiply their values.
    ping_pong: bool = False  # Attention's two warpgroups take turns at the tensor cores.

    @property
    def has_room_to_exchange(self) -> bool:
        """Whether threads may pass tiles through shared memory, which staged operands would fill."""
        return not self.instruction or self.strategy == "sliced_k"


@dataclass(frozen=True)
class Rejection:
    reason: str
