"""What holds for every target of a vendor. Shared code asks these facts, and never for the vendor's name."""

from dataclasses import dataclass
from typing import Literal

VendorName = Literal["nvidia", "amd", "cpu", "vulkan"]
Processor = Literal["gpu", "cpu"]


@dataclass(frozen=True)
class Vendor:
    processor: Processor = "gpu"  # Which pipelines it tries.
    is_emulated: bool = False  # Otherwise its own device runs the binary, wherever a GPU's is emulated.
    uses_llvm: bool = True  # Its last .mlir file is in the llvm dialect.
    takes_routines: bool = False  # Those that the source gives in LLVM IR.
    has_unaligned_loads: bool = False  # A vector needs only the alignment of its elements.
    has_buffer_loads: bool = False  # They give zeros beyond the end.
    has_few_registers: bool = False  # Each of 1024 threads gets only 64.
    shared_memory_is_dynamic: bool = False  # The launch asks for it.


VENDORS: dict[VendorName, Vendor] = {
    "nvidia": Vendor(
        has_few_registers=True, is_emulated=True, takes_routines=True, shared_memory_is_dynamic=True
    ),
    "amd": Vendor(is_emulated=True, takes_routines=True, has_unaligned_loads=True, has_buffer_loads=True),
    "cpu": Vendor(processor="cpu", has_unaligned_loads=True, shared_memory_is_dynamic=True),
    "vulkan": Vendor(uses_llvm=False),
}
