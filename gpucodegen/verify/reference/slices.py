"""Slices that drop axes. Once a dynamic size turns out to be 1, upstream may drop that axis instead."""

from mlir import ir

from gpucodegen.verify.reference import ops


def reshape_apart_from_slicing(root: ir.Operation) -> None:
    for op in ops.nested(root, "tensor.extract_slice", "tensor.insert_slice"):
        part = op.result if op.name == "tensor.extract_slice" else op.operands[0]
        if not ops.is_static(part) and part.type.rank < len(op.attributes["static_sizes"]):
            _keep_rank(op, part)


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
