"""Grouped products, as JAX writes `ragged_dot`: each group of rows has a matrix of its own.

    y[m, n] = sum(k, g: select(start[g] <= m and m < end[g], x[m, k], 0) * w[g, k, n])
        ->      y[m, n] = sum(g, k: (start[g] <= m < end[g] ? x[m, k] : 0) * w[g, k, n])

The masked copies of x are then never stored, and the step skip_other_groups has each tile take only the
groups from its first to its last. With few rows, many groups between those are empty, so they are moved last.
The ranges may be anything, and may overlap.
"""

from collections.abc import Iterator, Sequence

from gpucodegen.compiler.frontend.graph.comparison_cases import predicate_of
from gpucodegen.compiler.frontend.graph.formulas import applied, guarded, operands_of, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, needed_for
from gpucodegen.compiler.frontend.graph.reductions import (
    combiner_name,
    factors,
    is_contraction,
    term_with_factors,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Apply,
    Grouped,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    Symbolic,
    as_index,
    rewrite,
    zero,
)
from gpucodegen.compiler.frontend.graph.updates import with_integers_inlined
from gpucodegen.compiler.frontend.rewrite.workgroup_sort import WorkgroupSort
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.symbolic.conditions import at_least, choose, less, maximum, minimum
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point, estimate, size_variable

_FEW_ROWS = 64  # In a group, on average.
_MOST_GROUPS = 4096

_MIRRORED = {"slt": "sgt", "sle": "sge", "sgt": "slt", "sge": "sle"}


def group_products(results: Sequence[Node]) -> None:
    tables: dict[object, list[Node]] = {}  # The products of a layer have the same groups.
    stand_ins = [Loop(size_variable(name).index) for name in ("groups", "rows")]  # To compare masks by.
    for node in needed_for(results):
        if is_contraction(node) and len((reduce := node.reductions[0]).loops) == 2:
            for side in map(unwidened, factors(reduce)):
                if better := _grouped(node, reduce, side, tables, stand_ins):
                    node.replace(reduce, better)
                    break


def _grouped(
    node: Computed, reduce: Reduce, side: Scalar, tables: dict[object, list[Node]], stand_ins: Sequence[Loop]
) -> Reduce | None:
    if not (isinstance(side, Load) and isinstance(side.node, Computed)):
        return None
    choice = operands_of(side.node.at(side.point), "arith.select")
    if not choice or choice[2] is not zero(side.type):
        return None
    condition, element = with_integers_inlined(choice[0]), choice[1]
    groups = [loop for loop in reduce.loops if loop in condition.free_loops]
    rows = list(condition.free_loops.difference(reduce.loops))
    if len(groups) != 1 or len(rows) != 1 or groups[0].extent.bounds[1] > _MOST_GROUPS:
        return None
    (group,), (row,) = groups, rows
    limits = list(_limits(condition, row))
    if None in limits or len(ends := dict(filter(None, limits))) != 2 or len(limits) != 2:
        return None

    def table(limit: Index) -> Node:
        clamped = Symbolic(minimum(maximum(limit, ZERO), row.extent), integer(64))
        return Computed.of((group.extent,), lambda at: rewrite(clamped, {group: at[0]}), reduce.source)

    key = row.extent, group.extent, rewrite(condition, {group: stand_ins[0].index, row: stand_ins[1].index})
    if key not in tables:
        end = choose(less(ends[False], ends[True]), ends[True], ZERO)  # An empty group then meets no tile.
        tables[key] = _in_memory(starts := table(ends[False]), table(end), row, node)
        added = [each for each in needed_for(tables[key]) if each.serial >= starts.serial]
        for number, each in enumerate(added):
            each.serial = node.serial - 0.5 + number / (2 * len(added))  # Operands come before users.
    start, end, *order = (as_index(each.load([group.position])) for each in tables[key])
    which = minimum(maximum(order[0], ZERO), group.extent - 1) if order else group.position

    def factor(old: Scalar) -> Scalar:
        if old is not side:
            return rewrite(old, {group: which})
        is_ours = at_least(row.position, start) * less(row.position, end)
        return guarded(is_ours, rewrite(element, {group: which}), zero(side.type))

    (total,), (k,) = reduce.accumulators, (loop for loop in reduce.loops if loop is not group)
    update = applied(combiner_name(reduce), total, term_with_factors(reduce, factor))
    return Grouped((group, k), (total,), reduce.starts, (update,), reduce.source)


def _limits(condition: Scalar, row: Loop) -> Iterator[tuple[bool, Index] | None]:
    """For each part of it: whether it is an end or a start of the rows, and where."""
    if parts := operands_of(condition, "arith.andi"):
        for part in parts:
            yield from _limits(part, row)
        return
    sides = operands_of(condition, "arith.cmpi")
    if not (isinstance(condition, Apply) and sides and (name := predicate_of(condition)) in _MIRRORED):
        yield None
        return
    position, limit = sides if row in sides[0].free_loops else sides[::-1]
    name = name if position is sides[0] else _MIRRORED[name]
    is_plain = (
        isinstance(position, Symbolic) and position.index == row.position and row not in limit.free_loops
    )
    bounded = minimum(as_index(limit), row.extent)  # So that adding 1 cannot overflow.
    yield (name[1] == "l", bounded + (name in ("sle", "sgt"))) if is_plain else None


def _in_memory(starts: Node, ends: Node, row: Loop, user: Computed) -> list[Node]:
    """The starts and the ends; and if they are reordered, the group of each."""
    (count,), source = starts.shape, user.source
    if estimate(row.extent) >= _FEW_ROWS * estimate(count) or count.bounds[1] <= 2:
        for each in (starts, ends):
            assert isinstance(each, Computed)
            each.must_be_stored = True
        return [starts, ends]

    def is_empty(at: Point) -> Scalar:
        first, last = (as_index(each.load(at)) for each in (starts, ends))
        return Symbolic(choose(less(first, last), ZERO, ONE), integer(8))

    numbers = Computed.of((count,), lambda at: Symbolic(at[0], integer(32)), source)
    return WorkgroupSort(0, source).first(
        count, Computed.of((count,), is_empty, source), [starts, ends, numbers]
    )
