"""Reading and writing tiles, and standing in for those that stay in registers."""

from mlir import ir
from mlir.dialects import builtin, tensor, vector

from gpucodegen.compiler.ir.build import constant, index_constant
from gpucodegen.compiler.ir.generic import Operand
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import element_of, vector_of
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer
from gpucodegen.compiler.transforms.vectorize.space import LoopVector, Space

MASKED_LOADS = ("vector.transfer_read", "vector.gather")  # Ours all give zeros where their mask is off.
_SLICES = ("tensor.extract_slice", "tensor.insert_slice")


def as_tensor(value: ir.Value, type_: ir.Type) -> ir.Value:
    """Stands in for a tile that stays in registers, until all its readers are vectorised too."""
    return builtin.unrealized_conversion_cast([type_], [value])


def in_registers(tile: ir.Value) -> ir.Value | None:
    """The vector behind a tensor. require_whole_slices has seen to it that slices change nothing."""
    while slicing := producer(tile, *_SLICES):
        tile = slicing.source
    stand_in = producer(tile, "builtin.unrealized_conversion_cast")
    return stand_in.operands[0] if stand_in else None


def require_whole_slices(function: ir.OpView, root: ir.OpView, read: IndexReader) -> None:
    """Every linalg op but the root leaves its tile in registers, where it has no parts."""

    def is_held(tile: ir.Value) -> bool:
        if slicing := producer(tile, *_SLICES):
            return is_held(slicing.source)
        maker = producer(tile) or tile.owner.owner
        if name_of(maker) == "scf.for":
            return is_held(maker.initArgs[0])
        return name_of(maker) in ("scf.if", "linalg.fill", "linalg.generic") and maker != root

    for op in (op for op in ops_in(function, *_SLICES) if is_held(op.source)):
        whole = op.dest if name_of(op) == "tensor.insert_slice" else op.source
        is_whole = (
            all(each == 0 for each in read.mixed(op.static_offsets, op.offsets))
            and all(each == 1 for each in read.mixed(op.static_strides, op.strides))
            and read.mixed(op.static_sizes, op.sizes) == read.shape(whole)
            and op.source.type.rank == op.result.type.rank
        )
        require(is_whole, op, "must take the whole of its tile, which is in registers")


def read(operand: Operand, space: Space, whole: bool = False) -> LoopVector:
    """Zeros beyond the edge. `whole` says that the tensor has room for a full tile."""
    loops, element = space.wide(operand.loops), element_of(operand.value.type)
    if not isinstance(operand.value.type, ir.ShapedType):
        return LoopVector(operand.value, ())
    if (held := in_registers(operand.value)) is not None:
        return LoopVector(held, loops)
    if not loops:
        return LoopVector(tensor.extract(operand.value, _origin(operand)), ())
    type_, padding = vector_of(space.shape(loops), element), constant(element, 0)
    value = vector.transfer_read(
        type_,
        operand.value,
        _origin(operand),
        _projection(operand, space),
        padding,
        [True] * len(loops),
        mask=_mask(operand, space, whole),
    )
    return LoopVector(value, loops)


def write(source: LoopVector, operand: Operand, space: Space, whole: bool = False) -> ir.Value:
    loops = space.wide(operand.loops)
    value = space.along(source, loops)
    if not loops:
        return tensor.insert(value, operand.value, _origin(operand))
    return vector.TransferWriteOp(
        operand.value.type,
        value,
        operand.value,
        _origin(operand),
        _projection(operand, space),
        [True] * len(loops),
        mask=_mask(operand, space, whole),
    ).result


def _origin(operand: Operand) -> list[ir.Value]:
    return [index_constant(0)] * len(operand.loops)


def _projection(operand: Operand, space: Space) -> ir.AffineMap:
    dims = [ir.AffineDimExpr.get(operand.loops.index(loop)) for loop in space.wide(operand.loops)]
    return ir.AffineMap.get(len(operand.loops), 0, dims)


def _mask(operand: Operand, space: Space, whole: bool) -> ir.Value | None:
    mask = None if whole else space.mask(space.wide(operand.loops))
    return mask.value if mask else None
