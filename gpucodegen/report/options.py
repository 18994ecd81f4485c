"""The choices of a report."""

from pydantic import BaseModel, ConfigDict, Field, FilePath


class ReportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timings: tuple[FilePath, ...] = Field((), description="Files such as the bundle's results.json")
    counters: bool = Field(True, description="Whether to profile the kernels that have no profile yet")
