"""Link the object file into a code object that ROCm can load."""

from gpucodegen.compiler.targets.tools import OLDEST_LINKER, linker, run_tool
from gpucodegen.errors import UserError
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    lld = linker()
    if lld is None:
        raise UserError(f"linking needs ld.lld {OLDEST_LINKER} or later: install ROCm or Debian's lld-19")
    linked = run_tool(lld, ["-shared", "--no-undefined", "--threads=1"], "kernel.o", job.inputs["kernel.o"])
    return {"kernel.hsaco": linked.binary}
