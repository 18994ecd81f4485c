"""Destination passing: make a user's ops write straight to the outputs, each workgroup its own part.

    %start = linalg.fill outs(%empty)                scf.forall shared_outs(%whole = %output)
    scf.forall shared_outs(%whole = %start)    ->      %start = linalg.fill outs(slice of %whole)
      linalg.matmul outs(slice of %whole)              linalg.matmul outs(%start)

Bufferisation then needs no temporary. If a loop is mapped to blocks, every op must be inside it, but for such
a fill or copy of a result's start.
"""

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import block_loop
from gpucodegen.compiler.ir import attributes, schedule
from gpucodegen.compiler.ir.build import before, create, index_constant
from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.user_schedule import SIZE_PATTERNS
from gpucodegen.compiler.ir.walk import body_of, clone, name_of, ops_in, producer, terminator, users

_UPDATE_THEIR_LAST_OPERANDS = ("linalg.", "scf.for")
_SLICES = ("tensor.extract_slice", "tensor.parallel_insert_slice")
_COSTS_NOTHING = (
    "tensor.empty",
    "tensor.cast",
    "tensor.extract_slice",
    "tensor.collapse_shape",
    "tensor.expand_shape",
)


def write_to_outputs(dispatch: Dispatch) -> None:
    function = dispatch.function
    _protect_inputs(function)
    _tidy(function)
    end = terminator(body_of(function))
    tensors = [each for each in body_of(function).arguments if isinstance(each.type, ir.RankedTensorType)]
    outputs = tensors[len(tensors) - len(end.operands) :]
    if loop := block_loop(function):
        _write_tiles(loop, end, outputs)
    else:
        _write_whole(end, outputs)
    _tidy(function)
    if loop:
        _require_all_inside(function)


def _protect_inputs(function: ir.OpView) -> None:
    """An op may have an input as its destination, which bufferisation must then copy."""
    entries = [{named.name: named.attr for named in entry} for entry in function.arg_attrs]
    for entry in (entry for entry in entries if attributes.READONLY in entry):
        entry["bufferization.writable"] = ir.BoolAttr.get(False)
    function.arg_attrs = ir.ArrayAttr.get(list(map(ir.DictAttr.get, entries)))


def _tidy(function: ir.OpView) -> None:
    """Leave no use of a whole tensor that would keep its op alive, where a size or a tile will do."""
    for tile in ops_in(function, "tensor.extract_slice"):
        if (fill := producer(tile.source, "linalg.fill")) and fill.operation.parent != tile.operation.parent:
            with ir.InsertionPoint.after(tile), tile.location:
                uses = _uses(tile.result)
                _redirect(uses, linalg.fill(fill.operands[0], outs=[_empty_like(tile.result)]))
    schedule.apply_patterns(function, *SIZE_PATTERNS, "canonicalization", "tensor.fold_tensor_empty")
    run_passes(function, "cse")


def _write_whole(end: ir.OpView, outputs: list[ir.Value]) -> None:
    """The first of the ops that update a result starts in its output. Bufferisation copies what is left."""
    for position, output in enumerate(outputs):
        user, number = end, position
        while (op := producer(user.operands[number])) and len(users(user.operands[number])) == 1:
            if not name_of(op).startswith(_UPDATE_THEIR_LAST_OPERANDS):
                break
            user, number = op, ir.OpResult(user.operands[number]).result_number - len(op.results)
        with before(user):
            start = user.operands[number]
            target = _cast(output, start.type)
            user.operands[number] = (
                target if producer(start, "tensor.empty") else linalg.copy(start, outs=[target])
            )
        with before(end):
            operands = [_cast(end.operands[position], output.type), output]
            written = create("bufferization.materialize_in_destination", operands, output.type)
            end.operands[position] = _cast(written, end.operands[position].type)


def _write_tiles(loop: ir.OpView, end: ir.OpView, outputs: list[ir.Value]) -> None:
    returned = list(map(_uncast, end.operands))
    first = len(loop.operands) - len(loop.results)
    shared = list(body_of(loop).arguments)[-len(loop.results) :]
    for number, (result, argument) in enumerate(zip(loop.results, shared, strict=False)):
        start, is_returned = loop.operands[first + number], result in returned
        whole = [use for use in _uses(argument) if not name_of(use[0]).endswith(_SLICES)]
        for user in users(argument):
            if name_of(user) == "tensor.extract_slice":
                with ir.InsertionPoint.after(user), user.location:
                    _redirect(_uses(user.result), _started(user.result, start, is_returned))
            elif name_of(user) == "tensor.parallel_insert_slice" and not users(result):
                user.operation.erase()
        if whole:  # There is only one tile.
            with before(body_of(loop).operations[0]):
                _redirect(whole, _started(argument, start, is_returned))
        with before(loop):
            if is_returned:
                loop.operands[first + number] = _cast(outputs[returned.index(result)], start.type)
            elif not users(result):
                loop.operands[first + number] = _empty_like(start)
    for result in returned:
        if result not in list(loop.results) or returned.count(result) > 1:
            raise _outside(producer(result) or end)


def _started(tile: ir.Value, start: ir.Value, is_returned: bool) -> ir.Value:
    """A tile of a loop's output, with the contents that `start` has there."""
    target, origin = tile if is_returned else _empty_like(tile), _uncast(start)
    if fill := producer(origin, "linalg.fill"):
        return linalg.fill(fill.operands[0], outs=[target])
    if producer(origin, "tensor.empty") or _is_output(origin):
        return target
    if slice_ := producer(tile):
        start = clone(slice_, {slice_.source: start}).result
    return linalg.copy(start, outs=[target])


def _uses(value: ir.Value) -> list[tuple[ir.OpView, int]]:
    return [(use.owner, use.operand_number) for use in value.uses]


def _redirect(uses: list[tuple[ir.OpView, int]], value: ir.Value) -> None:
    for user, position in uses:
        user.operands[position] = value


def _require_all_inside(function: ir.OpView) -> None:
    loop = block_loop(function)
    for op in body_of(function).operations:
        makes_tensor = any(isinstance(result.type, ir.RankedTensorType) for result in op.results)
        if makes_tensor and op != loop and name_of(op) not in _COSTS_NOTHING:
            raise _outside(op)


def _outside(op: ir.OpView) -> Exception:
    return error_at(
        op,
        f"the schedule leaves this {name_of(op)} outside the loop that is mapped to blocks; tile the last op "
        "to blocks, and bring in the others by transform.structured.fuse_into_containing_op",
    )


def _is_output(value: ir.Value) -> bool:
    if producer(value):
        return False
    argument = ir.BlockArgument(value)
    return attributes.READONLY not in argument.owner.owner.arg_attrs[argument.arg_number]


def _empty_like(value: ir.Value) -> ir.Value:
    dims = filter(value.type.is_dynamic_dim, range(value.type.rank))
    return create("tensor.empty", [tensor.dim(value, index_constant(dim)) for dim in dims], value.type)


def _cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else tensor.cast(type_, value)


def _uncast(value: ir.Value) -> ir.Value:
    while cast := producer(value, "tensor.cast"):
        value = cast.operands[0]
    return value
