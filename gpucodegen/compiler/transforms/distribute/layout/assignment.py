"""Layout assignment: choose a layout for each tile that is stored, reduced, multiplied or carried by a loop.

    %sums = vector.contract %a, %b, %c        %sums = vector.contract {gcg.layout = <the instruction's>} ...
    %half = arith.truncf %sums            ->  %half = arith.truncf %sums
    vector.transfer_write %half, %out         vector.transfer_write %half, %out {gcg.layout = <the same>}

An anchor is a tile whose layout is settled: by a matrix instruction, or by a `gcg.layout` that its op has
already. Layouts propagate from the anchors through elementwise ops, transposes, reductions and loops. Any
other tile gets the coalesced layout. Needs tiles that the threads can share evenly, which for several threads
means powers of two.
"""

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.preconditions import unsupported
from gpucodegen.compiler.ir.types import is_shared, is_vector
from gpucodegen.compiler.ir.walk import backward_slice, body_of, name_of, producer, terminator
from gpucodegen.compiler.layouts.layout import Layout, coalesced, private
from gpucodegen.compiler.transforms.distribute.layout.attribute import (
    described_tiles,
    layouts_on,
    put_layouts,
    threads_running,
)
from gpucodegen.compiler.transforms.distribute.marks import EARLY, LAYOUT, SORTED
from gpucodegen.compiler.transforms.distribute.operands import accumulator_layout
from gpucodegen.compiler.transforms.distribute.vector_ops import kept_dims
from gpucodegen.formats.lowering import LoweringConfig
from gpucodegen.formats.target import Target

_NEED_LAYOUTS = (
    "vector.transfer_write",
    "vector.scatter",
    "vector.contract",
    "vector.multi_reduction",
    "vector.scan",
    "scf.for",
    "scf.if",
)


def assign_layouts(dispatch: Dispatch, _: Target) -> None:
    """Say in a gcg.layout which thread holds which elements of each tile, where none says so yet."""
    erase_unused(dispatch.function)
    _Propagation(dispatch.config).visit(body_of(dispatch.function))


class _Propagation:
    def __init__(self, config: LoweringConfig) -> None:
        self._config = config
        self._inherited: dict[ir.Value, Layout | None] = {}
        self._sums: dict[tuple[int, ...], Layout] = {}  # The last contraction's of each shape.

    def visit(self, block: ir.Block) -> None:
        for op in block.operations:
            is_early = EARLY in op.attributes
            if (is_early or name_of(op) in _NEED_LAYOUTS) and described_tiles(op):
                self._assign(op)
            if is_early:
                del op.attributes[EARLY]
            for inner in (inner for region in op.regions for inner in region):
                self.visit(inner)

    def _assign(self, op: ir.OpView) -> None:
        if LAYOUT not in op.attributes:
            threads = threads_running(op, self._config)
            tiles = self._result_beside(op) or described_tiles(op)
            put_layouts(op, [self._cheapest(tile, threads) for tile in tiles])
        if name_of(op) == "vector.contract":
            self._sums[tuple(op.result.type.shape)] = layouts_on(op, self._config)[0]
        if name_of(op) == "scf.for":
            carried = (each for each in op.inner_iter_args if is_vector(each.type))
            self._inherited.update(zip(carried, layouts_on(op, self._config), strict=True))

    def _result_beside(self, op: ir.OpView) -> list[ir.Value]:
        """A row's statistics are scattered by the threads that store its sums, in whatever order."""
        if name_of(op) != "vector.scatter" or not self._config.instruction:
            return []
        writes = (each for each in op.operation.block.operations if name_of(each) == "vector.transfer_write")
        shape = op.valueToStore.type.shape
        results = (each.valueToStore for each in writes if not is_shared(each.base.type))
        return [each for each in results if each.type.shape == shape][-1:]

    def _cheapest(self, tile: ir.Value, threads: int) -> Layout:
        shape, width = tile.type.shape, self._config.vector_width
        if threads == 1:
            return private(shape, width)
        layout = self._from_anchors(tile, threads) or self._like_sums(tile)
        layout = layout or coalesced(shape, threads, width, self._config.threads_across)
        if layout.misfit(shape, threads):
            need = f"has a {tile.type} that {threads} threads cannot share evenly in runs of {width}"
            raise unsupported(producer(tile) or tile.owner.owner, need)
        return layout

    def _like_sums(self, tile: ir.Value) -> Layout | None:
        """For a broadcast of a value for each row, such as attention's maximum, which only its lanes hold."""
        if (layout := self._sums.get(tuple(tile.type.shape))) is None or (op := producer(tile)) is None:
            return None
        sources = backward_slice([tile], op.operation.block)
        has_rows = any(
            is_vector(each.type) for loop in sources if name_of(loop) == "scf.for" for each in loop.results
        )
        return layout if has_rows or any(name_of(each) == "vector.contract" for each in sources) else None

    def _from_anchors(self, tile: ir.Value, threads: int) -> Layout | None:
        if tile not in self._inherited:
            op = producer(tile) if is_vector(tile.type) else None
            self._inherited[tile] = self._of_result(op, tile, threads) if op else None
        return self._inherited[tile]

    def _of_result(self, op: ir.OpView, tile: ir.Value, threads: int) -> Layout | None:
        given = layouts_on(op, self._config) if LAYOUT in op.attributes else None
        match name_of(op):
            case "vector.multi_reduction" if SORTED not in op.attributes:
                return (given[0] if given else self._cheapest(op.source, threads)).keeping(kept_dims(op))
            case _ if given:
                return given[described_tiles(op).index(tile)]
            case "vector.contract":
                return accumulator_layout(op, self._config)
            case "vector.transpose":
                source = self._from_anchors(op.vector, threads)
                return source and source.keeping(list(op.permutation))
            case "scf.for" | "scf.if":
                yielded = terminator(body_of(op)).operands[ir.OpResult(tile).result_number]
                return self._cheapest(yielded, threads)
            case name if name.startswith(("arith.", "math.", "vector.gather")):
                return next(filter(None, (self._from_anchors(each, threads) for each in op.operands)), None)
        return None
