"""Vector distribution: rewrite a workgroup's ops on whole tiles as one thread's ops on its own registers.

    %x = vector.transfer_read %in : vector<256xf32>        %x = vector.load %in[4 * %thread] : vector<4xf32>
    %y = math.exp %x                                   ->  %y = math.exp %x
    vector.transfer_write %y, %out {gcg.layout =           vector.store %y, %out[4 * %thread]
      "threads: 64 x (4); registers: 4 x (1); run: 4"}

Each op with a layout is rewritten where it stands. It asks for this thread's elements of its operands, and
per_thread/tiles.py computes those on demand. Needs the form in form.py, with no scf.forall left.
"""

from collections.abc import Sequence
from itertools import islice

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, index_constant
from gpucodegen.compiler.ir.cleanup import eliminate_dead_code
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.loops import set_yielded, with_carried
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.types import element_of, is_vector, vector_of
from gpucodegen.compiler.ir.walk import body_of, clone, name_of, terminator
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.epilogue_staging import store_staged
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.layout.attribute import (
    described_tiles,
    layouts_on,
    threads_running,
)
from gpucodegen.compiler.transforms.distribute.layout.overwrites import order_overwrites
from gpucodegen.compiler.transforms.distribute.marks import ASYNC, EPILOGUE, LAYOUT, OPAQUE, ORDERED, SORTED
from gpucodegen.compiler.transforms.distribute.matrix.contract import contract
from gpucodegen.compiler.transforms.distribute.matrix.cooperative import (
    cooperative_contract,
    store_cooperatively,
)
from gpucodegen.compiler.transforms.distribute.matrix.sliced import sliced_contract
from gpucodegen.compiler.transforms.distribute.matrix.wgmma import finished, warpgroup_contract
from gpucodegen.compiler.transforms.distribute.matrix.wmma import wmma_contract, wmma_store
from gpucodegen.compiler.transforms.distribute.operands import (
    accumulator_layout,
    instruction_of,
    is_in_shared_memory,
    is_sliced,
    plain_accumulator_layout,
)
from gpucodegen.compiler.transforms.distribute.per_thread.bitonic_sort import count_by_sorting
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.per_thread.reductions import reduce_tile
from gpucodegen.compiler.transforms.distribute.per_thread.scans import scan_tile
from gpucodegen.compiler.transforms.distribute.per_thread.stores import copy_async, store
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles
from gpucodegen.formats.target import Target

# For the matrix units that read shared memory themselves.
_CONTRACTIONS = {
    "wgmma": warpgroup_contract,
    "wmma": wmma_contract,
    "cooperative_matrix": cooperative_contract,
}
_OPAQUE_STORES = {"wmma": wmma_store, "cooperative_matrix": store_cooperatively}


def distribute_vectors(dispatch: Dispatch, target: Target) -> None:
    """Rewrite the ops on whole tiles for one thread, as their layouts say. A missing one is assigned."""
    is_whole = dispatch.config.thread_tile or dispatch.config.threads % target.warp_size == 0
    dispatch.require_config(is_whole, "whole warps of threads")
    assign_layouts(dispatch, target)
    order_overwrites(dispatch)
    rewriter = _Rewriter(dispatch, target)
    rewriter.visit(body_of(dispatch.function))
    for op in reversed(rewriter.replaced):
        op.operation.erase()
    eliminate_dead_code(dispatch.function)


