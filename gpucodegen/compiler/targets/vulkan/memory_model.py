"""How threads come to see each other's stores. Cooperative matrices exist only in the newer of two models."""

from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.targets.vulkan.matrices import MULTIPLY_ADD
from gpucodegen.compiler.targets.vulkan.ops import enum, perform


@dataclass(frozen=True)
class MemoryModel:
    name: str
    device_scope: str
    barrier_semantics: str
    decorations: tuple[str, ...] = ()  # Of a buffer through which threads exchange data.
    operand: str | None = None  # Of each access that another thread must see.

    @property
    def access(self) -> dict[str, ir.Attribute]:
        return {"memory_access": enum("memory_access", self.operand)} if self.operand else {}

    def barrier(self, orders_global_memory: bool) -> None:
        semantics = f"{self.barrier_semantics}|WorkgroupMemory" + "|UniformMemory" * orders_global_memory
        perform(
            "ControlBarrier",
            execution_scope=enum("scope", "Workgroup"),
            memory_scope=enum("scope", "Workgroup"),
            memory_semantics=enum("memory_semantics", semantics),
        )


GLSL = MemoryModel("GLSL450", "Device", "AcquireRelease", decorations=("coherent",))
VULKAN = MemoryModel(
    "Vulkan", "QueueFamily", "AcquireRelease|MakeAvailable|MakeVisible", operand="NonPrivatePointer"
)


def memory_model_of(module: ir.OpView) -> MemoryModel:
    return VULKAN if ops_in(module, MULTIPLY_ADD) else GLSL
