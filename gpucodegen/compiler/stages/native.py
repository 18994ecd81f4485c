"""Compile LLVM IR to a CPU's assembly and to an object file."""

from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    return Machine(job.target).assembly_and_object(job.inputs["kernel.ll"].decode())
