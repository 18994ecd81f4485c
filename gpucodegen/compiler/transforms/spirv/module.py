"""Gathering the functions into a spirv.module, which declares what they need of a device."""

from mlir import ir
from mlir.dialects import func, spirv

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import element_of, integer
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace, terminator
from gpucodegen.compiler.targets.vulkan.features import features_of
from gpucodegen.compiler.targets.vulkan.memory_model import VULKAN, memory_model_of
from gpucodegen.compiler.targets.vulkan.ops import enum, perform
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in
from gpucodegen.formats.target import Target

_CONTROL = ("scf.if", "scf.while", "scf.condition", "scf.yield")
_IDLE = "__idle"
_MATRIX_CAPABILITIES = ("Float16", "VulkanMemoryModel", "CooperativeMatrixKHR")


def refuse_missing_types(module: ir.Module, target: Target) -> None:
    """Stop at the first op that computes in f64, if the target has none."""
    if not features_of(target).float64 and (op := _first_in_f64(module)):
        raise error_at(
            op, f"{target.name} has no f64; keep it out of the signature, and set demote_f64_to_f32"
        )


def refuse_other_ops(module: ir.Module) -> None:
    """Stop at the first op that no step has lowered, and none will."""
    for op in ops_in(module.operation):
        if not name_of(op).startswith(("spirv.", "func.", *_CONTROL)):
            types = ", ".join(dict.fromkeys(str(value.type) for value in (*op.operands, *op.results)))
            what = f"{name_of(op)} on {types}" if types else name_of(op)
            raise error_at(op, f"{what} has no lowering to SPIR-V; write it in terms of other ops")


def to_spirv_module(module: ir.Module) -> None:
    """Move everything into a spirv.module, with an entry point for each kernel."""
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
    capabilities = ["Shader", "Int64"] + ["Float64"] * (_first_in_f64(module) is not None)
    if ops_in(module.operation, "spirv.GroupNonUniformShuffleXor"):
        capabilities += ["GroupNonUniform", "GroupNonUniformShuffle"]
    if has_matrices:
        listed = ", ".join([*capabilities, *_MATRIX_CAPABILITIES])
        return ir.Attribute.parse(f"#spirv.vce<v1.6, [{listed}], [SPV_KHR_cooperative_matrix]>")
    return ir.Attribute.parse(f"#spirv.vce<v1.3, [{', '.join(capabilities)}], []>")


def _first_in_f64(module: ir.Module) -> ir.OpView | None:
    double, ops = ir.F64Type.get(), ops_in(module.operation)
    found = [op for op in ops if any(element_of(result.type) == double for result in op.results)]
    return min(found, key=lambda op: name_of(op) == "arith.constant", default=None)  # They have no line.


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
