"""Reading the indices and sizes inside a dispatch as Index expressions."""

from collections.abc import Iterable, Sequence

from mlir import ir

from gpucodegen.compiler.ir.index.ops import INTERPRETED, apply_map, fits, integer_value, interpret
from gpucodegen.compiler.ir.index.size_limits import size_bounds
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_boolean, is_index, static_shape
from gpucodegen.compiler.ir.walk import body_of, name_of, producer, terminator
from gpucodegen.compiler.symbolic.index import ANY_INT64, ANY_SIZE, Bounds, Index, Variable, product
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Shape

# On a dynamic argument: an affine map from the dispatch's size parameters to its shape.
SHAPE = "gcg.shape"

_SHARED_ADDRESSES = (0, 2**28 - 1)  # In a cluster, the top byte is the workgroup's rank.


def size_parameters(function: ir.OpView) -> list[ir.Value]:
    return [arg for arg in function.regions[0].blocks[0].arguments if isinstance(arg.type, ir.IndexType)]


def is_symbolic(op: ir.OpView) -> bool:
    """Whether `op` computes on indices and conditions alone, rather than on data."""
    name = name_of(op)
    if name not in INTERPRETED:
        return False
    values = () if name.startswith("affine.") else (op.result, *op.operands)
    return all(_is_index_or_flag(value.type) for value in values)


@remembered
def _is_index_or_flag(type_: ir.Type) -> bool:
    return is_index(type_) or is_boolean(type_)


def unknown(value: ir.Value, bounds: Bounds = ANY_INT64) -> Index:
    """A variable that stands for `value`."""
    flag = is_boolean(value.type)
    return Variable("?", (0, 1) if flag else bounds, value, flag=flag).index


class IndexReader:
    """Every variable in what it returns has, as its origin, the value that it stands for."""

    def __init__(self, function: ir.OpView) -> None:
        self.function = function
        self.known = {
            parameter: Variable(f"s{number}", size_bounds(function, parameter), parameter).index
            for number, parameter in enumerate(size_parameters(function))
        }
        self.sizes = list(self.known.values())

    def __call__(self, value: ir.Value) -> Index:
        if (index := self.known.get(value)) is None:
            index = self.known[value] = self._read(value)
        return index

    def _read(self, value: ir.Value) -> Index:
        op = producer(value)
        if op is None:
            return unknown(value, self._loop_bounds(value))
        match name_of(op):
            case "arith.constant":
                return integer_value(op.attributes["value"])
            case "affine.apply":
                (index,) = apply_map(op.attributes["map"].value, [self(operand) for operand in op.operands])
                return index if fits(index, 64) else unknown(value)
            case "tensor.dim" | "memref.dim":
                dim, shape = self(op.operands[1]).constant, self.shape(op.operands[0])
                require(
                    dim in range(len(shape)), op, "must name one of its operand's dimensions by a constant"
                )
                return shape[dim or 0]
            case "gpu.thread_id" | "gpu.block_id" | "gpu.cluster_block_id":
                return unknown(value, (0, op.upper_bound.value - 1) if op.upper_bound else ANY_SIZE)
            case "gpu.grid_dim":
                return unknown(value, (1, op.upper_bound.value if op.upper_bound else ANY_SIZE[1]))
            case "memref.extract_aligned_pointer_as_index":
                return unknown(value, _SHARED_ADDRESSES)
            case "linalg.index":
                return unknown(value, ANY_SIZE)
        meaning = interpret(op, [self(operand) for operand in op.operands]) if is_symbolic(op) else None
        return unknown(value) if meaning is None else meaning

    def _loop_bounds(self, argument: ir.Value) -> Bounds:
        loop = argument.owner.owner
        if name_of(loop) != "scf.for" or argument != loop.induction_variable:
            return ANY_INT64
        low, high = self(loop.lowerBound).bounds[0], self(loop.upperBound).bounds[1] - 1
        return low, max(low, high)

    def mixed(self, static: Iterable[int], dynamic: Sequence[ir.Value]) -> Shape:
        """A list that MLIR splits into numbers, with gaps, and the values for the gaps."""
        values = iter(dynamic)
        gap = ir.ShapedType.get_dynamic_size()
        return tuple(self(next(values)) if number == gap else Index.of(number) for number in static)

    def shape(self, shaped: ir.Value) -> Shape:
        """The sizes of a tensor or memref."""
        if shaped.type.has_static_shape:
            return tuple(map(Index.of, shaped.type.shape))
        op = producer(shaped)
        if op is None:
            return self._argument_shape(ir.BlockArgument(shaped))
        match name_of(op):
            case "tensor.empty" | "memref.alloc":
                return self.mixed(shaped.type.shape, list(op.operands))
            case "tensor.extract_slice" | "memref.subview":
                sizes = self.mixed(op.static_sizes, op.sizes)
                return tuple(sizes[dim] for dim in kept_dimensions(op.static_sizes, shaped.type))
            case "tensor.collapse_shape" | "memref.collapse_shape":
                source = self.shape(op.operands[0])
                return tuple(product(source[dim.value] for dim in group) for group in op.reassociation)
            case "tensor.expand_shape" | "memref.expand_shape":
                return self.mixed(op.static_output_shape, op.output_shape)
            case "tensor.cast" | "memref.cast":
                return self.shape(op.operands[0])
            case "scf.if":
                return self.shape(terminator(body_of(op)).operands[ir.OpResult(shaped).result_number])
            case "tensor.insert_slice" | "vector.transfer_write":
                return self.shape(op.operands[1])
        return self.shape(
            op.operands[ir.OpResult(shaped).result_number - len(op.results)]
        )  # Its destination.

    def _argument_shape(self, argument: ir.BlockArgument) -> Shape:
        holder = argument.owner.owner
        if name_of(holder) == "func.func":
            facts = holder.attributes["arg_attrs"][argument.arg_number]
            shape = apply_map(facts[SHAPE].value, self.sizes) if SHAPE in facts else ()
            need = f"must have a {SHAPE} on each dynamic argument that agrees with its type"
            require(static_shape(shape) == argument.type.shape, holder, need)
            return shape
        return self.shape(holder.operands[argument.arg_number - len(argument.owner.arguments)])


def kept_dimensions(sizes: Iterable[int], slice_type: ir.Type) -> list[int]:
    """The dimensions of its source that a slice has; it may leave out some of size 1."""
    wanted = list(slice_type.shape)
    kept: list[int] = []
    for dim, size in enumerate(sizes):
        if len(kept) < len(wanted) and size == wanted[len(kept)]:
            kept.append(dim)
    return kept
