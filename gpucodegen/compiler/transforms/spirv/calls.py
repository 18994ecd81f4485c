"""Calls that SPIR-V cannot make."""

from mlir import ir

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.walk import body_of, clone_all, ops_in, replace


def inline_calls_with_several_results(module: ir.Module) -> None:
    """A SPIR-V function returns one value."""
    symbols = ir.SymbolTable(module.operation)
    while calls := [op for op in ops_in(module.operation, "func.call") if len(op.results) > 1]:
        for call in calls:
            body = body_of(symbols[call.callee.value])
            *ops, returned = body.operations
            mapping = dict(zip(body.arguments, call.operands, strict=True))
            with before(call):
                clone_all(ops, mapping)
            replace(call, *(mapping[value] for value in returned.operands))
    for function in ops_in(module.operation, "func.func"):
        if len(function.type.results) > 1:
            function.operation.erase()