class _Rewriter:
    def __init__(self, dispatch: Dispatch, target: Target) -> None:
        self._tiles, self._config = Tiles(dispatch, target), dispatch.config
        self._running: list[ir.OpView] = []  # Contractions that no wait has ended yet.
        self.replaced: list[ir.OpView] = []  # Erased at the end, because values are remembered.

    def visit(self, block: ir.Block) -> None:
        for op in list(block.operations):
            with before(op):
                self._rewrite(op)

    def _rewrite(self, op: ir.OpView) -> None:
        tiles, layouts = self._tiles, []
        if LAYOUT in op.attributes:
            layouts = layouts_on(op, self._config)
            del op.attributes[LAYOUT]  # The ops that take its place copy the others.
        match name_of(op):
            case "scf.for":
                self._loop(op, layouts)
                return
            case "scf.if" if layouts:
                self._choice(op, *layouts)
            case "scf.if":
                for block in (block for region in op.regions for block in region):
                    with tiles.nested():
                        self.visit(block)
                return
            case "scf.forall":
                raise unsupported(
                    op, "must be mapped to blocks, or to threads if its pipeline has a thread_tile"
                )
            case "memref.store":
                with when(less(tiles.thread, 1) if threads_running(op, self._config) > 1 else ONE):
                    clone(op, {})
            case "vector.transfer_write" | "vector.scatter":
                self._store(op, *layouts)
            case "vector.contract":
                self._contract(op, *layouts)
            case hopper.WAIT_FOR_PRODUCTS:
                self._wait(op)
                return
            case "vector.scan":
                tiles.hold(op.dest, layouts[0], scan_tile(op, layouts[0], tiles))
            case "vector.multi_reduction" if SORTED in op.attributes:
                tiles.hold(op.result, layouts[0], count_by_sorting(op, layouts[0], tiles))
            case "vector.multi_reduction":
                self._define(op.result, *reduce_tile(op, layouts[0], tiles))
            case _ if layouts:
                for tile, layout in zip(described_tiles(op), layouts, strict=True):
                    tiles.hold(tile, layout, tiles.fragments(tile, layout))
            case _ if not described_tiles(op):
                return
        self.replaced.append(op)

    def _define(self, value: ir.Value, layout: Layout | None, fragments: Sequence[Fragment]) -> None:
        if layout and is_vector(value.type):
            self._tiles.hold(value, layout, fragments)
        else:
            value.replace_all_uses_with(pack(fragments[0]))

    def _store(self, op: ir.OpView, layout: Layout) -> None:
        if EPILOGUE in op.attributes or OPAQUE in op.attributes:
            _require_layout(op, layout, plain_accumulator_layout(op.valueToStore.type, self._config))
        if ASYNC in op.attributes:
            copy_async(op, layout, self._tiles)
        elif EPILOGUE in op.attributes:
            store_staged(op, layout, self._tiles)
        elif OPAQUE in op.attributes:
            _OPAQUE_STORES[INSTRUCTIONS[str(self._config.instruction)].unit](op, layout, self._tiles)
        else:
            store(op, layout, self._tiles)

    def _contract(self, op: ir.OpView, layout: Layout) -> None:
        instruction = instruction_of(op, self._config)
        _require_layout(op, layout, accumulator_layout(op, self._config))
        if not instruction.fragments:  # Neither insert_barriers nor a change of layout can see into it.
            for operand in filter(is_in_shared_memory, (op.lhs, op.rhs)):
                need = "must have operands that pipeline_loads or specialize_warps has given their barriers"
                require(ORDERED in operand.owner.base.owner.attributes, op, need)
            if (carried := self._tiles.held.get(op.acc)) and isinstance(op.acc.owner, ir.Block):
                _require_layout(op.acc.owner.owner, carried.layout, layout)
        multiply = sliced_contract if is_sliced(op) else _CONTRACTIONS.get(instruction.unit, contract)
        self._tiles.hold(op.result, layout, multiply(op, instruction, layout, self._tiles))
        self._running += [op] if ASYNC in op.attributes else []

    def _wait(self, wait: ir.OpView) -> None:
        """Sums that run on from one step of a loop to the next are left to the llvm stage."""
        while len(self._running) > wait.group.value:
            if (op := self._running.pop(0)).operation.block == wait.operation.block:
                held = self._tiles.held[op.result]
                with ir.InsertionPoint.after(wait):
                    self._tiles.hold(op.result, held.layout, finished(held.fragments))

    def _choice(self, old: ir.OpView, *layouts: Layout) -> None:
        """Between tiles, each of which is computed only if it is the one."""
        tiles, results = self._tiles, list(zip(old.results, layouts, strict=True))
        types = [
            vector_of([layout.run] if layout.run > 1 else [], element_of(result.type))
            for result, layout in results
            for _ in range(layout.run_count)
        ]
        choice = scf.IfOp(old.condition, types, has_else=True)
        for number in (0, 1):
            *ops, end = body_of(old, number).operations
            for op in ops:
                body_of(choice, number).append(op)
            with tiles.nested():
                self.visit(body_of(choice, number))
                with ir.InsertionPoint(body_of(choice, number)):
                    scf.yield_(
                        [pack(run) for runs in map(tiles.fragments, end.operands, layouts) for run in runs]
                    )
        remaining = map(unpack, choice.results)
        for result, layout in results:
            tiles.hold(result, layout, list(islice(remaining, layout.run_count)))

    def _loop(self, old: ir.OpView, of_tiles: Sequence[Layout]) -> None:
        """Carry each tile as its runs, and count from zero by one, which shows what is aligned."""
        tiles, write = self._tiles, IndexWriter()
        layouts = list(map(dict(zip(described_tiles(old), of_tiles, strict=True)).get, old.results))

        def as_runs(values: Sequence[ir.Value]) -> list[ir.Value]:
            pairs = zip(values, layouts, strict=True)
            return [
                pack(f)
                for v, layout in pairs
                for f in (tiles.fragments(v, layout) if layout else [unpack(v)])
            ]

        def define(values: Sequence[ir.Value], runs: Sequence[ir.Value]) -> None:
            remaining = map(unpack, runs)
            for value, layout in zip(values, layouts, strict=True):
                self._define(value, layout, list(islice(remaining, layout.run_count if layout else 1)))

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


def _require_layout(op: ir.OpView, layout: Layout, wanted: Layout | None) -> None:
    need = f'must have the {LAYOUT} of the accumulators, "{wanted}", which its instruction and warps settle'
    require(layout == wanted, op, need)
