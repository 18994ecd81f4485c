"""Layouts in the IR. compiler/layouts/layout.py explains the notation.

    vector.transfer_write %tile, %out[...] {gcg.layout = "threads: 64 x (4); registers: 4 x (1); run: 4"}

On a write or a reduction, it is the layout in which the op takes its tile. On any other op it is that of the
result, which is then computed where it stands and held in registers. A loop with several tiles has a list.
A tile without a layout is computed on demand, in the layout of each op that reads it.
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require, required, unsupported
from gpucodegen.compiler.ir.types import is_vector
from gpucodegen.compiler.ir.walk import body_of, name_of, producer
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT, SORTED, THREADS
from gpucodegen.formats.lowering import LoweringConfig

_EXAMPLE = "threads: 8 x (0, 4), 4 x (1, 0); registers: 4 x (0, 1); run: 4"


def described_tiles(op: ir.OpView) -> list[ir.Value]:
    """Those that the op's attribute is about."""
    match name_of(op):
        case name if name == "vector.scan" or SORTED in op.attributes:
            return [op.results[0]]
        case "vector.transfer_write" | "vector.multi_reduction":
            return [op.operands[0]]
        case "vector.scatter":  # An assertion's value is a constant, and its mask is what is computed.
            return [op.mask if producer(op.valueToStore, "arith.constant") else op.valueToStore]
    return [result for result in op.results if is_vector(result.type)]


def put_layouts(op: ir.OpView, layouts: Sequence[Layout]) -> None:
    attributes.put(op, LAYOUT, str(layouts[0]) if len(layouts) == 1 else list(map(str, layouts)))


def layouts_on(op: ir.OpView, config: LoweringConfig) -> list[Layout]:
    """One for each of its `described_tiles`. Refuses any that does not share its tile among the threads."""
    attribute, tiles, threads = op.attributes[LAYOUT], described_tiles(op), threads_running(op, config)
    entries = list(attribute) if isinstance(attribute, ir.ArrayAttr) else [attribute]
    require(len(entries) == len(tiles), op, f"must have one {LAYOUT} for each of its {len(tiles)} tiles")
    layouts = []
    for entry, tile in zip(entries, tiles, strict=True):
        parsed = Layout.parse(entry.value, tile.type.rank) if isinstance(entry, ir.StringAttr) else None
        need = f'must have a {LAYOUT} like "{_EXAMPLE}", with steps along one of {tile.type.rank} dimensions'
        layout = required(parsed, op, need)
        if problem := layout.misfit(tile.type.shape, threads):
            raise unsupported(op, f"has a {LAYOUT} for a {tile.type} that {problem}")
        layouts.append(layout)
    return layouts


def threads_running(op: ir.OpView, config: LoweringConfig) -> int:
    """How many threads share the op's tiles: a workgroup, one role of a specialised one, or just one."""
    inner = op.operation
    while (outer := inner.parent).name != "func.func":
        if THREADS in outer.attributes:
            return int(attributes.get(outer, THREADS)[inner.block != body_of(outer)])
        inner = outer
    return 1 if config.thread_tile else config.threads
