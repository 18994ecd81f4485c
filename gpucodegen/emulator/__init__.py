"""A GPU made of llvmlite: it runs kernel.ll on the host, and checks what hardware would not.

It shares no layout table with the compiler, so that a wrong layout gives a wrong answer here too.

    device.py       takes a launch from the runtime
    translation/    rewrites the kernel as host code for one thread, which machine.py links against native/
    native/         checks each load and store: its bounds (addresses.py), and for races (ordering.py)
    scheduler.py    runs a batch of workgroups (batch.py) until each thread stops at an operation,
                    an instruction that involves other threads (operation.py)
    instructions/   computes those in NumPy, for all the waiting warps at once

reports.py and deadlocks.py explain a fault, and trace.py records accesses for the profiler. interpreter/ is
a second engine, for the MLIR files that come before kernel.ll.
"""

from gpucodegen.emulator.device import EmulatedDevice, run_kernel
from gpucodegen.emulator.faults import KernelFault, UnsupportedKernel
from gpucodegen.emulator.trace import Request, Trace

__all__ = ["EmulatedDevice", "KernelFault", "Request", "Trace", "UnsupportedKernel", "run_kernel"]
