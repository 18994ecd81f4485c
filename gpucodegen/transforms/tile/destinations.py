"""Making the user's ops write straight to the dispatch's outputs, each workgroup its own part."""

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.mappings import block_loop
from gpucodegen.ir import schedule
from gpucodegen.ir.build import before, create
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.index_writer import IndexWriter
from gpucodegen.ir.module import error_at, run_passes
from gpucodegen.ir.walk import body_of, name_of, ops_in, producer, terminator, users

_COSTS_NOTHING = (
    "tensor.empty",
    "tensor.cast",
    "tensor.extract_slice",
    "tensor.collapse_shape",
    "tensor.expand_shape",
)


def write_to_outputs(dispatch: Dispatch) -> None:
    """Give each result its output, and move the filling or copying of its start into the workgroups."""
    function = dispatch.function
    _tidy(function)
    end = terminator(body_of(function))
    tensors = [each for each in body_of(function).arguments if isinstance(each.type, ir.RankedTensorType)]
    outputs = tensors[len(tensors) - len(end.operands) :]
    if loop := block_loop(function):
        _write_tiles(loop, end, outputs, IndexReader(function))
    else:
        _write_whole(function, end, outputs)
    _tidy(function)
    if loop:
        _require_all_inside(function)


def _tidy(function: ir.OpView) -> None:
    """Leave no use of a whole tensor that would keep its op alive, where a size or a tile will do."""
    read = IndexReader(function)
    for op in ops_in(function, "tensor.dim", "tensor.extract_slice"):
        with before(op):
            if name_of(op) == "tensor.dim":
                op.result.replace_all_uses_with(IndexWriter()(read(op.result)))
            elif (
                fill := producer(op.source, "linalg.fill")
            ) and fill.operation.parent != op.operation.parent:
                op.result.replace_all_uses_with(
                    linalg.fill(fill.operands[0], outs=[_empty_like(op.result, read)])
                )
    schedule.apply_patterns(function, "canonicalization", "tensor.fold_tensor_empty")
    run_passes(function, "cse")


def _write_whole(function: ir.OpView, end: ir.OpView, outputs: list[ir.Value]) -> None:
    with before(end):
        for position, output in enumerate(outputs):
            operands = [_cast(end.operands[position], output.type), output]
            written = create("bufferization.materialize_in_destination", operands, output.type)
            end.operands[position] = _cast(written, end.operands[position].type)
    run_passes(function, "eliminate-empty-tensors")


def _write_tiles(loop: ir.OpView, end: ir.OpView, outputs: list[ir.Value], read: IndexReader) -> None:
    returned = list(map(_uncast, end.operands))
    first = len(loop.operands) - len(loop.results)
    shared = list(body_of(loop).arguments)[-len(loop.results) :]
    for number, (result, argument) in enumerate(zip(loop.results, shared, strict=False)):
        start, is_returned = loop.operands[first + number], result in returned
        for user in users(argument):
            if name_of(user) == "tensor.extract_slice":
                _start_tile(user, start, read, is_returned)
            elif name_of(user) != "tensor.parallel_insert_slice":
                raise error_at(user, f"every workgroup would run this {name_of(user)} whole; tile it")
            elif not users(result):
                user.operation.erase()
        with before(loop):
            if is_returned:
                loop.operands[first + number] = _cast(outputs[returned.index(result)], start.type)
            elif not users(result):
                loop.operands[first + number] = _empty_like(start, read)
    for result in returned:
        if result not in list(loop.results) or returned.count(result) > 1:
            raise _outside(producer(result) or end)


def _start_tile(tile: ir.OpView, start: ir.Value, read: IndexReader, is_returned: bool) -> None:
    uses = [(use.owner, use.operand_number) for use in tile.result.uses]
    with ir.InsertionPoint.after(tile), tile.location:
        started = tile.result if is_returned else _empty_like(tile.result, read)
        if fill := producer(_uncast(start), "linalg.fill"):
            started = linalg.fill(fill.operands[0], outs=[started])
        elif not producer(_uncast(start), "tensor.empty") and not _is_output(_uncast(start)):
            part = tile.operation.clone()
            part.operands[0] = start
            started = linalg.copy(part.result, outs=[started])
    for user, position in uses:
        user.operands[position] = started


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
    return "gcg.readonly" not in argument.owner.owner.arg_attrs[argument.arg_number]


def _empty_like(value: ir.Value, read: IndexReader) -> ir.Value:
    sizes = [size for dim, size in enumerate(read.shape(value)) if value.type.is_dynamic_dim(dim)]
    return create("tensor.empty", IndexWriter().all(sizes), value.type)


def _cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else tensor.cast(type_, value)


def _uncast(value: ir.Value) -> ir.Value:
    while cast := producer(value, "tensor.cast"):
        value = cast.operands[0]
    return value
