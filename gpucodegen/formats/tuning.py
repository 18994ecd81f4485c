"""The user's own choices for a dispatch, which win over the heuristics."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from gpucodegen.formats.lowering import Epilogue, Load, Reordering, SharedLayout
from gpucodegen.formats.options import PipelineName

# What the name of a dispatch's variant adds to its own, as in main_0_reduce_aligned_up_to_1024.
ALIGNED_SUFFIX = "aligned"
SHORT_SUFFIX = "up_to"  # And then the longest row that the variant takes.
_VARIANT = re.compile(rf"(_{ALIGNED_SUFFIX})?(_{SHORT_SUFFIX}_\d+)?$")


class Tuning(BaseModel):
    """The knobs are fields of LoweringConfig. The pipeline chooses any that is left out."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    digest: str | None = Field(
        None, pattern="^[0-9a-f]{16}$", description="Of the dispatch, as `tune` writes it"
    )
    all_launches: bool | None = Field(
        None, description="Whether it is for every launch of the dispatch's code, or the one that it names"
    )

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
    cluster: tuple[PositiveInt, PositiveInt] | None = None
    shared_layout: SharedLayout | None = None
    instruction: str | None = None
    warps: tuple[PositiveInt, PositiveInt] | None = None
    stages: PositiveInt | None = None
    loads: tuple[Load, Load] | None = None
    epilogue: Epilogue | None = None
    slabs: PositiveInt | None = None
    holds_queries: bool | None = None
    overlaps_softmax: bool | None = None
    ping_pong: bool | None = None

    def given(self, *names: str) -> dict[str, Any]:
        """The choices that were made: all of them, or those with one of the names."""
        return self.model_dump(
            exclude_none=True, include=set(names) or None, exclude={"digest", "all_launches"}
        )


def entries_by_dispatch(entries: Mapping[str, Tuning], digests: Mapping[str, str]) -> dict[str, str]:
    """For each dispatch that an entry is for, the entry's name. `digests` has the imported dispatches.

    An entry with no digest goes by its name. One with a digest goes to a dispatch with that digest and no
    other entry: the one that it names, if it can.
    """
    found = {
        name: name
        for name, entry in entries.items()
        if entry.digest in (None, digests.get(imported_name(name)))
    }
    for name in sorted(entries.keys() - found.keys()):
        suffix = name.removeprefix(imported_name(name))
        same = (other + suffix for other, digest in digests.items() if digest == entries[name].digest)
        if dispatch := next((each for each in same if each not in found), None):
            found[dispatch] = name
    return found


def imported_name(dispatch: str) -> str:
    """Of the dispatch that this one is, or is a variant of."""
    return _VARIANT.sub("", dispatch)


def merged_name(dispatch: str, merged: Mapping[str, str]) -> str:
    """Of the dispatch or variant that stands for this one. `merged` says that of imported dispatches."""
    general = imported_name(dispatch)
    return merged.get(general, general) + dispatch.removeprefix(general)


def is_short_variant(name: str, general: str) -> bool:
    """There is no such variant once `general` is tuned, as that then takes rows of every length."""
    return re.fullmatch(rf"{re.escape(general)}_{SHORT_SUFFIX}_\d+", name) is not None
