"""What a function uses each argument for, and so which values make a fair test of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.sums import sums_in
from gpucodegen.verify.reference.generics import GENERIC, Generic
from gpucodegen.verify.reference.lowering.guards import DIVISIONS
from gpucodegen.verify.reference.lowering.serial import DISTINCT
from gpucodegen.verify.reference.lowering.slices import SLICES, sliced

_SHIFTS = ("arith.shli", "arith.shrsi", "arith.shrui")
_ORDERINGS = ("arith.max", "arith.min", "arith.cmp")
_SMALL_COUNT = 16
_REDUCED = -1  # Among a value's origins: it has been through a reduction.


@dataclass
class Role:
    least: int | None = None  # For integers.
    stop: int | None = None
    scale: float = 1.0  # For floats. A later layer's weights are small, lest its sums grow without bound.
    is_compared: bool = False  # With other data, and before any reduction: so its ties matter.
    is_distinct: bool = False  # Indices that must not repeat.

    def restrict(self, least: int, stop: int | None) -> None:
        self.least = max(least, self.least or 0)
        self.stop = min((each for each in (stop, self.stop) if each is not None), default=None)


def roles_of_arguments(entry: ir.Operation) -> list[Role]:
    arguments = list(ops.body_of(entry).arguments)
    origins = _origins(entry, arguments)
    roles = [Role() for _ in arguments]
    for op in ops.nested(entry):
        for value, least, stop in _integer_uses(op):
            for argument in origins[value] - {_REDUCED}:
                roles[argument].restrict(least, stop)
                roles[argument].is_distinct |= DISTINCT in op.attributes
        if op.name.startswith("arith.cmp") and not any(map(_is_constant, op.operands)):
            for side in (origins[each] for each in op.operands):
                for argument in () if _REDUCED in side else side:
                    roles[argument].is_compared = True
    for generic in map(Generic, ops.nested(entry, GENERIC)):
        for product in filter(None, (each.product for each in sums_in(generic))):
            weights, data = sorted((origins[side] for side in product.operands), key=lambda o: _REDUCED in o)
            if len(weights) == 1 and _REDUCED in data - weights:
                terms = prod(
                    n for n, reduces in zip(generic.loop_extents(), generic.reduces, strict=True) if reduces
                )
                roles[min(weights)].scale = max(terms, 1) ** -0.5
    return roles


def seeks_extremes(entry: ir.Operation) -> bool:
    """Whether a reduction looks for a greatest or a least value."""
    reductions = [op for op in ops.nested(entry, GENERIC) if any(Generic(op).reduces)]
    return any(op.name.startswith(_ORDERINGS) for each in reductions for op in ops.nested(each))


def _is_constant(value: ir.Value) -> bool:
    return (op := ops.producer(value)) is not None and op.name == "arith.constant"


def _origins(entry: ir.Operation, arguments: list[ir.Value]) -> dict[ir.Value, set[int]]:
    """For each value, the arguments whose contents flow into it."""
    origins = defaultdict(set, {value: {position} for position, value in enumerate(arguments)})

    def visit(op: ir.Operation) -> None:
        sources = [] if op.name in ("tensor.dim", "tensor.empty") else list(op.operands)
        sources = sources[:1] if op.name in ("tensor.extract", "tensor.extract_slice") else sources
        flowing = set().union(*(origins[each] for each in sources))
        for block in (block for region in op.regions for block in region.blocks):
            origins.update(zip(block.arguments, _passed_in(op, block, origins), strict=False))
            for inner in (inside := ops.ops_of(block)):
                visit(inner)
            flowing = set().union(
                *(origins[each] for each in inside[-1].operands), [] if op.name == GENERIC else flowing
            )
        if op.name == GENERIC and any(Generic(op).reduces):
            flowing.add(_REDUCED)
        origins.update(dict.fromkeys(op.results, flowing))

    for op in ops.ops_of(ops.body_of(entry)):
        visit(op)
    return origins


def _passed_in(op: ir.Operation, block: ir.Block, origins: dict[ir.Value, set[int]]) -> list[set[int]]:
    """For each of the block's arguments. What a loop carries counts as an earlier layer's result."""
    given = [origins[each] for each in op.operands]
    if op.name == "scf.for":
        return [set().union(*given[:3]), *(each | {_REDUCED} for each in given[3:])]
    if op.name == "scf.while" and block == ops.body_of(op):
        return [each | {_REDUCED} for each in given]
    if op.name == "scf.while":
        return [origins[each] for each in list(ops.ops_of(ops.body_of(op))[-1].operands)[1:]]
    return given if op.name == GENERIC else [set().union(*given)] * len(block.arguments)


def _integer_uses(op: ir.Operation) -> list[tuple[ir.Value, int, int | None]]:
    """The operands that have a range to keep to."""
    operands = list(op.operands)
    if op.name in ("tensor.extract", "tensor.insert"):
        tensor, *indices = operands[op.name == "tensor.insert" :]
        return [
            (index, 0, n if n >= 0 else _SMALL_COUNT)
            for index, n in zip(indices, ops.shape_of(tensor), strict=True)
        ]
    if op.name in DIVISIONS:
        return [(operands[1], 1, None)]
    if op.name in _SHIFTS:
        return [(operands[1], 0, getattr(operands[1].type, "width", 64))]
    if op.name in ("math.fpowi", "math.ipowi"):
        return [(operands[1], 0, _SMALL_COUNT)]
    if op.name == "scf.for":
        return [(each, least, _SMALL_COUNT) for each, least in zip(operands, (0, 0, 1), strict=False)]
    if op.name == "scf.condition":
        return [(operands[0], 0, _SMALL_COUNT)]
    if op.name in (*SLICES, "tensor.empty"):
        counts = [(each, 0, _SMALL_COUNT) for each in operands if not ops.is_shaped(each.type)]
        return [*counts, *(_offset_uses(op) if op.name in SLICES else ())]
    return []


def _offset_uses(op: ir.Operation) -> Iterator[tuple[ir.Value, int, int | None]]:
    dynamic = iter(op.opview.offsets)
    statics = (op.attributes[f"static_{part}"] for part in ("offsets", "sizes", "strides"))
    for extent, offset, size, stride in zip(ops.shape_of(sliced(op)), *statics, strict=True):
        if ir.ShapedType.is_dynamic_size(offset):
            yield next(dynamic), 0, extent - (size - 1) * stride if min(extent, size, stride) > 0 else None
