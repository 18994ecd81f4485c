"""Reindexing for fusion: giving a kernel loops that match the rows of a statistic that a reshape has hidden.

    for c < 32: y[c] = x[c] - mean[c // 8]      ->      for g < 4, m < 8: y[8g + m] = x[8g + m] - mean[g]

This is a group norm, whose means can then be fused. The groups must divide the loops evenly.
"""

from collections.abc import Collection, Iterator, Sequence

from gpucodegen.compiler.frontend.graph.formulas import is_literal, operands_of
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops, reductions_in
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Node, rewrite, trip_count
from gpucodegen.compiler.frontend.graph.uses import uses_in
from gpucodegen.compiler.symbolic.division import Quotient, divide
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import delinearize

_CHEAP = ("arith.addf", "arith.subf", "arith.mulf", "arith.negf", "arith.extf", "arith.truncf", "math.rsqrt")
_MOST_STEPS = 4


def scales_a_statistic(node: Computed, statistics: Collection[Node], depth: int = _MOST_STEPS) -> bool:
    """Whether it follows from one by a few cheap steps, as the scale for each channel of a group does."""
    parts = node.body.walk()
    if not depth or not all(isinstance(p, Load) or is_literal(p) or operands_of(p, *_CHEAP) for p in parts):
        return False
    steps = (each for each in node.operands if isinstance(each, Computed) and each.size == node.size)
    return any(each in statistics for each in node.operands) or any(
        scales_a_statistic(each, statistics, depth - 1) for each in steps
    )


def regroup(kernel: Kernel, statistic: Node) -> None:
    """Do so only if its rows are still open, and each would then read one element of the statistic."""
    loads = {use.load for body in kernel.bodies.values() for use in uses_in(body) if use.node is statistic}
    load = loads.pop() if len(loads) == 1 else None
    if load is None or kernel.rows is not None or covering_loops(load, kernel.loops) is not None:
        return
    for old, length in _cuts(kernel.loops, load):
        groups, rest = divide(trip_count(old), length)
        if rest != 0:
            continue
        group, member = Loop(groups), Loop(length)
        point = delinearize(group.position * length + member.position, [loop.extent for loop in old])
        positions, first = dict(zip(old, point, strict=True)), kernel.loops.index(old[0])
        loops = (*kernel.loops[:first], group, member, *kernel.loops[first + len(old) :])
        moved = rewrite(load, positions)
        if isinstance(moved, Load) and covering_loops(moved, loops) is not None:
            kernel.loops = loops
            kernel.bodies = {node: rewrite(body, positions) for node, body in kernel.bodies.items()}
            return


def join_columns(kernel: Kernel) -> None:
    """Where the reductions take a row in one loop, so does the rest, or its threads would load it again."""
    rows = kernel.rows or frozenset()
    columns = [loop for loop in kernel.loops if loop not in rows]
    whole = Loop(trip_count(columns))
    reduced = [reduce.loops for body in kernel.bodies.values() for reduce in reductions_in(body)]
    is_last = len(columns) > 1 and list(kernel.loops[-len(columns) :]) == columns
    if is_last and reduced and all([loop.extent for loop in loops] == [whole.extent] for loops in reduced):
        point = delinearize(whole.position, [loop.extent for loop in columns])
        positions = dict(zip(columns, point, strict=True))
        kernel.loops = (*kernel.loops[: -len(columns)], whole)
        kernel.bodies = {node: rewrite(body, positions) for node, body in kernel.bodies.items()}


def _cuts(loops: Sequence[Loop], load: Load) -> Iterator[tuple[Sequence[Loop], Index]]:
    """Adjacent loops, and a length of group to try. A row is one loop if it can be, as it was reduced."""
    length, rest = divide(trip_count(loops), load.node.size)
    if rest == 0:
        yield from ((loops[first:], length) for first in reversed(range(len(loops))))
    for atom in load.flat.atoms():
        if isinstance(atom, Quotient):
            yield from (([loop], atom.divisor) for loop in loops if atom.dividend == loop.index)
