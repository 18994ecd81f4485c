"""Cyclic distribution: the iterations of a parallel loop are dealt round to its threads, warps or workgroups.

    forall i in 10: body(i)      ->      for round in ceil((10 - unit) / 4):      with 4 units
                                           body(unit + 4 * round)

Needs steps that are known to be positive.
"""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from mlir import ir

from gpucodegen.compiler.analysis.mappings import Mapping, bounds_of, known_bound, trip_counts
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import counting, rebind
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.compiler.symbolic.conditions import choose, either, equal, less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product, total
from gpucodegen.compiler.symbolic.shapes import delinearize


@contextmanager
def distributed_cyclically(
    loop: ir.OpView, mapping: Mapping, unit: Index, units: Index, read: IndexReader, in_lockstep: bool = False
) -> Iterator[tuple[list[Index], Index]]:
    """Build what a unit does in each round: give the iteration, and whether there is one.

    With `in_lockstep`, all units make the same number of rounds.
    """
    counts, takes_part = trip_counts(loop, read), ONE
    if mapping.mask:
        chosen = [number for number in mapping.chosen if number < units.offset]
        takes_part = functools.reduce(either, (equal(unit, number) for number in chosen))
        unit, units = total(choose(less(Index.of(n), unit), ONE, ZERO) for n in chosen), Index.of(len(chosen))
    # An edge tile keeps the full tile's arrangement, whose divisions are by constants.
    is_exact = units == product(counts)
    sizes = [count if is_exact else Index.of(known_bound(count) or count) for count in counts]
    iterations = product(sizes)
    with ExitStack() as stack:
        if less(units, iterations) != 0:
            rounds = ceildiv(iterations if in_lockstep else iterations - unit, units)
            unit += stack.enter_context(counting(rounds, read)) * units
        order = mapping.slowest_first
        digits = delinearize(unit, [sizes[dim] for dim in order])
        point = [digits[order.index(dim)] for dim in range(len(order))]
        yield point, takes_part * (ONE if is_exact and not in_lockstep else product(map(less, point, counts)))


def counters_at(loop: ir.OpView, iteration: Sequence[Index], read: IndexReader) -> list[Index]:
    starts, _, steps = bounds_of(loop, read)
    return [start + number * step for start, number, step in zip(starts, iteration, steps, strict=True)]


def inline_body(loop: ir.OpView, iteration: Sequence[Index], read: IndexReader) -> None:
    """Move its body to the insertion point."""
    rebind(body_of(loop).arguments, IndexWriter().all(counters_at(loop, iteration, read)))
    for op in list(body_of(loop).operations)[:-1]:
        ir.InsertionPoint.current.insert(op.operation.detach_from_parent())
