"""The choices of a tuning run."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator


class TuneOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kernels: tuple[str, ...] = Field((), description="Short names; by default all")
    dispatches: tuple[str, ...] = Field((), description="By default all that the sizes launch")
    budget: PositiveInt = Field(24, description="Candidates to compile for each dispatch")
    by: Literal["auto", "time", "counters"] = Field("auto", description="auto takes time if there is a GPU")
    sizes: dict[str, PositiveInt] = Field({}, description="Dynamic sizes, by their names in launch.json")
    export: Path | None = Field(None, description="A folder to put the candidates in, for another machine")
    timings: Path | None = Field(None, description="The results.json from that machine")
    dry_run: bool = Field(False, description="Whether to leave the tuning files alone")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.timings and (self.export or self.by == "counters"):
            raise ValueError("timings come from a GPU, so they go with neither export nor by=counters")
        return self


class Count(BaseModel):
    """Which launch the counters are wanted for."""

    dispatch: str
    sizes: dict[str, int]
