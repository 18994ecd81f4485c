"""The user's own choices for a dispatch, which win over the heuristics."""

from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from gpucodegen.formats.lowering import Epilogue, Load, Reordering, SharedLayout
from gpucodegen.formats.options import PipelineName


class Tuning(BaseModel):
    """The fields are those of LoweringConfig. The pipeline chooses any that is left out."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    pipeline: PipelineName | None = None
    threads: PositiveInt | None = None
    workgroup_tile: tuple[PositiveInt, ...] | None = None
    serial_tiles: tuple[tuple[PositiveInt, ...], ...] | None = None
    thread_tile: tuple[PositiveInt, ...] | None = None
    threads_across: PositiveInt | None = None
    vector_width: PositiveInt | None = None
    realigns: bool | None = None
    reordering: Reordering | None = None
    persistent: bool | None = None
    shared_layout: SharedLayout | None = None
    instruction: str | None = None
    warps: tuple[PositiveInt, PositiveInt] | None = None
    stages: PositiveInt | None = None
    loads: tuple[Load, Load] | None = None
    epilogue: Epilogue | None = None
    slabs: PositiveInt | None = None
    holds_queries: bool | None = None

    def given(self, *names: str) -> dict[str, Any]:
        """The choices that were made: all of them, or those with one of the names."""
        return self.model_dump(exclude_none=True, include=set(names) or None)
