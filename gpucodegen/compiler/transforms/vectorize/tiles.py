"""Turning each tiled linalg op into vector ops of its tile's full size.

Upstream's vectoriser takes neither masked gathers nor branches, and passes masked tiles from op to
op through memory. Here a tile stays a vector from its first op to the write of the result.
"""

import math
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.analysis.access_patterns import innermost_loops
from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.contraction import unwidened_factors
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.generic import Generic, Loops, Operand
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.preconditions import require, required, unsupported
from gpucodegen.compiler.ir.types import bits_of, element_of, vector_of
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer, terminator, users
from gpucodegen.compiler.transforms.vectorize import transfers
from gpucodegen.compiler.transforms.vectorize.body import BodyVectorizer
from gpucodegen.compiler.transforms.vectorize.padding import padding_of, shared_tile
from gpucodegen.compiler.transforms.vectorize.space import Space, Spread

_PADDED_WITH = {"arith.addf": 0.0, "arith.maxnumf": -math.inf}  # What each combiner of attention ignores.


def to_vectors(dispatch: Dispatch) -> None:
    """Needs a gcg.tile on each op that its loops fit in. Only the last op's results may go to memory."""
    function, ops, read = dispatch.function, dispatch.ops, IndexReader(dispatch.function)
    require(ops, function, "must have a linalg.generic")
    root = ops[-1].op
    transfers.require_whole_slices(function, root, read)
    for op in ops:
        _require_form(op, is_root=op.op == root)
    spaces = {op.op.results[0]: _space_of(op, read) for op in ops}
    padded = {op.op.results[0]: _padded_terms(op, spaces[op.op.results[0]], read, dispatch) for op in ops}
    replaced: list[ir.OpView] = []  # Erased last: `read` remembers values.

    def visit(block: ir.Block) -> None:
        for op in list(block.operations):
            if op.results and (key := op.results[0]) in spaces:
                with before(op):
                    results = _vectorized(Generic(op), spaces[key], read, dispatch, padded[key], op == root)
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
        loops = op.outputs[0].loops
        require(
            all(set(each.loops) == set(loops) for each in op.outputs),
            op.op,
            "must index its outs by all its loops",
        )
    else:
        require(len(op.outputs) == 1, op.op, "must have one result, unless it is the last op")
    require(op.reduced or not op.reads_outputs, op.op, "may use the elements of its outs only in a reduction")


def _space_of(op: Generic, read: IndexReader) -> Space:
    last = innermost_loops(op, read) if op.reduced else ()
    return Space.of(op, read, [*(loop for loop in range(op.rank) if loop not in last), *last])


def _is_contraction(op: Generic, dispatch: Dispatch) -> bool:
    return bool(op.reduced and dispatch.config.instruction and len(op.inputs) > 1)


def _padded_terms(op: Generic, space: Space, read: IndexReader, dispatch: Dispatch) -> set[ir.Value]:
    """The factors of a contraction, or the term of attention's reduction, that need no mask."""
    edges = [loop for loop in space.wide(op.reduced) if space.extents[loop] != space.tile[loop]]
    if _is_contraction(op, dispatch):
        neutral = dict.fromkeys(list(op.body.arguments)[:2], 0.0)
    elif dispatch.is_attention and edges and (found := combination(op)) and found[0].op in _PADDED_WITH:
        neutral = {found[1]: _PADDED_WITH[found[0].op]}
    else:
        return set()
    return {term for term, to in neutral.items() if all(padding_of(term, op, n, read) == to for n in edges)}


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


def _vectorized(
    op: Generic, space: Space, read: IndexReader, dispatch: Dispatch, padded: set[ir.Value], is_root: bool
) -> list[ir.Value]:
    operands = op.operands if op.reduced else op.inputs
    tiles = [transfers.read(operand, space) for operand in operands]
    for tile in tiles:
        is_alike = tile.value.type == vector_of(space.shape(tile.loops), element_of(tile.value.type))
        require(is_alike, op.op, f"must have the same {attributes.TILE} as the ops whose results it reads")
    if _is_contraction(op, dispatch):
        _require_product(op, tiles)
        left, right = (
            tile if element in padded else _zeroed(tile, op.reduced, space)
            for tile, element in zip(tiles[:2], op.body.arguments, strict=False)
        )
        return [transfers.as_tensor(_contracted(left, right, tiles[-1]), op.op.result.type)]

    body = BodyVectorizer(space, read, dict(zip(op.body.arguments, tiles, strict=False)))
    body.run(list(op.body.operations)[:-1])
    if is_root:
        return [
            transfers.write(body[value], out, space)
            for value, out in zip(op.yielded, op.outputs, strict=True)
        ]

    (output,), result = op.outputs, body[op.yielded[0]]
    if space.wide(op.reduced):
        result = _reduced(op, body, tiles[-1], space, is_padded=bool(padded))
    elif attributes.PADDING in op.op.attributes:
        result = _padded(result, op.op.attributes[attributes.PADDING].value, space)
    elif (shared := shared_tile(output.value)) is not None:
        has_room = shared.type.shape == space.shape(output.loops)
        require(has_room, op.op, f"must have a {attributes.TILE} of the shape of its shared memory")
        result = _through_shared(result, Operand(shared, output.loops), space)
    return [transfers.as_tensor(space.along(result, space.wide(output.loops)), output.value.type)]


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
    need = "must combine its total with one term, by an op that may be taken in any order"
    combiner, term = required(combination(op), op.op, need)
    mask = None if is_padded else space.mask(space.wide(op.reduced))
    terms = _filled(body[term], mask, combiner.neutral(bits_of(term.type)), space)
    kept = tuple(loop for loop in space.order if loop not in op.reduced)
    dims = [dim for dim, loop in enumerate(space.order) if loop in op.reduced]
    kind = ir.Attribute.parse(f"#vector.kind<{combiner.kind}>")
    return Spread(vector.multi_reduction(kind, terms, space.along(start, kept), dims), kept)


def _require_product(op: Generic, tiles: Sequence[Spread]) -> None:
    """The matrix instruction takes the place of the whole body."""
    combiner, term = combination(op) or (None, None)
    multiply = producer(term, "arith.mulf", "arith.muli") if term is not None else None
    factors = unwidened_factors(list(multiply.operands)) if multiply else []
    is_product = combiner and combiner.kind == "add" and set(factors) == set(list(op.body.arguments)[:2])
    is_plain = is_product and not ops_in(op.op, "memref.store")
    require(
        is_plain, op.op, "must add the product of its first two operands to its total, and do nothing else"
    )
    left, right, *_, total = (set(tile.loops) for tile in tiles)
    is_flat = len(left) == len(right) == len(total) == 2 and left ^ right == total
    require(is_flat, op.op, f"must multiply two matrices: its {attributes.TILE} must span m, n and k alone")


def _zeroed(factor: Spread, reduced: Loops, space: Space) -> Spread:
    if (mask := space.mask(space.wide(reduced))) is None:
        return factor
    zeros = constant(factor.value.type, 0)
    return Spread(arith.select(space.along(mask, factor.loops), factor.value, zeros), factor.loops)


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
