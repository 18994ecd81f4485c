"""Turning each tiled linalg op into vector ops of its tile's full size.

Upstream's vectoriser takes neither masked gathers nor branches, and passes masked tiles from op to
op through memory. Here a tile stays a vector from its first op to the write of the result.
"""

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.analysis.bodies import combination
from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.walks import innermost_loops
from gpucodegen.ir import attributes
from gpucodegen.ir.build import before, constant
from gpucodegen.ir.cleanup import erase_unused
from gpucodegen.ir.generic import Generic, Operand
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.loops import rebind, set_yielded
from gpucodegen.ir.module import run_passes
from gpucodegen.ir.types import bits_of
from gpucodegen.ir.walk import body_of, name_of, producer, terminator
from gpucodegen.transforms.vectorize import transfers
from gpucodegen.transforms.vectorize.body import BodyVectorizer
from gpucodegen.transforms.vectorize.space import Space, Spread


def to_vectors(dispatch: Dispatch) -> None:
    read, root = IndexReader(dispatch.function), dispatch.root.op
    spaces = {op.op.results[0]: _space_of(op, read) for op in dispatch.ops}
    replaced: list[ir.OpView] = []  # Erased last: `read` remembers values.

    def visit(block: ir.Block) -> None:
        for op in list(block.operations):
            if op.results and op.results[0] in spaces:
                with before(op):
                    rebind(
                        op.results,
                        _vectorized(Generic(op), spaces[op.results[0]], read, dispatch, is_root=op == root),
                    )
                replaced.append(op)
            elif name_of(op) == "scf.for" and transfers.in_registers(op.initArgs[0]) is not None:
                _carry_vectors(op)
                visit(op.body)
                set_yielded(op, list(map(transfers.in_registers, terminator(op.body).operands)))
            elif name_of(op) == "scf.if" and isinstance(op.results[0].type, ir.RankedTensorType):
                for side in (op.then_block, op.else_block):
                    visit(side)
                    end = terminator(side)
                    end.operands[0] = transfers.in_registers(end.operands[0])
                _make_a_vector(op.result, end.operands[0].type, ir.InsertionPoint.after(op))
            elif name_of(op) in ("scf.for", "scf.forall"):
                visit(body_of(op))

    visit(body_of(dispatch.function))
    for op in reversed(replaced):
        op.operation.erase()
    erase_unused(dispatch.function)
    run_passes(dispatch.function, "cse")


def _space_of(op: Generic, read: IndexReader) -> Space:
    tile = attributes.get(op.op, attributes.TILE)
    last = innermost_loops(op, read) if op.reduced else ()
    order = [loop for loop in (*(n for n in range(op.rank) if n not in last), *last) if tile[loop] > 1]
    return Space(tile, op.extents(read), tuple(order))


def _carry_vectors(loop: ir.OpView) -> None:
    for number, start in enumerate(list(loop.initArgs)):
        loop.operands[3 + number] = held = transfers.in_registers(start)
        assert held is not None
        _make_a_vector(loop.inner_iter_args[number], held.type, ir.InsertionPoint.at_block_begin(loop.body))
        _make_a_vector(loop.results[number], held.type, ir.InsertionPoint.after(loop))


def _make_a_vector(tensor: ir.Value, type_: ir.Type, place: ir.InsertionPoint) -> None:
    with place:
        stand_in = transfers.as_tensor(tensor, tensor.type)
    tensor.replace_all_uses_except(stand_in, stand_in.owner.operation)
    tensor.set_type(type_)


def _vectorized(
    op: Generic, space: Space, read: IndexReader, dispatch: Dispatch, is_root: bool
) -> list[ir.Value]:
    operands = op.operands if op.reduced else op.inputs
    tiles = [transfers.read(operand, space) for operand in operands]
    if op.reduced and dispatch.config.instruction and len(op.inputs) > 1:
        return [transfers.as_tensor(_contracted(tiles[0], tiles[1], tiles[-1]), op.op.result.type)]

    body = BodyVectorizer(space, read, dict(zip(op.body.arguments, tiles, strict=False)))
    body.run(list(op.body.operations)[:-1])
    if is_root:
        return [
            transfers.write(body[value], out, space)
            for value, out in zip(op.yielded, op.outputs, strict=True)
        ]
    (output,), result = op.outputs, body[op.yielded[0]]
    if space.wide(op.reduced):
        result = _reduced(op, body, tiles[-1], space, is_padded=dispatch.is_attention)
    elif attributes.PADDING in op.op.attributes:
        result = _padded(result, op.op.attributes[attributes.PADDING].value, space)
    elif (shared := _shared_tile(output.value)) is not None:
        result = _through_shared(result, Operand(shared, output.loops), space)
    return [transfers.as_tensor(space.along(result, space.wide(output.loops)), output.value.type)]


def _shared_tile(destination: ir.Value) -> ir.Value | None:
    slicing = producer(destination, "tensor.extract_slice")
    whole = slicing.source if slicing else destination
    return whole if producer(whole, "bufferization.alloc_tensor") else None


def _filled(spread: Spread, masked: Spread | None, filler: float, space: Space) -> ir.Value:
    """Over the whole space, with `filler` where the mask is off."""
    value = space.along(spread, space.order)
    return (
        arith.select(space.along(masked, space.order), value, constant(value.type, filler))
        if masked
        else value
    )


def _padded(tile: Spread, filler: float, space: Space) -> Spread:
    is_done = filler == 0 and tile.loops == space.order and producer(tile.value, *transfers.MASKED_LOADS)
    return Spread(_filled(tile, None if is_done else space.mask(space.order), filler, space), space.order)


def _through_shared(tile: Spread, shared: Operand, space: Space) -> Spread:
    """Zeros beyond the edge add nothing to a product, so the readers of the tile need no mask."""
    written = transfers.write(_padded(tile, 0, space), shared, space, whole=True)
    return transfers.read(Operand(written, shared.loops), space, whole=True)


def _reduced(op: Generic, body: BodyVectorizer, start: Spread, space: Space, is_padded: bool) -> Spread:
    found = combination(op)
    assert found is not None
    combiner, term = found
    mask = None if is_padded else space.mask(space.wide(op.reduced))
    terms = _filled(body[term], mask, combiner.neutral(bits_of(term.type)), space)
    kept = tuple(loop for loop in space.order if loop not in op.reduced)
    dims = [dim for dim, loop in enumerate(space.order) if loop in op.reduced]
    kind = ir.Attribute.parse(f"#vector.kind<{combiner.kind}>")
    return Spread(vector.multi_reduction(kind, terms, space.along(start, kept), dims), kept)


def _contracted(left: Spread, right: Spread, total: Spread) -> ir.Value:
    loops = (*total.loops, *(loop for loop in left.loops if loop in right.loops))
    maps = [
        ir.AffineMapAttr.get(
            ir.AffineMap.get(3, 0, [ir.AffineDimExpr.get(loops.index(loop)) for loop in side.loops])
        )
        for side in (left, right, total)
    ]
    kinds = [
        ir.Attribute.parse(f"#vector.iterator_type<{kind}>") for kind in ("parallel", "parallel", "reduction")
    ]
    return vector.contract(
        total.value.type,
        left.value,
        right.value,
        total.value,
        ir.ArrayAttr.get(maps),
        ir.ArrayAttr.get(kinds),
    )
