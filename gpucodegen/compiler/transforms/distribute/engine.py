"""The layout engine: from a workgroup's vectors to one thread's registers."""

from collections.abc import Callable, Sequence
from itertools import islice

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, index_constant
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.loops import set_yielded, with_carried
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.types import element_of, is_shared, vector_of
from gpucodegen.compiler.ir.walk import body_of, clone, name_of, terminator
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE
from gpucodegen.compiler.transforms.distribute.layout import stores
from gpucodegen.compiler.transforms.distribute.layout.assignment import Layouts
from gpucodegen.compiler.transforms.distribute.layout.pieces import Piece, pack, unpack
from gpucodegen.compiler.transforms.distribute.layout.reduce import reduce_across_threads
from gpucodegen.compiler.transforms.distribute.layout.tiles import Tiles
from gpucodegen.compiler.transforms.distribute.matrix.contract import contract
from gpucodegen.compiler.transforms.distribute.matrix.cooperative import (
    cooperative_contract,
    store_cooperatively,
)
from gpucodegen.compiler.transforms.distribute.matrix.wgmma import warpgroup_contract
from gpucodegen.compiler.transforms.distribute.matrix.wmma import fragment_contract, store_fragments
from gpucodegen.compiler.transforms.distribute.operands import instruction_of
from gpucodegen.formats.target import Target

_CONTRACTIONS = {
    "wgmma": warpgroup_contract,
    "wmma": fragment_contract,
    "cooperative_matrix": cooperative_contract,
}  # These read shared memory themselves.
_OPAQUE_STORES = {"wmma": store_fragments, "cooperative_matrix": store_cooperatively}


def distribute_vectors(dispatch: Dispatch, target: Target) -> None:
    """Rewrite each store, contraction, reduction and loop for one thread. The rest follows on demand."""
    erase_unused(dispatch.function)
    is_whole = dispatch.config.thread_tile or dispatch.config.threads % target.warp_size == 0
    dispatch.require_config(is_whole, "whole warps of threads")
    engine = _Engine(dispatch, target)
    engine.visit(body_of(dispatch.function))
    for op in reversed(engine.replaced):
        op.operation.erase()
    erase_unused(dispatch.function)


