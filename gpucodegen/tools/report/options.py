"""The choices of a report."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FilePath, field_validator

from gpucodegen.compiler.targets.tools import banner
from gpucodegen.tools.inspection.diff.sides import is_build
from gpucodegen.tools.inspection.listings import disassembler


class PageOptions(BaseModel):
    """Nobody sets this. It is in the job's key, so that pages get the SASS of today's nvdisasm."""

    disassembler: str | None = Field(
        default_factory=lambda: banner(Path(tool)) if (tool := disassembler()) else None
    )


class ReportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timings: tuple[FilePath, ...] = Field(
        (), description="The bundle's results.json, or what `profile --json` printed"
    )
    counters: bool = Field(True, description="Whether to profile the kernels that have no profile yet")
    against: Path | None = Field(None, description="Another build's output folder, to compare this with")

    @field_validator("against")
    @classmethod
    def _holds_a_build(cls, folder: Path | None) -> Path | None:
        if folder and not is_build(str(folder)):
            raise ValueError("should be a folder that holds a build")
        return folder
