"""JSON-like data as MLIR attributes, so that a stage's file carries every decision made so far."""

from itertools import islice
from typing import Any

from mlir import ir

from gpucodegen.compiler.symbolic.memo import remembered

PLAN = "gcg.plan"  # On the module: the `functions` of launch.json.
CONFIG = "gcg.config"  # On a dispatch: its LoweringConfig.
ATTENTION = "gcg.attention"  # On a dispatch that is one.
MERGED = "gcg.merged"  # On a dispatch that has taken in others, whose names are gone.
RESCORED = "gcg.rescored"  # Beside that, on one with no softmax of its own, as attention's gradients are.
SIDE_BY_SIDE = "gcg.side_by_side"  # On a dispatch: its number of parts, as in analysis/side_by_side.py.
EXCLUSIVE = "gcg.exclusive"  # On the scf.if between such parts: a whole workgroup takes one side.
BLOCK_SCALED = "gcg.block_scaled"  # Its products along the last loop are summed before they are scaled.
GROUPED = "gcg.grouped"  # On a product: a group's matrix counts only for the rows that its mask lets through.
IM2COL = "gcg.im2col"  # On a convolution as a matrix product: its windows, as in analysis/im2col.py.
REORDERED = "gcg.reordered"  # On a dispatch whose loops are not in the source's order.
ROUNDINGS = "gcg.roundings"  # On a dispatch: its `weights_type` or `winograd_type` in launch.json.
LAUNCH = "gcg.launch"  # On a dispatch, once distributed: `grid`, `block`, and later `shared_bytes`.
READONLY = "gcg.readonly"  # On an argument of a dispatch: it is an input.
OVERWRITES = (
    "gcg.overwrites"  # On a dispatch: pairs of an input's and an output's positions, with one buffer.
)
UPDATED = "gcg.updated"  # On a memref argument of a dispatch: the root stores to some of its elements.
SWIZZLED = "gcg.swizzled"  # On a shared allocation: see layouts/shared.py.
OFFSET = "gcg.offset"  # On a shared allocation, once placed: its first byte.
PADDING = "gcg.padding"  # On a tiled linalg op: what its vector holds beyond the edge.
TILE = "gcg.tile"  # On a tiled linalg op: the full size of each of its loops.
ALONG = "gcg.along"  # On an op that packs or unpacks for a CPU: the loop that its vectors run along.


def to_attribute(data: Any) -> ir.Attribute:
    match data:
        case bool():
            return ir.BoolAttr.get(data)
        case int():
            return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), data)
        case str():
            return ir.StringAttr.get(data)
        case list() | tuple():
            return ir.ArrayAttr.get([to_attribute(item) for item in data])
        case dict():
            return ir.DictAttr.get({key: to_attribute(value) for key, value in data.items()})
    raise TypeError(f"no attribute stands for {data!r}")


def from_attribute(attribute: ir.Attribute) -> Any:
    # Stopping at the last item spares the C++ exception that ends an iteration.
    if isinstance(attribute, ir.ArrayAttr):
        return [from_attribute(item) for item in islice(attribute, len(attribute))]
    if isinstance(attribute, ir.DictAttr):
        return {entry.name: from_attribute(entry.attr) for entry in islice(attribute, len(attribute))}
    return attribute.value


def get(op: ir.OpView, name: str) -> Any:
    return from_attribute(op.attributes[name])


def put(op: ir.OpView, name: str, data: Any) -> None:
    op.attributes[name] = to_attribute(data)


def mark(op: ir.OpView, name: str) -> None:
    op.attributes[name] = ir.UnitAttr.get()


@remembered
def _quoted(text: str) -> str:
    return str(ir.StringAttr.get(text))


def pretty(data: Any, indent: str = "", width: int = 110) -> str:
    """The attribute's syntax, broken over lines wherever it would not fit on one."""
    if not isinstance(data, dict | list):
        return str(data).lower() if isinstance(data, int) else _quoted(data)
    inner = indent + "  "
    if isinstance(data, dict):
        opening, closing = "{}"
        items = [f"{key} = {pretty(value, inner)}" for key, value in data.items()]
    else:
        opening, closing = "[]"
        items = [pretty(item, inner) for item in data]
    line = ", ".join(items)
    if len(indent + line) <= width and "\n" not in line:
        return opening + line + closing
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{closing}"
