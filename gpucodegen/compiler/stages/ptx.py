"""Compile LLVM IR to NVIDIA's PTX."""

from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    return {"kernel.ptx": Machine(job.target).assembly(job.inputs["kernel.ll"].decode())}
