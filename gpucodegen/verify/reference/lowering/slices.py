"""Slices that upstream would misread, or follow out of their tensor."""

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.lowering.guards import STRAY_SLICE, require
from gpucodegen.verify.reference.lowering.loops import choose, combine, compare, is_below

SLICES = ("tensor.extract_slice", "tensor.insert_slice")


def reshape_apart_from_slicing(root: ir.Operation) -> None:
    """Once a dynamic size turns out to be 1, upstream may drop that axis instead of the one meant."""
    for op in ops.nested(root, *SLICES):
        part = op.result if op.name == "tensor.extract_slice" else op.operands[0]
        if not ops.is_static(part) and part.type.rank < len(op.attributes["static_sizes"]):
            _keep_rank(op, part)


def sliced(op: ir.Operation) -> ir.Value:
    return op.operands[op.name == "tensor.insert_slice"]


def guard_slices(entry: ir.Operation) -> None:
    """A slice that data moves out of its tensor is reported, and taken at the tensor's start."""
    for op in ops.nested(entry, *SLICES):
        if not len(op.opview.offsets):
            continue
        with ir.InsertionPoint(op):
            axes = list(zip(*(_entries(op, part) for part in ("offsets", "sizes", "strides")), strict=True))
            zero = ops.integer(0)
            fits, is_empty = compare("==", zero, zero), compare("<", zero, zero)
            for axis, (offset, size, stride) in enumerate(axes):
                last = combine("addi", offset, combine("muli", combine("subi", size, ops.integer(1)), stride))
                for end in (offset, last):
                    fits = combine("andi", fits, is_below(end, ops.extent(sliced(op), axis)))
                is_empty = combine("ori", is_empty, compare("==", size, zero))
            require(combine("ori", fits, is_empty), STRAY_SLICE)
            first = 1 + (op.name == "tensor.insert_slice")
            for position, offset in enumerate(list(op.opview.offsets), first):
                op.operands[position] = choose(fits, offset, zero)


def _entries(op: ir.Operation, part: str) -> list[ir.Value]:
    dynamic = iter(getattr(op.opview, part))
    return [
        next(dynamic) if ir.ShapedType.is_dynamic_size(each) else ops.integer(each)
        for each in op.attributes[f"static_{part}"]
    ]


def _keep_rank(op: ir.Operation, part: ir.Value) -> None:
    sizes, reduced = op.attributes["static_sizes"], part.type
    full = ir.RankedTensorType.get(list(sizes), reduced.element_type)
    groups = {"reassociation": ir.Attribute.parse(str(_groups(list(sizes), list(reduced.shape))))}
    if op.name == "tensor.extract_slice":
        part.set_type(full)
        with ops.after(op):
            ops.intercept(part, lambda whole: ops.make("tensor.collapse_shape", [whole], reduced, **groups))
    else:
        with ir.InsertionPoint(op):
            operands = [part, *op.opview.sizes]
            op.operands[0] = ops.make(
                "tensor.expand_shape", operands, full, static_output_shape=sizes, **groups
            )


def _groups(sizes: list[int], kept: list[int]) -> list[list[int]]:
    """Each kept axis, with the dropped ones before it. The last also takes those after it."""
    groups: list[list[int]] = [[] for _ in kept]
    place = 0
    for axis, size in enumerate(sizes):
        groups[place].append(axis)
        place += place < len(kept) - 1 and size == kept[place]
    return groups
