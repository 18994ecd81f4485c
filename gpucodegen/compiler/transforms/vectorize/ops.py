"""Vectorising one linalg op: its reads, its body, and then its reduction or its write."""

import math

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.analysis.access_patterns import innermost_loops
from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.combiners import Combiner
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.generic import Generic, Operand
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import bits_of, element_of, vector_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.transforms.vectorize import transfers
from gpucodegen.compiler.transforms.vectorize.body import BodyVectorizer
from gpucodegen.compiler.transforms.vectorize.contractions import is_contraction, to_contract
from gpucodegen.compiler.transforms.vectorize.padding import padding_of, shared_allocation_of
from gpucodegen.compiler.transforms.vectorize.scans import reduced_once, scanned
from gpucodegen.compiler.transforms.vectorize.space import LoopVector, Space

_PADDED_WITH = {"arith.addf": 0.0, "arith.maxnumf": -math.inf}  # What each combiner of attention ignores.


def space_of(op: Generic, read: IndexReader) -> Space:
    last = innermost_loops(op, read) if op.reduced else ()
    return Space.of(op, read, [*(loop for loop in range(op.rank) if loop not in last), *last])


def padded_terms(op: Generic, space: Space, read: IndexReader, dispatch: Dispatch) -> set[ir.Value]:
    """The factors of a contraction, or the term of attention's reduction, that need no mask."""
    edges = [loop for loop in space.wide(op.reduced) if space.extents[loop] != space.tile[loop]]
    if is_contraction(op, dispatch):
        neutral = dict.fromkeys(list(op.body.arguments)[:2], 0.0)
    elif dispatch.is_attention and edges and (found := combination(op)) and found[0].op in _PADDED_WITH:
        neutral = {found[1]: _PADDED_WITH[found[0].op]}
    else:
        return set()
    return {term for term, to in neutral.items() if all(padding_of(term, op, n, read) == to for n in edges)}


def vectorized(
    op: Generic, space: Space, read: IndexReader, dispatch: Dispatch, padded: set[ir.Value], is_root: bool
) -> list[ir.Value]:
    operands = op.operands if op.reduced else op.inputs
    tiles = [transfers.read(operand, space) for operand in operands]
    for tile in tiles:
        is_alike = tile.value.type == vector_of(space.shape(tile.loops), element_of(tile.value.type))
        require(is_alike, op.op, f"must have the same {attributes.TILE} as the ops whose results it reads")
    if is_contraction(op, dispatch):
        return [transfers.as_tensor(to_contract(op, tiles, padded, space), op.op.result.type)]

    body = BodyVectorizer(space, read, dict(zip(op.body.arguments, tiles, strict=False)))
    body.run(list(op.body.operations)[:-1])
    if is_root:
        return [
            transfers.write(body[value], out, space)
            for value, out in zip(op.yielded, op.outputs, strict=True)
        ]

    (output,), result = op.outputs, body[op.yielded[0]]
    if space.wide(op.reduced) and dispatch.config.pipeline == "scan":
        result = _of_a_block(op, body, tiles[-1], space)
    elif space.wide(op.reduced):
        result = _reduced(op, body, tiles[-1], space, is_padded=bool(padded))
    elif attributes.PADDING in op.op.attributes:
        result = _padded(result, op.op.attributes[attributes.PADDING].value, space)
    elif (shared := shared_allocation_of(output.value)) is not None:
        has_room = shared.type.shape == space.shape(output.loops)
        require(has_room, op.op, f"must have a {attributes.TILE} of the shape of its shared memory")
        result = _through_shared(result, Operand(shared, output.loops), space)
    return [transfers.as_tensor(space.along(result, space.wide(output.loops)), output.value.type)]


def _filled(source: LoopVector, masked: LoopVector | None, filler: float, space: Space) -> ir.Value:
    """Over the whole space, with `filler` where the mask is off."""
    value = space.along(source, space.order)
    return (
        arith.select(space.along(masked, space.order), value, constant(value.type, filler))
        if masked
        else value
    )


def _padded(tile: LoopVector, filler: float, space: Space) -> LoopVector:
    is_done = filler == 0 and tile.loops == space.order and producer(tile.value, *transfers.MASKED_LOADS)
    return LoopVector(_filled(tile, None if is_done else space.mask(space.order), filler, space), space.order)


def _through_shared(tile: LoopVector, shared: Operand, space: Space) -> LoopVector:
    """Zeros beyond the edge add nothing to a product, so the readers of the tile need no mask."""
    written = transfers.write(_padded(tile, 0, space), shared, space, whole=True)
    return transfers.read(Operand(written, shared.loops), space, whole=True)


def _combination(op: Generic) -> tuple[Combiner, ir.Value]:
    need = "must combine its total with one term, by an op that may be taken in any order"
    return required(combination(op), op.op, need)


def _of_a_block(op: Generic, body: BodyVectorizer, start: LoopVector, space: Space) -> LoopVector:
    combiner, term = _combination(op)
    total = scanned(op, body, combiner, space) or reduced_once(body[term], op, combiner, space)
    return space.apply(combiner.op, start, total)


def _reduced(
    op: Generic, body: BodyVectorizer, start: LoopVector, space: Space, is_padded: bool
) -> LoopVector:
    combiner, term = _combination(op)
    mask = None if is_padded else space.mask(space.wide(op.reduced))
    terms = _filled(body[term], mask, combiner.neutral(bits_of(term.type)), space)
    kept = tuple(loop for loop in space.order if loop not in op.reduced)
    dims = [dim for dim, loop in enumerate(space.order) if loop in op.reduced]
    return LoopVector(vector.multi_reduction(combiner.attribute, terms, space.along(start, kept), dims), kept)
