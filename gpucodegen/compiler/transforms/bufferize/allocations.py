"""Buffer hoisting: move allocations to the kernel's start, since it cannot allocate as it runs.

    scf.forall                                  %a = memref.alloc() in shared memory
      %a = memref.alloc() in shared memory  ->  %b = memref.alloca()
      %b = memref.alloc()                       scf.forall

What is not shared is a thread's own. One with a dynamic shape stays.
"""

from mlir.dialects import memref

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import at_start
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import ops_in, replace


def hoist_allocations(dispatch: Dispatch) -> None:
    if dispatch.config.pipeline == "transform_dialect":  # Where each stands says whose it will be.
        return
    for allocation in ops_in(dispatch.function, "memref.alloc"):
        type_ = allocation.result.type
        if type_.has_static_shape:  # Any other only gives a loop its extent, and is never read.
            with at_start(dispatch.function), allocation.location:
                replace(allocation, (memref.alloc if is_shared(type_) else memref.alloca)(type_, [], []))
