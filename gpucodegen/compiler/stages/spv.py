"""Serialise the spirv.module, which a Vulkan driver compiles when the kernel is loaded."""

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.ir.module import parsed, run_passes
from gpucodegen.compiler.ir.walk import body_of, ops_in
from gpucodegen.errors import CompileError
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    with parsed(job.inputs["7-spirv.mlir"]) as module:
        shaders = ops_in(module.operation, "spirv.module")
        if len(shaders) != 1 or "vce_triple" not in shaders[0].attributes:
            raise CompileError("7-spirv.mlir must hold one spirv.module, which says what it `requires`")
        return {"kernel.spv": _serialized(shaders[0])}


def _serialized(shader: ir.OpView) -> bytes:
    """The bindings reach upstream's serialiser only through the pass that makes a gpu.module's binary."""
    for function in ops_in(shader, "spirv.func"):
        for name in [name for name in function.attributes if name.startswith("gcg.")]:
            del function.attributes[name]
    environment = f"#spirv.target_env<{shader.vce_triple}, #spirv.resource_limits<>>"
    holder = ir.Module.parse(
        f"module attributes {{gpu.container_module}} {{ gpu.module @m [{environment}] {{}} }}"
    )
    body_of(holder.body.operations[0]).append(shader)
    run_passes(holder.operation, "gpu-module-to-binary")
    return bytes(gpu.ObjectAttr(holder.body.operations[0].objects[0]).object)
