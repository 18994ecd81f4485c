"""Reading adjacent elements that start anywhere, 16 bytes at a time."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.ir.build import branch
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import bytes_of, element_of, vector_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import at_least, either, equal, every, within
from gpucodegen.compiler.symbolic.division import divide, floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.distribute.per_thread.accesses import Memory
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment, pack, unpack
from gpucodegen.formats.target import Target


def load_realigned(
    flat: Memory, points: Sequence[Point], conditions: Sequence[Index], target: Target
) -> Fragment:
    """From a whole buffer of static size: one run, or two where a row ends. Otherwise one at a time."""
    positions, (size,) = [position for (position,) in points], flat.base.type.shape
    count, type_ = len(positions), vector_of([len(positions)], element_of(flat.base.type))
    head, tail = positions[0], positions[-1] - (count - 1)
    in_head, in_tail = (
        [equal(at, start + step) for step, at in enumerate(positions)] for start in (head, tail)
    )
    room = (within(start, Index.of(size - 2 * count + 1)) for start in (head, tail))
    is_plain = every([*conditions, *map(either, in_head, in_tail), *room])
    if count * bytes_of(type_) != ACCESS_BYTES or head.content % count == 0 or is_plain == 0:
        return flat.load(points, conditions)
    holds = IndexWriter().condition

    def run_from(start: Index) -> ir.Value:
        if target.traits.has_unaligned_loads:
            return vector.load(type_, flat.base, [IndexWriter()(start)], alignment=bytes_of(type_))
        return _shifted(flat.on_a_branch(), start, count)

    def in_runs() -> ir.Value:
        first = run_from(head)

        def both() -> ir.Value:
            return arith.select(pack([Element(holds(each)) for each in in_head]), first, run_from(tail))

        return first if head == tail else branch(holds(every(in_head)), lambda: first, both, type_)

    def one_by_one() -> ir.Value:
        return pack(flat.on_a_branch().load(points, conditions))

    return unpack(branch(holds(is_plain), in_runs, one_by_one, type_))


def _shifted(flat: Memory, first: Index, count: int) -> ir.Value:
    """Load the two aligned runs around the elements, and slide them down by each bit of the distance."""
    run, shift = divide(first, Index.of(count))
    window = flat.load([(run * count + step,) for step in range(2 * count)], [ONE] * (2 * count))
    for distance in (1 << bit for bit in reversed(range(count.bit_length() - 1))):
        is_moved, length = at_least(mod(floordiv(shift, distance), 2), 1), count + distance
        sides = pack(window[distance : distance + length]), pack(window[:length])
        window = unpack(arith.select(IndexWriter().condition(is_moved), *sides))
    return pack(window[:count])
