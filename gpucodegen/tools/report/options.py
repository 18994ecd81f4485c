"""The choices of a report."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FilePath

from gpucodegen.compiler.targets.tools import banner
from gpucodegen.tools.inspection.listings import disassembler


class PageOptions(BaseModel):
    """Nobody sets this. It is in the job's key, so that pages get the SASS of today's nvdisasm."""

    disassembler: str | None = Field(
        default_factory=lambda: banner(Path(tool)) if (tool := disassembler()) else None
    )


class ReportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timings: tuple[FilePath, ...] = Field((), description="Files such as the bundle's results.json")
    counters: bool = Field(True, description="Whether to profile the kernels that have no profile yet")
