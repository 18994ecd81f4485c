"""The form in which bufferize leaves a dispatch, which the steps of distribute rely on.

No input is written. Where vector distribution is to take the vectors apart, there is more:

- only the ops below handle vectors and buffers;
- a load gives zeros where its mask is off, and needs no other test of its bounds;
- an argument is either only read or written by one op, since loads move to where their elements are used;
- a buffer in shared memory holds one tile, which one op writes before any other reads it.
"""

import math
from collections import defaultdict

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.effects import written_by
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_index, is_shared
from gpucodegen.compiler.ir.views import VIEWS, buffer_of
from gpucodegen.compiler.ir.walk import is_inside, is_zero, name_of, ops_in, producer
from gpucodegen.compiler.transforms.distribute.operands import require_contraction_form
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS, MOVES, require_plain_transfer
from gpucodegen.formats.target import Target

_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")
_ACCESSES = (*LOADS, "vector.transfer_write", "vector.scatter", "memref.load", "memref.store")
_CONTROL = (
    "scf.for",
    "scf.if",
    "scf.forall",
    "scf.forall.in_parallel",
    "scf.yield",
    "linalg.yield",
    "func.return",
)
_COPIES = ("linalg.copy", "memref.copy")
_MASKS = ("vector.step", "vector.create_mask", "vector.constant_mask")
_SUMS = ("vector.contract", "vector.multi_reduction", "vector.scan", "vector.fma")
_KNOWN = frozenset((*_ACCESSES, *_CONTROL, *_MASKS, *_SUMS, *MOVES, *VIEWS, "memref.alloc", "memref.dim"))


def require_unwritten_inputs(dispatch: Dispatch) -> None:
    """Bufferization writes in place to whichever tensor an op updates."""
    inputs = set(dispatch.inputs)
    for op in ops_in(dispatch.function):
        for memref in written_by(op):
            require(buffer_of(memref) not in inputs, op, "must not write to an input of the function")


def require_tile_form(dispatch: Dispatch, target: Target) -> None:
    accesses: dict[ir.Value, list[ir.OpView]] = defaultdict(list)
    for op in ops_in(dispatch.function):
        name = name_of(op)
        require(
            name not in _COPIES,
            op,
            "copies a tile, as bufferization must where a tensor is not updated in place",
        )
        require(
            name in _KNOWN or name.startswith(("arith.", "math.", "affine.")),
            op,
            "cannot be shared among threads",
        )
        if name in _ACCESSES:
            memref = next(each for each in op.operands if isinstance(each.type, ir.MemRefType))
            accesses[buffer_of(memref)].append(op)
            _require_plain_access(op)
        elif name == "vector.contract":
            require_contraction_form(op, dispatch, target)
        elif name == "arith.constant" and isinstance(op.result.type, ir.VectorType):
            require(op.value.is_splat, op, "must have the same value throughout")
        elif name == "scf.for":
            require(is_index(op.step.type), op, "must count in the type index")
        elif name == "scf.if" and any(isinstance(each.type, ir.VectorType) for each in op.results):
            are_tiles = all(isinstance(each.type, ir.VectorType) for each in op.results)
            require(are_tiles, op, "must give vectors and nothing else")
    for _, output in dispatch.overwrites:
        accesses[output] = list(filter(written_by, accesses[output]))
    for buffer, ops in accesses.items():
        if ops:
            (require_one_tile if is_shared(buffer.type) else _require_one_role)(buffer, ops)


def _require_plain_access(op: ir.OpView) -> None:
    match name := name_of(op):
        case "vector.transfer_read" | "vector.transfer_write":
            require_plain_transfer(op)
            require(
                name != "vector.transfer_read" or not op.mask or is_zero(op.padding), op, "must pad with zero"
            )
        case "vector.gather" | "vector.scatter":
            require(is_index(op.indices.type), op, "must have indices of the type index")
        case "vector.load" | "vector.maskedload":
            require(op.result.type.rank == 1, op, "must load a vector of one dimension")
    if name in ("vector.gather", "vector.maskedload"):
        require(is_zero(op.pass_thru), op, "must give zeros where its mask is off")


def _require_one_role(buffer: ir.Value, ops: list[ir.OpView]) -> None:
    """Several assertions share the buffer of status words."""
    require(not producer(buffer), ops[0], "must access an argument or shared memory")
    writes = [op for op in ops if written_by(op)]
    for op in ops:
        require(op in writes or not writes, op, "must not read a buffer that the dispatch writes")
    is_tiled = any(name_of(op) == "vector.transfer_write" for op in writes)
    require(not is_tiled or len(writes) == 1, ops[-1], "must be the only op that writes its buffer")


def require_one_tile(buffer: ir.Value, ops: list[ir.OpView]) -> None:
    """`ops` are the accesses to a buffer in shared memory, in order."""
    write, *reads = ops
    require(written_by(write), write, "reads shared memory that no op before it has written")
    for op in ops:
        require(
            name_of(op) in _TRANSFERS and op.base == buffer, op, "must be a transfer, to take shared memory"
        )
        vector = (op.results or op.operands)[0].type
        is_whole = math.prod(vector.shape) == math.prod(buffer.type.shape) and all(map(is_zero, op.indices))
        require(is_whole and not op.mask, op, "must take the whole of its shared memory, with no mask")
        require(
            op.permutation_map == write.permutation_map,
            op,
            "must have the permutation_map of the tile's write",
        )
    for op in reads:
        require(not written_by(op), op, "must be the only op that writes its shared memory")
        require(
            is_inside(op, write.operation.block), op, "must be in the block that writes its shared memory"
        )
