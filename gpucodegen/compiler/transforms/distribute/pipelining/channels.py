"""A channel takes tiles from the warpgroup that loads them to those that multiply, through a ring of slots.

Each slot has two mbarriers, which say that it is full and that it is empty:

    producer:  acquire(n); load into slot n; the load signals full(n)
    consumer:  wait(n); read slot n; release(n)

`n` numbers the uses, and only matters modulo twice the slots. In a cluster each workgroup's loads land in the
other's slots too, so a slot is empty only once the consumers of both have released it.
"""

import math
from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate, pointer_to
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import LoadedOperand

_FULL, _EMPTY = ZERO, ONE


class Channel:
    def __init__(
        self, dispatch: Dispatch, operands: Sequence[LoadedOperand], slots: int, read: IndexReader
    ) -> None:
        self.operands, self.slots, self._read = operands, slots, read
        self._config, self._cluster = dispatch.config, math.prod(dispatch.config.cluster)
        self._barriers = allocate(dispatch, [2, slots], integer(64))
        self._lane = mod(thread_number(dispatch, read), hopper.WARP)

    def initialize(self) -> None:
        """By one thread. TMA signals once, other loads from each thread, and consumers from each warp."""
        loads = {each.load for each in self.operands}
        producers = ("tma" in loads) + (loads != {"tma"}) * hopper.WARPGROUP
        consumers = (self._config.threads - hopper.WARPGROUP) // hopper.WARP * self._cluster
        for slot in map(Index.of, range(self.slots)):
            hopper.initialize(self._barrier(_FULL, slot), arrivals=producers)
            hopper.initialize(self._barrier(_EMPTY, slot), arrivals=consumers)

    def slot(self, number: Index) -> Index:
        return mod(number, self.slots)

    def full(self, number: Index) -> ir.Value:
        return self._barrier(_FULL, number)

    def acquire(self, number: Index) -> None:
        """A new barrier counts as past the phase before its first, so the first round does not wait."""
        self._wait(_EMPTY, number + self.slots)

    def wait(self, number: Index) -> None:
        self._wait(_FULL, number)

    def release(self, number: Index, exists: Index = ONE) -> None:
        with when(exists * less(self._lane, self._cluster)):
            barrier = self._barrier(_EMPTY, number)
            if self._cluster > 1:
                hopper.arrive_in_cluster(barrier, rank=IndexWriter()(self._lane))
            else:
                hopper.arrive(barrier)

    def _wait(self, kind: Index, number: Index) -> None:
        hopper.wait(self._barrier(kind, number), IndexWriter()(mod(floordiv(number, self.slots), 2)))

    def _barrier(self, kind: Index, number: Index) -> ir.Value:
        return pointer_to(self._barriers, (kind, self.slot(number)), self._read)
