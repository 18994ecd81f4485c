"""The signature that every stage has."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpucodegen.formats.options import Options
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

# File names, relative to a kernel's built folder, and their contents.
Files = Mapping[str, bytes]

WARNING = "warning: "  # A build shows the lines that a stage prints after this. Others go only to its log.


@dataclass(frozen=True)
class Job:
    """A stage is `run(job: Job) -> Files`, a pure function. Options it does not declare are at default."""

    inputs: Files
    target: Target
    options: Options
    tuning: Mapping[str, Tuning] = field(default_factory=dict)  # By dispatch. Only configure is told.


@dataclass(frozen=True)
class Product:
    """What a job gave."""

    files: Files
    output: str  # All that it printed.
