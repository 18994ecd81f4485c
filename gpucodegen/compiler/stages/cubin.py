"""Assemble PTX with NVIDIA's ptxas, and keep its report of registers and spills."""

from gpucodegen.compiler.targets.tools import ptxas, run_tool
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    flags = [f"--gpu-name={job.target.chip}", "--verbose"]
    assembled = run_tool(ptxas(), flags, "kernel.ptx", job.inputs["kernel.ptx"])
    return {"kernel.cubin": assembled.binary, "ptxas.log": _without_timings(assembled.messages).encode()}


def _without_timings(log: str) -> str:
    return "".join(line for line in log.splitlines(keepends=True) if "Compile time" not in line)
