"""The programs that stages call, and what a build does without them."""

from gpucodegen.compiler.stages.table import STAGES, Stage
from gpucodegen.compiler.targets import tools
from gpucodegen.formats.target import Target

NO_LINKER = (
    "note: no linker, so AMD builds end at kernel.o; for kernel.hsaco, "
    "put ld.lld 19 or later on PATH (apt install lld-19) or install ROCm"
)


def runnable_stages(target: Target) -> list[Stage]:
    return [stage for stage in STAGES[target.vendor] if stage.program != "linker" or tools.linker()]


def lacks_linker(target: Target) -> bool:
    return len(runnable_stages(target)) < len(STAGES[target.vendor])
