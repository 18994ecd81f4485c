"""Warp specialisation: the last warpgroup loads the operands, and the others multiply them."""

import math

from mlir import ir
from mlir.dialects import gpu, scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.loops import counting
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import integer, is_shared
from gpucodegen.compiler.ir.walk import (
    backward_slice,
    body_of,
    enclosing,
    is_defined_in,
    name_of,
    ops_in,
    recomputed,
    terminator,
)
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.conditions import at_least, less
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.targets.nvidia import copies, hopper
from gpucodegen.compiler.transforms.distribute.mapping.forall import thread_number
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate, pointer_to
from gpucodegen.compiler.transforms.distribute.operands import require_plain_sum
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import Steps, Totals
from gpucodegen.compiler.transforms.distribute.pipelining.tensor_maps import load_tile
from gpucodegen.formats.target import Target

_FOR_BOTH_ROLES = ("gpu.block_id", "func.return")
_FULL, _EMPTY = ZERO, ONE
# Three warpgroups start with 168 registers a thread, and the producer gives up what it does not need.
_REGISTERS = {"tma": (40, 232), "async": (88, 208), "registers": (152, 176)}


def specialize_warps(dispatch: Dispatch, _: Target) -> None:
    body = body_of(dispatch.function)
    work = [op for op in body.operations if name_of(op) not in _FOR_BOTH_ROLES]
    roles = _Roles(dispatch)
    shared = backward_slice((variable.origin for variable in roles.step_count.variables), body)
    with before(terminator(body)):
        roles.set_up()
        choice = scf.IfOp(IndexWriter().condition(at_least(roles.thread, roles.consumers)), has_else=True)
        attributes.put(choice, attributes.THREADS, [hopper.WARPGROUP, roles.consumers])
        with ir.InsertionPoint(choice.then_block):
            roles.share_registers(is_producer=True)
            roles.produce()
            scf.yield_([])
        with ir.InsertionPoint(choice.else_block):
            roles.share_registers(is_producer=False)
            for op in (op for op in work if op not in shared):
                choice.else_block.append(op)
            if dispatch.config.epilogue == "tma":
                hopper.wait_for_boxes(pending=0)  # Shared memory must outlive them.
            scf.yield_([])
    roles.consume()


def _require_ring(dispatch: Dispatch, steps: Steps) -> None:
    config = dispatch.config
    consumers = math.prod(config.warps or ()) * hopper.WARPGROUP
    is_crewed = consumers <= 2 * hopper.WARPGROUP and config.threads == consumers + hopper.WARPGROUP
    dispatch.require_config(
        is_crewed, "1 or 2 warps, and a warpgroup of threads for each of them and one more,"
    )
    dispatch.require_config(config.stages > 1, "at least 2 stages")
    dispatch.require_config(config.shared_layout == "swizzled", "a swizzled shared_layout")
    if not dispatch.is_attention:
        require_plain_sum(steps.contraction)
    for write in ops_in(dispatch.function, "vector.transfer_write"):
        is_ordered = write in steps.writes or not is_shared(write.base.type)
        require(is_ordered, write, "cannot use shared memory, which holds only the loaded operands here")


def _tile_loop(steps: Steps, read: IndexReader) -> ir.OpView | None:
    """The loop in which a persistent workgroup takes tile after tile."""
    loops = enclosing(steps.outermost, "scf.for")
    for loop in loops:
        is_counting = len(loops) == 1 and (read(loop.lowerBound), read(loop.step)) == (ZERO, ONE)
        require(
            is_counting, loop, "must be the only loop around the steps of the product, and count from 0 by 1"
        )
        is_even = not any(is_defined_in(each.origin, loop) for each in steps.count.variables)
        require(is_even, steps.outermost, "must have the same number of steps for every tile")
    return loops[0] if loops else None


