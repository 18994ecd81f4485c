"""Vectorisation: turn each tiled linalg op into masked vector ops of its tile's full size.

    %sum = generic ins(%x: tensor<?xf32>)           %mask = vector.create_mask %n : vector<64xi1>
        outs(%zero) {gcg.tile = [64]} { addf }  ->  %v = vector.transfer_read %x[0], 0.0, %mask
                                                    %sum = vector.multi_reduction <add>, select(%mask, %v, 0)

Upstream's vectoriser takes neither masked gathers nor branches, and passes masked tiles from op to op through
memory. Here a tile stays a vector from its first op to the write of the result, through loops and branches.

Needs a `gcg.tile` on each op that its loops fit in, and only whole slices of any tile but the root's.
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.preconditions import require, required, unsupported
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, terminator, users
from gpucodegen.compiler.transforms.vectorize import transfers
from gpucodegen.compiler.transforms.vectorize.ops import padded_terms, space_of, vectorized


def to_vectors(dispatch: Dispatch) -> None:
    function, ops, read = dispatch.function, dispatch.ops, IndexReader(dispatch.function)
    require(ops, function, "must have a linalg.generic")
    root = ops[-1].op
    transfers.require_whole_slices(function, root, read)
    for op in ops:
        _require_form(op, is_root=op.op == root)
    spaces = {op.op.results[0]: space_of(op, read) for op in ops}
    padded = {op.op.results[0]: padded_terms(op, spaces[op.op.results[0]], read, dispatch) for op in ops}
    replaced: list[ir.OpView] = []  # Erased last: `read` remembers values.

    def visit(block: ir.Block) -> None:
        for op in list(block.operations):
            if op.results and (key := op.results[0]) in spaces:
                with before(op):
                    results = vectorized(Generic(op), spaces[key], read, dispatch, padded[key], op == root)
                    rebind(op.results, results)
                replaced.append(op)
            elif name_of(op) == "scf.for" and any(map(transfers.in_registers, op.initArgs)):
                _carry_vectors(op)
                visit(op.body)
                _yield_vectors(op.body, [each.type for each in op.results])
            elif name_of(op) == "scf.if" and any(
                isinstance(each.type, ir.RankedTensorType) for each in op.results
            ):
                require(len(op.results) == 1, op, "must give one tile and nothing else")
                for side in (op.then_block, op.else_block):
                    visit(side)
                type_ = _held(terminator(op.then_block).operands[0], op).type
                for side in (op.then_block, op.else_block):
                    _yield_vectors(side, [type_])
                _make_a_vector(op.result, type_, ir.InsertionPoint.after(op))
            elif name_of(op) in ("scf.for", "scf.forall", "scf.if"):
                for inner in (inner for region in op.regions for inner in region):
                    visit(inner)

    visit(body_of(function))
    for op in reversed(replaced):
        op.operation.erase()
    erase_unused(function)
    for stand_in in ops_in(function, "builtin.unrealized_conversion_cast"):
        raise unsupported(users(stand_in.result)[0], "cannot take a tile that is in registers")
    run_passes(function, "cse")


def _require_form(op: Generic, is_root: bool) -> None:
    require(op.op.results, op.op, "must work on tensors")
    if is_root:
        require(not op.reduced, op.op, "must not reduce, since it is the last op")
        is_indexed = all(len(each.loops) == op.rank for each in op.outputs)
        require(is_indexed, op.op, "must index its outs by all its loops")
    else:
        require(len(op.outputs) == 1, op.op, "must have one result, unless it is the last op")
    require(op.reduced or not op.reads_outputs, op.op, "may use the elements of its outs only in a reduction")


def _held(tile: ir.Value, user: ir.OpView) -> ir.Value:
    need = "must take only tiles that are in registers: the results of linalg ops other than the last"
    return required(transfers.in_registers(tile), user, need)


def _carry_vectors(loop: ir.OpView) -> None:
    for number, start in enumerate(list(loop.initArgs)):
        loop.operands[3 + number] = held = _held(start, loop)
        _make_a_vector(loop.inner_iter_args[number], held.type, ir.InsertionPoint.at_block_begin(loop.body))
        _make_a_vector(loop.results[number], held.type, ir.InsertionPoint.after(loop))


def _yield_vectors(block: ir.Block, types: Sequence[ir.Type]) -> None:
    end = terminator(block)
    for number, type_ in enumerate(types):
        end.operands[number] = held = _held(end.operands[number], end)
        require(held.type == type_, end, f"must yield a tile whose {attributes.TILE} makes it a {type_}")


def _make_a_vector(tensor: ir.Value, type_: ir.Type, place: ir.InsertionPoint) -> None:
    with place:
        stand_in = transfers.as_tensor(tensor, tensor.type)
    tensor.replace_all_uses_except(stand_in, stand_in.owner.operation)
    tensor.set_type(type_)
