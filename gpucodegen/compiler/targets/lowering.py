"""What the llvm stage asks of a vendor."""

from collections.abc import Callable, Sequence
from typing import Protocol

from mlir import ir

from gpucodegen.compiler.targets.amd.lowering import AmdLowering
from gpucodegen.compiler.targets.cpu.lowering import CpuLowering
from gpucodegen.compiler.targets.nvidia.lowering import NvidiaLowering
from gpucodegen.formats.target import Target
from gpucodegen.formats.vendors import VendorName

GLOBAL_SPACE = 1  # Both GPUs' back ends number it so, and to a CPU's it is plain memory.


class Lowering(Protocol):
    """Methods that return a value build their ops at the insertion point. Ids and values are i32."""

    dialect: str
    private_space: int
    passes: tuple[str, ...]  # Upstream's conversions of the vendor's higher-level ops.

    def annotate_module(self, module: ir.Module) -> None: ...

    def annotate_kernel(self, kernel: ir.OpView, block: Sequence[int]) -> None: ...

    def shared_memory(self, module: ir.Module, kernel: str, size: int) -> ir.Value:
        """A pointer to the kernel's `size` bytes of shared memory. Asked once for each kernel."""

    def thread_id(self, axis: str, bounds: ir.Attribute) -> ir.Value: ...

    def block_id(self, axis: str, bounds: ir.Attribute) -> ir.Value: ...

    def barrier(self, orders_global_memory: bool) -> None: ...

    def shuffle_xor(self, value: ir.Value, mask: ir.Value) -> ir.Value:
        """`value` as the lane whose number differs from ours by `mask` holds it."""


_LOWERINGS: dict[VendorName, Callable[[Target], Lowering]] = {
    "nvidia": lambda _: NvidiaLowering(),
    "amd": AmdLowering,
    "cpu": CpuLowering,
}


def lowering_for(target: Target) -> Lowering:
    return _LOWERINGS[target.vendor](target)
