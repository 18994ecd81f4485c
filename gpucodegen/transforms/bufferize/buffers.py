"""From tensors to memrefs."""

from mlir import ir
from mlir.dialects import func, memref

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir import schedule
from gpucodegen.ir.build import at_start, before
from gpucodegen.ir.cleanup import erase_unused
from gpucodegen.ir.module import run_passes
from gpucodegen.ir.types import is_shared
from gpucodegen.ir.views import buffer_of
from gpucodegen.ir.walk import body_of, ops_in, producer, replace, terminator


def to_memrefs(module: ir.Module) -> None:
    script = """transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root
        {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} : ($) -> $"""
    schedule.apply(module.operation, script)
    # The copies of a tile onto itself go once CSE shows that both sides are one view.
    run_passes(module.operation, "canonicalize", "cse", "canonicalize")


def drop_results(dispatch: Dispatch) -> None:
    """A kernel returns nothing: its results are in the buffers that it was given."""
    function = dispatch.function
    end = terminator(body_of(function))
    assert not any(producer(buffer_of(result)) for result in end.operands), (
        "a result was not written in place"
    )
    with before(end):
        func.return_([])
    end.operation.erase()
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get(function.type.inputs, []))
    erase_unused(function)


def hoist_allocations(dispatch: Dispatch) -> None:
    """A kernel cannot allocate as it runs. What is not shared is a thread's own."""
    if dispatch.config.pipeline == "transform_dialect":  # Where each stands says whose it will be.
        return
    for allocation in ops_in(dispatch.function, "memref.alloc"):
        type_ = allocation.result.type
        if type_.has_static_shape:  # Any other only gives a loop its extent, and is never read.
            with at_start(dispatch.function), allocation.location:
                replace(allocation, (memref.alloc if is_shared(type_) else memref.alloca)(type_, [], []))
