"""Compile LLVM IR to an AMD object file, and list what that holds."""

from gpucodegen.compiler.targets.amd.listing import FEATURE, listing_in, without_listing
from gpucodegen.compiler.targets.amd.scalar_loads import has_misaligned_scalar_load, without_scalar_loads
from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.errors import CompileError
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    machine, text = Machine(job.target, FEATURE), job.inputs["kernel.ll"].decode()
    listing = listing_in(listed := machine.object_code(text))
    if has_misaligned_scalar_load(listing):
        listing = listing_in(listed := machine.object_code(without_scalar_loads(text)))
    if has_misaligned_scalar_load(listing):
        raise CompileError("LLVM made a misaligned scalar load, which would read the wrong word")
    return {"kernel.s": listing, "kernel.o": without_listing(listed)}
