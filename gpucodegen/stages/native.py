"""Compile LLVM IR to a CPU's assembly and to an object file."""

from gpucodegen.model.stage import Files, Job
from gpucodegen.targets.machine import Machine


def run(job: Job) -> Files:
    return Machine(job.target).assembly_and_object(job.inputs["kernel.ll"].decode())
