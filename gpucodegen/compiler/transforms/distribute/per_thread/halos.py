"""Halo exchange: what a window needs from beyond its thread's vector comes from the next lane, by a shuffle.

    x[8t - 1], x[8t : 8t + 8]      ->      v = x[8t : 8t + 8]; lane > 0 ? shuffle(v[7]) : x[8t - 1]

Loading it would touch each of the row's sectors again, for a few of its bytes.
"""

from collections.abc import Mapping

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import enclosing, name_of, producer
from gpucodegen.compiler.symbolic.conditions import equal, every, within
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element
from gpucodegen.compiler.transforms.distribute.per_thread.lanes import shuffled
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles


class Neighbours:
    """Each runs this same code, with its own number in the addresses."""

    def __init__(self, op: ir.OpView, tiles: Tiles) -> None:
        self._thread, self._target = tiles.thread, tiles.target
        bounds = (tiles.read(each) for loop in enclosing(op, "scf.for") for each in loop.operands[:3])
        self._can_shuffle = (
            tiles.target.vendor in ("nvidia", "amd")
            and tiles.dispatch.config.threads % tiles.target.warp_size == 0
            and not enclosing(op, "scf.if")
            and all(each.constant is not None for each in bounds)
        )

    def holding(self, address: Index, held: Mapping[Index, Index]) -> tuple[int, Index, Index] | None:
        """`held` has the addresses that each thread has loaded, and when. One may be this in a neighbour.

        Returns which neighbour, that address, and when it has the element.
        """
        if not self._can_shuffle or not all(map(_is_known, address.variables)):
            return None
        step = (_in_thread(address, Index.of(1)) - _in_thread(address, Index.of(0))).constant
        for side in (-1, 1) if step else ():
            if (theirs := address - side * (step or 0)) in held:
                other, warp = self._thread + side, self._target.warp_size
                is_same = equal(_in_thread(theirs, other) - address, 0)
                is_near = within(mod(self._thread, warp) + side, Index.of(warp))
                if all(map(_is_known, held[theirs].variables)):
                    return side, theirs, every([is_near, is_same, _in_thread(held[theirs], other)])
        return None

    def element(self, side: int, own: Element) -> ir.Value:
        """That neighbour's. Every lane must take part."""
        lane, warp = mod(self._thread, self._target.warp_size), self._target.warp_size
        numbers = (
            arith.index_cast(integer(32), IndexWriter()(each)) for each in (lane, mod(lane + side, warp))
        )
        return shuffled(own.scalar(), arith.xori(*numbers), self._target)


def _is_known(variable: Variable) -> bool:
    """In another thread too, as what is loaded from memory is not."""
    value = variable.origin
    if op := producer(value):
        return name_of(op) in ("gpu.thread_id", "gpu.block_id")
    return name_of(value.owner.owner) == "func.func" or value == value.owner.arguments[0]  # A loop's counter.


def _in_thread(index: Index, thread: Index) -> Index:
    return index.substitute(lambda variable: thread if producer(variable.origin, "gpu.thread_id") else None)