class _Roles:
    """A step's number counts on from tile to tile, and so the producer runs ahead into the next tile."""

    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch, self._config = dispatch, dispatch.config
        self._steps = Steps(dispatch)
        self._read = IndexReader(dispatch.function)
        _require_ring(dispatch, self._steps)
        self._barriers = allocate(dispatch, [2, self._config.stages], integer(64))
        self._tile_loop = _tile_loop(self._steps, self._read)
        self._all_threads_load = set(self._config.loads) != {"tma"}
        # Steps from starting a cp.async to waiting for it. The consumers hold two stages.
        self._lag = (
            min(self._config.stages - 2, self._config.stages // 2) if "async" in self._config.loads else 0
        )
        self.step_count = self._steps.count
        self.thread = thread_number(dispatch, self._read)
        self.consumers = self._config.threads - hopper.WARPGROUP

    def set_up(self) -> None:
        producers = ("tma" in self._config.loads) + self._all_threads_load * hopper.WARPGROUP
        with when(less(self.thread, 1)):
            for slot in map(Index.of, range(self._config.stages)):
                hopper.initialize(self._barrier(_FULL, slot), arrivals=producers)
                hopper.initialize(self._barrier(_EMPTY, slot), arrivals=self.consumers // hopper.WARP)
            hopper.publish_barriers()
        gpu.BarrierOp()

    def share_registers(self, is_producer: bool) -> None:
        if self.consumers > hopper.WARPGROUP:
            few, many = max(_REGISTERS[load] for load in self._config.loads)
            hopper.set_registers(few if is_producer else many, is_fewer=is_producer)

    def produce(self) -> None:
        old, count = self._tile_loop, self._steps.count
        tiles = self._read(recomputed(old.upperBound, {})) if old else ONE
        is_first = less(self.thread, self.consumers + 1)
        with when(ONE if self._all_threads_load else is_first):
            with counting(tiles, self._read) as tile, counting(count, self._read) as step:
                mapping = {old.induction_variable: IndexWriter()(tile)} if old else {}
                self._fill(tile * count + step, step, mapping, is_first)
            if self._lag:
                copies.wait(pending=0)
                for behind in range(self._lag, 0, -1):
                    self._announce(tiles * count - behind)

    def consume(self) -> None:
        """A step's products are still running when the next are issued, unless the step reads them."""
        is_read = self._dispatch.is_attention or INSTRUCTIONS[self._config.instruction or ""].sums_coarsely
        steps, running = self._steps, 0 if is_read else 1
        first = self._read(self._tile_loop.induction_variable) * steps.count if self._tile_loop else ZERO

        def one_step(step: Index, totals: Totals) -> Totals:
            self._wait(_FULL, first + step)
            totals = steps.multiplied(step, mod(first + step, self._config.stages), totals)
            if running:
                hopper.wait_for_products(pending=running)
            self._release(first + step - running, at_least(step, running))
            return totals

        with before(steps.outermost):
            totals = steps.summed(one_step)
            if running:
                hopper.wait_for_products(pending=0)
                self._release(first + steps.count - 1, at_least(steps.count, 1))
        steps.replace_with(totals)

    def _fill(self, number: Index, step: Index, mapping: dict[ir.Value, ir.Value], is_first: Index) -> None:
        slot = mod(number, self._config.stages)
        loaded = self._steps.tiles(step, "registers", mapping)
        for _, tile in loaded:
            attributes.mark(tile.owner, attributes.EARLY)
        # A new barrier counts as past the phase before its first, so the first round does not wait.
        self._wait(_EMPTY, number + self._config.stages)
        if "tma" in self._config.loads:
            with when(is_first if self._all_threads_load else ONE):
                tiles, full = self._steps.tiles(step, "tma", mapping), self._barrier(_FULL, number)
                hopper.expect_bytes(full, sum(ring.tile_bytes for ring, _ in tiles))
                for ring, tile in tiles:
                    load_tile(self._dispatch, tile, ring.buffer, slot, full, self._read)
        for ring, tile in self._steps.tiles(step, "async", mapping):
            ring.write(slot, tile, is_async=True)
        for ring, tile in loaded:
            ring.write(slot, tile)
        if "async" in self._config.loads:
            copies.commit()
            copies.wait(pending=self._lag)
        if self._all_threads_load:
            self._announce(number - self._lag)

    def _announce(self, number: Index) -> None:
        with when(at_least(number, 0)):
            hopper.publish_stores()
            hopper.arrive(self._barrier(_FULL, number))

    def _release(self, number: Index, exists: Index) -> None:
        with when(exists * less(mod(self.thread, hopper.WARP), 1)):
            hopper.arrive(self._barrier(_EMPTY, number))

    def _wait(self, kind: Index, number: Index) -> None:
        parity = mod(floordiv(number, self._config.stages), 2)
        hopper.wait(self._barrier(kind, number), IndexWriter()(parity))

    def _barrier(self, kind: Index, number: Index) -> ir.Value:
        return pointer_to(self._barriers, (kind, mod(number, self._config.stages)), self._read)
