"""Move the functions into a spirv.module, with an entry point for each kernel.

    func.func @f() {gcg.launch}   ->   spirv.module requires #spirv.vce<v1.3, [Shader, Int64], []>
                                         spirv.func @f()
                                         spirv.EntryPoint "GLCompute" @f

Needs every op in them to be a spirv op, a call or a return.
"""

from mlir import ir
from mlir.dialects import func, spirv

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace, terminator
from gpucodegen.compiler.targets.vulkan.memory_model import VULKAN, memory_model_of
from gpucodegen.compiler.targets.vulkan.ops import enum, perform
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in
from gpucodegen.compiler.transforms.spirv.legality import first_in_f64

_IDLE = "__idle"
_MATRIX_CAPABILITIES = ("Float16", "VulkanMemoryModel", "CooperativeMatrixKHR")


def to_spirv_module(module: ir.Module) -> None:
    if not kernels_in(module):
        _add_idle_kernel(module)
    members, model = list(module.body.operations), memory_model_of(module.operation)
    settings = {
        "addressing_model": enum("addressing_model", "Logical"),
        "memory_model": enum("memory_model", model.name),
        "vce_triple": _requirements(module, has_matrices=model is VULKAN),
    }
    with ir.InsertionPoint(module.body):
        body = ir.Operation.create("spirv.module", [], [], settings, regions=1).regions[0].blocks.append()
    for variable in (op for op in members if name_of(op) != "func.func"):
        body.append(variable)
    with ir.InsertionPoint(body):
        functions = [_converted(op) for op in members if name_of(op) == "func.func"]
        for kernel in [each for each in functions if attributes.LAUNCH in each.attributes] or functions[-1:]:
            _declare_entry_point(kernel, lists_every_variable=model is VULKAN)
    for op in ops_in(module.operation, "func.call"):
        with before(op):
            replace(op, spirv.FunctionCallOp(op.result.type, op.callee, op.operands).result)
    for function in (op for op in members if name_of(op) == "func.func"):
        function.operation.erase()


def _add_idle_kernel(module: ir.Module) -> None:
    """A module must have an entry point, though a function that only returns its argument needs none."""
    with ir.InsertionPoint(module.body), ir.InsertionPoint(func.FuncOp(_IDLE, ([], [])).add_entry_block()):
        func.ReturnOp([])


def _requirements(module: ir.Module, has_matrices: bool) -> ir.Attribute:
    capabilities = ["Shader", "Int64"] + ["Float64"] * (first_in_f64(module) is not None)
    if ops_in(module.operation, "spirv.GroupNonUniformShuffleXor"):
        capabilities += ["GroupNonUniform", "GroupNonUniformShuffle"]
    if has_matrices:
        listed = ", ".join([*capabilities, *_MATRIX_CAPABILITIES])
        return ir.Attribute.parse(f"#spirv.vce<v1.6, [{listed}], [SPV_KHR_cooperative_matrix]>")
    return ir.Attribute.parse(f"#spirv.vce<v1.3, [{', '.join(capabilities)}], []>")


def _converted(function: ir.OpView) -> ir.OpView:
    kept = {name: function.attributes[name] for name in function.attributes if name.startswith("gcg.")}
    settings = {"function_control": enum("function_control", "None"), **kept}
    settings |= {"sym_name": function.sym_name, "function_type": function.function_type}
    new = ir.Operation.create("spirv.func", [], [], settings, regions=1, loc=function.location)
    with before(last := terminator(body_of(function))):
        perform("ReturnValue" if last.operands else "Return", *last.operands)
    last.operation.erase()
    body_of(function).append_to(new.regions[0])
    return new.opview


def _declare_entry_point(kernel: ir.OpView, lists_every_variable: bool) -> None:
    """From version 1.4, an entry point lists all the variables that it uses. Before that, only its inputs."""
    used = ops_in(kernel, "spirv.mlir.addressof")
    names = [
        op.variable.value for op in used if lists_every_variable or str(op.result.type).endswith("Input>")
    ]
    names += ["__launch"] * (lists_every_variable and "__launch" in ir.SymbolTable(kernel.operation.parent))
    symbol = ir.FlatSymbolRefAttr.get(kernel.sym_name.value)
    interface = ir.ArrayAttr.get([ir.FlatSymbolRefAttr.get(name) for name in dict.fromkeys(names)])
    perform(
        "EntryPoint", execution_model=enum("execution_model", "GLCompute"), fn=symbol, interface=interface
    )
    sizes = [1, 1, 1] if symbol.value == _IDLE else attributes.get(kernel, attributes.LAUNCH)["block"]
    block = [ir.IntegerAttr.get(integer(32), size) for size in sizes]
    local_size = enum("execution_mode", "LocalSize")
    perform("ExecutionMode", fn=symbol, execution_mode=local_size, values=ir.ArrayAttr.get(block))
