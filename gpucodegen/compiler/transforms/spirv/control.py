"""Convert scf.if and scf.while to SPIR-V's structured control flow.

                                              spirv.mlir.selection
    %y = scf.if %c { %a } else { %b }   ->      %c ? (Store %variable, %a) : (Store %variable, %b)
                                              %y = spirv.Load %variable

What they carry lives in variables, as drivers expect. Needs each scf.for to have become an scf.while.
"""

from collections.abc import Iterable, Sequence

from mlir import ir
from mlir.dialects import spirv

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace, terminator
from gpucodegen.compiler.targets.vulkan.ops import emit, enum, local_variable, perform


def lower_control_flow(module: ir.Module) -> None:
    for function in ops_in(module.operation, "func.func"):
        for op in ops_in(function, "scf.if", "scf.while"):
            with before(op):
                variables = (_selection if name_of(op) == "scf.if" else _loop)(op, function)
                replace(op, *_loaded(variables, op.results))


def _selection(op: ir.OpView, function: ir.OpView) -> list[ir.Value]:
    """Returns the variables that hold its results."""
    variables = [local_variable(function, result.type) for result in op.results]
    sides = [block for region in op.regions for block in region]
    region = spirv.SelectionOp([], enum("selection_control", "None")).body
    header = region.blocks.append()
    for side in sides:
        side.append_to(region)
    merge = _merge_block(region)
    with ir.InsertionPoint(header):
        spirv.BranchConditionalOp(op.condition, [], [], *[*sides, merge][:2])
    for side in sides:
        _leave(side, variables, merge)
    return variables


def _loop(op: ir.OpView, function: ir.OpView) -> list[ir.Value]:
    carried = [local_variable(function, start.type) for start in op.operands]
    _store(carried, op.operands)
    test, body = body_of(op, 0), body_of(op, 1)
    region = spirv.LoopOp([], enum("loop_control", "None")).body
    entry, header = region.blocks.append(), region.blocks.append()
    test.append_to(region)
    body.append_to(region)
    repeat, merge = region.blocks.append(), _merge_block(region)
    for block, following in ((entry, header), (header, test), (repeat, header)):
        with ir.InsertionPoint(block):
            spirv.BranchOp([], following)
    with ir.InsertionPoint.at_block_begin(test):
        held = dict(zip(values := _loaded(carried, test.arguments), carried, strict=True))
    _drop_arguments(test, values)
    with before(last := terminator(test)):
        condition, *passed = last.operands
        for value in passed:
            if value not in held:
                held[value] = local_variable(function, value.type)
                perform("Store", held[value], value)
        spirv.BranchConditionalOp(condition, [], [], body, merge)
    last.operation.erase()
    _drop_arguments(body, passed)
    _leave(body, carried, repeat)
    return [held[value] for value in passed]


def _merge_block(region: ir.Region) -> ir.Block:
    with ir.InsertionPoint(block := region.blocks.append()):
        spirv.MergeOp([])
    return block


def _leave(block: ir.Block, variables: Sequence[ir.Value], following: ir.Block) -> None:
    with before(last := terminator(block)):
        _store(variables, last.operands)
        spirv.BranchOp([], following)
    last.operation.erase()


def _drop_arguments(block: ir.Block, values: Sequence[ir.Value]) -> None:
    rebind(block.arguments, values)
    for _ in values:
        block.erase_argument(0)


def _store(variables: Sequence[ir.Value], values: Iterable[ir.Value]) -> None:
    for variable, value in zip(variables, values, strict=True):
        perform("Store", variable, value)


def _loaded(variables: Sequence[ir.Value], models: Iterable[ir.Value]) -> list[ir.Value]:
    return [emit("Load", model.type, variable) for variable, model in zip(variables, models, strict=True)]
