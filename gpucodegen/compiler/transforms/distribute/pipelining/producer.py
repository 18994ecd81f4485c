"""The producer of a warp-specialised workgroup: it runs the main loop's loads, and nothing else.

It runs ahead as far as there are slots, into the next tile if the workgroup is persistent. A load by TMA
signals for itself. One by cp.async is signalled a few steps later, once it has arrived.
"""

import math

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.loops import counting
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.conditions import at_least, less, maximum
from gpucodegen.compiler.symbolic.index import ONE, Index
from gpucodegen.compiler.targets.matrix import nudged_for_tf32
from gpucodegen.compiler.targets.nvidia import copies, hopper
from gpucodegen.compiler.transforms.distribute.marks import EARLY
from gpucodegen.compiler.transforms.distribute.memory.tensor_maps import load_tile
from gpucodegen.compiler.transforms.distribute.pipelining.channels import Channel
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import LoadedOperand, MainLoop
from gpucodegen.formats.lowering import Load


class Producer:
    """`channels` are filled at each step, and that of the `queries` once for each tile."""

    def __init__(
        self, dispatch: Dispatch, loop: MainLoop, channels: list[Channel], queries: Channel | None
    ) -> None:
        self._dispatch, self._config, self._loop = dispatch, dispatch.config, loop
        self._channels, self._queries = channels, queries
        stages, loads = self._config.stages, self._config.loads
        self._all_threads_load = set(loads) != {"tma"}
        # Steps from starting a cp.async to waiting for it. The consumers hold two stages.
        self._lag = min(stages - 2, stages // 2) if "async" in loads else 0

    def produce(self, is_first: Index) -> None:
        """`is_first` holds for the one thread that uses TMA."""
        with when(ONE if self._all_threads_load else is_first):
            with self._loop.tiles_anew() as (tile, count, earlier):
                self._load_tile(tile, count, earlier, is_first)
            if self._lag or self._config.cluster != (1, 1):
                self._finish(self._channels[0], self._loop.steps_in_all())

    def _load_tile(self, tile: Index, count: Index, earlier: Index, is_first: Index) -> None:
        """The first keys come before the queries, whose slot is free only when the last tile is done."""
        may_be_empty = self._queries and count.bounds[0] < 1
        with counting(maximum(count, ONE) if may_be_empty else count, self._loop.read) as step:
            for channel in self._channels:
                with when(less(step, count) if may_be_empty else ONE):
                    self._fill(channel, earlier + step, step, tile, is_first)
                if self._queries and channel is self._channels[0]:
                    with when(less(step, 1)):
                        self._fill(self._queries, tile, step, tile, is_first)

    def _fill(self, channel: Channel, number: Index, step: Index, tile: Index, is_first: Index) -> None:
        def tiles(load: Load) -> list[tuple[LoadedOperand, ir.Value]]:
            return self._loop.tiles(load, step, tile, channel.operands)

        in_registers, slot = tiles("registers"), channel.slot(number)
        for _, value in in_registers:
            attributes.mark(value.owner, EARLY)
        channel.acquire(number)
        if "tma" in self._config.loads:
            with when(is_first if self._all_threads_load else ONE):
                boxes, full = tiles("tma"), channel.full(number)
                hopper.expect_bytes(full, sum(math.prod(v.type.shape) * bytes_of(v.type) for _, v in boxes))
                for operand, value in boxes:
                    load_tile(self._dispatch, value, operand.write.base, slot, full, self._loop.read)
        if INSTRUCTIONS[self._config.instruction or ""].is_tf32:
            in_registers = [(operand, nudged_for_tf32(value)) for operand, value in in_registers]
        for operand, value in (*tiles("async"), *in_registers):
            operand.store(value, slot)
        if "async" in self._config.loads:
            copies.commit()
            copies.wait(pending=self._lag)
        if self._all_threads_load:
            _signal_full(channel, number - self._lag)

    def _finish(self, channel: Channel, steps: Index) -> None:
        if self._lag:
            copies.wait(pending=0)
            for behind in range(self._lag, 0, -1):
                _signal_full(channel, steps - behind)
        if self._config.cluster != (1, 1):  # Shared memory must outlive the other workgroup's last signals.
            with counting(Index.of(channel.slots), self._loop.read) as further:
                channel.acquire(steps + further)


def _signal_full(channel: Channel, number: Index) -> None:
    with when(at_least(number, 0)):
        hopper.publish_stores()
        hopper.arrive(channel.full(number))
