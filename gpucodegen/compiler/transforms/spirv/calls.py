"""Inline the calls that have several results, since a SPIR-V function returns one value.

    %s, %c = func.call @__math_sincos_f32(%x)   ->   the function's body

Needs each such function to be one block.
"""

from mlir import ir

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.walk import body_of, clone_all, ops_in, replace


def inline_calls_with_several_results(module: ir.Module) -> None:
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