class _Engine:
    def __init__(self, dispatch: Dispatch, target: Target) -> None:
        self._tiles = Tiles(dispatch, target)
        self._layouts = Layouts(dispatch.config)
        self.replaced: list[ir.OpView] = []  # Erased at the end, because values are remembered.

    def visit(self, block: ir.Block) -> None:
        for op in list(block.operations):
            with before(op):
                self._rewrite(op)

    def _rewrite(self, op: ir.OpView) -> None:
        tiles = self._tiles
        match name_of(op):
            case "scf.for":
                self._loop(op)
                return
            case "scf.forall":
                raise unsupported(
                    op,
                    "must be mapped to blocks, or to threads if its pipeline has a thread_tile",
                )
            case "scf.if" if any(map(_is_tile, op.results)):
                self._choice(op)
                return
            case "scf.if":
                self._branches(op)
                return
            case "memref.store":
                with when(less(tiles.thread, 1) if self._layouts.threads > 1 else ONE):
                    clone(op, {})
            case "vector.scatter":  # An assertion: its mask is computed, and its value is a constant.
                stores.store(op, self._layouts.of(op.mask), tiles)
            case "vector.transfer_write":
                self._storing(op)(op, self._layouts.of(op.valueToStore), tiles)
            case "vector.contract":
                instruction = instruction_of(op, tiles.dispatch.config)
                multiply = _CONTRACTIONS.get(instruction.unit, contract)
                self._define(op.result, multiply(op, instruction, self._layouts.of(op.result), tiles))
            case "vector.multi_reduction":
                self._define(op.result, reduce_across_threads(op, self._layouts.of(op.source), tiles))
            case _ if not any(_is_tile(result) for result in op.results):
                return
            case _ if attributes.EARLY in op.attributes:
                self._define(op.results[0], tiles.pieces(op.results[0], self._layouts.of(op.results[0])))
        self.replaced.append(op)

    def _define(self, value: ir.Value, pieces: Sequence[Piece]) -> None:
        if _is_tile(value):
            self._tiles.hold(value, self._layouts.of(value), pieces)
        else:
            value.replace_all_uses_with(pack(pieces[0]))

    def _storing(self, op: ir.OpView) -> Callable[[ir.OpView, Layout, Tiles], None]:
        if attributes.ASYNC in op.attributes:
            return stores.copy_async
        if attributes.FRAGMENTS in op.attributes:
            return _OPAQUE_STORES[INSTRUCTIONS[str(self._tiles.dispatch.config.instruction)].unit]
        is_staged = self._tiles.dispatch.config.epilogue != "direct" and not is_shared(op.base.type)
        return (
            stores.store_through_slabs
            if is_staged and self._layouts.anchor(op.valueToStore)
            else stores.store
        )

    def _branches(self, op: ir.OpView) -> None:
        """The condition is on scalars alone, so all threads agree, unless it parts the warps on purpose."""
        threads = self._layouts.threads
        counts = (
            attributes.get(op, attributes.THREADS) if attributes.THREADS in op.attributes else [threads] * 2
        )
        for region, self._layouts.threads in zip(op.regions, counts, strict=True):
            for block in region:
                with self._tiles.nested():
                    self.visit(block)
        self._layouts.threads = threads

    def _choice(self, old: ir.OpView) -> None:
        """Between two tiles, each of which is computed only if it is the one."""
        tiles, layout = self._tiles, self._layouts.of(old.result)
        type_ = vector_of([layout.run] if layout.run > 1 else [], element_of(old.result.type))
        choice = scf.IfOp(old.condition, [type_] * len(layout.runs(tiles.thread)), has_else=True)
        for number in (0, 1):
            *ops, end = body_of(old, number).operations
            for op in ops:
                body_of(choice, number).append(op)
            with tiles.nested():
                self.visit(body_of(choice, number))
                with ir.InsertionPoint(body_of(choice, number)):
                    scf.yield_(list(map(pack, tiles.pieces(end.operands[0], layout))))
        self._define(old.result, list(map(unpack, choice.results)))
        self.replaced.append(old)

    def _loop(self, old: ir.OpView) -> None:
        """Carry each tile as its runs, and count from zero by one, which shows what is aligned."""
        tiles, write = self._tiles, IndexWriter()
        layouts = [self._layouts.of(result) if _is_tile(result) else None for result in old.results]

        def as_runs(values: Sequence[ir.Value]) -> list[ir.Value]:
            pairs = zip(values, layouts, strict=True)
            return [
                pack(p) for v, layout in pairs for p in (tiles.pieces(v, layout) if layout else [unpack(v)])
            ]

        def define(values: Sequence[ir.Value], runs: Sequence[ir.Value]) -> None:
            remaining = map(unpack, runs)
            for value, layout in zip(values, layouts, strict=True):
                if layout:
                    self._layouts.fix(value, layout)
                self._define(value, list(islice(remaining, len(layout.runs(tiles.thread)) if layout else 1)))

        start, end, step = map(tiles.read, list(old.operands)[:3])
        require(step.bounds[0] > 0, old, "must have a step that is known to be positive")
        bounds = [index_constant(0), write(ceildiv(end - start, step)), index_constant(1)]
        loop = with_carried(old, as_runs(old.initArgs), bounds)
        with before(loop.body.operations[0]):
            old.induction_variable.replace_all_uses_with(
                write(start + tiles.read(loop.induction_variable) * step)
            )
        self.replaced.append(old)
        with tiles.nested():
            define(old.inner_iter_args, loop.inner_iter_args)
            self.visit(loop.body)
            with before(terminator(loop.body)):
                yielded = as_runs(terminator(loop.body).operands)
        set_yielded(loop, yielded)
        define(old.results, loop.results)


def _is_tile(value: ir.Value) -> bool:
    return isinstance(value.type, ir.VectorType)
