"""The choices of a report."""

from pydantic import BaseModel, ConfigDict, Field, FilePath

from gpucodegen.inspection.listings import disassembler


class PageOptions(BaseModel):
    """Nobody sets this. It is in the job's key, so that pages gain their SASS once they can."""

    has_disassembler: bool = Field(default_factory=lambda: disassembler() is not None)


class ReportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timings: tuple[FilePath, ...] = Field((), description="Files such as the bundle's results.json")
    counters: bool = Field(True, description="Whether to profile the kernels that have no profile yet")
