"""Reading a scatter that only overwrites as writes to just those places, with no sort and no atomics.

    for u: y[at[u]] = x[u]      ->      last[u] = max(v: v if at[v] == at[u])
                                        for u: if last[u] == u: y[at[u]] = x[u]

Of equal indices the last wins, so every run gives the same bits. Only updates that might meet are compared,
so one token needs no `last` at all. Where that would take too long the scatter sorts, unless StableHLO says
that its indices are unique. torch-mlir's word is not taken: it says so of PyTorch's, which may repeat.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.frontend.decompose.grouped_updates import STRAY_INDEX, GroupedUpdates
from gpucodegen.compiler.frontend.decompose.scatter_indexing import OVERWRITE, Indexing
from gpucodegen.compiler.frontend.graph.bounds_checks import assertions_in
from gpucodegen.compiler.frontend.graph.formulas import applied, compared, converted, is_literal, truth
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined
from gpucodegen.compiler.frontend.graph.scalars import (
    Access,
    Assertion,
    Checked,
    Load,
    Loop,
    Node,
    Scalar,
    Symbolic,
    as_index,
    number,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.frontend.graph.updates import Update, Writes, with_integers_inlined
from gpucodegen.compiler.frontend.graph.value_ranges import Unknown, ValueRanges
from gpucodegen.compiler.frontend.read.block import Block
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.ir.types import integer, is_index
from gpucodegen.compiler.symbolic.conditions import choose, within
from gpucodegen.compiler.symbolic.division import Division, floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable, product
from gpucodegen.compiler.symbolic.shapes import Point, Shape, delinearize, estimate, linearize

# Updates that might meet are compared in pairs if there are at most:
_FEW = 1 << 12  # so many,
_FOR_EACH_ELEMENT = 128  # or so many for each element of one.
_UNKNOWN_COUNT = 1 << 13
_UNROLLED = 4  # So few are compared with no reduction.


@dataclass(frozen=True)
class _Destinations:
    loops: Sequence[Loop]
    point: Point  # In the updates.
    place: Point  # In the target.
    condition: Scalar


def read_overwrite(op: ir.OpView, block: Block) -> Node:
    target, indices, updates = map(block.scope.node, op.operands)
    indexing, source = Indexing(**attributes.get(op, OVERWRITE)), source_name(op.location)
    if updates.size == 0:
        return target
    # The layers of a model write by the same indices, and so share one check and one `last`.
    key = (op.attributes[OVERWRITE], indices, target.shape, updates.shape)
    if key not in (shared := block.scope.shared):
        shared[key] = _destinations(indexing, indices, target.shape, updates.shape, source)
    if (found := shared[key]) is None:
        return _read_as_gather(op, indexing, block)
    writes = Writes(found.loops, updates.load(found.point), found.place, found.condition)
    return _as_one_hot(target, writes, source) or Update(target, writes, source, None)


def _as_one_hot(target: Node, writes: Writes, source: str | None) -> Computed | None:
    """One element in each row of a fill, as in a cross-entropy's gradient, is a choice that can fuse."""
    if not (isinstance(target, Computed) and is_literal(target.body)) or assertions_in(writes.condition):
        return None
    dims = {
        loop: dim for loop in writes.loops for dim, index in enumerate(writes.place) if index == loop.index
    }
    if any(loop.extent != (target.shape[dims[loop]] if loop in dims else 1) for loop in writes.loops):
        return None

    def element(point: Point) -> Scalar:
        pairs = (
            pair for dim, pair in enumerate(zip(writes.place, point, strict=True)) if dim not in dims.values()
        )
        is_hit = truth(product(within(wanted - own, ONE) for wanted, own in pairs))
        chosen = applied(
            "arith.select", applied("arith.andi", writes.condition, is_hit), writes.value, target.body
        )
        return rewrite(chosen, {loop: point[dim] for loop, dim in dims.items()})

    return Computed.of(target.shape, element, source)


def _read_as_gather(op: ir.OpView, indexing: Indexing, block: Block) -> Node:
    target, indices, updates = op.operands
    first = list(op.operation.block.operations).index(op)
    with before(op):
        scatter = GroupedUpdates(op, indexing, [target], indices, [updates], block.scope.options)
        (result,) = scatter.applied(lambda _, new: new)
    ops = list(op.operation.block.operations)
    for each in ops[first : ops.index(op)]:
        block.read_op(each, block)
    return block.scope.node(result)


def _destinations(
    indexing: Indexing, indices: Node, shape: Shape, sizes: Shape, source: str | None
) -> _Destinations | None:
    def index_at(point: Point) -> Index:
        element = with_integers_inlined(indices.load(point))
        if indexing.is_unsigned and not is_index(element.type):
            element = converted("arith.index_castui", element, ir.IndexType.get())
        if any(isinstance(part, Load | Access | Checked) for part in element.walk()):
            return as_index(element)
        known = ValueRanges({}).of(element)
        return as_index(element) if any(isinstance(each, Unknown) for each in known.variables) else known

    loops = [Loop(size) for size in sizes]
    point = tuple(loop.position for loop in loops)
    # torch-mlir lists every element's index. Splitting that list finds the rows again.
    while cut := next(_cuts(starts := indexing.starts(point, shape, index_at), loops), None):
        whole, inner = cut[0], Loop(cut[1])
        outer = Loop(floordiv(whole.extent, inner.extent))
        position: dict[Variable, Index] = {whole: outer.position * inner.extent + inner.position}
        point = tuple(index.substitute(position.get) for index in point)
        loops = [new for old in loops for new in ((outer, inner) if old is whole else (old,))]

    place, limits = indexing.place(point, starts), indexing.limits(shape, sizes)
    condition = truth(fits := product(map(within, starts, limits)))
    if indexing.is_pytorch:
        assertion = Assertion(STRAY_INDEX, source)
        condition = Access(
            condition, truth(ONE), truth(ZERO), truth(ONE), starts, limits, assertion
        ).simplified()
    if not indexing.is_unique and (rivals := _may_meet(place, loops)):
        moving = [dim for dim, index in enumerate(place) if not _loops_in(index).isdisjoint(rivals)]
        where, extents = ([each[dim] for dim in moving] for each in (place, shape))
        key = Symbolic(choose(fits, linearize(where, extents), Index.of(-1)), integer(64))
        rows = [loop for loop in loops if loop in rivals or loop in key.free_loops]
        count = trip_count(rivals).constant or product(extents).constant or _UNKNOWN_COUNT
        width = estimate(trip_count(loop for loop in loops if loop not in rows))
        if count <= max(_FEW, _FOR_EACH_ELEMENT * width):
            condition = applied("arith.andi", condition, _is_last(key, rows, rivals, source))
        elif not indexing.claims_unique:
            return None
    return _Destinations(loops, point, place, condition)


def _cuts(starts: Point, loops: Sequence[Loop]) -> Iterator[tuple[Loop, Index]]:
    """Each loop that an index divides evenly, and the divisor."""
    parts = (part for start in starts for part in Symbolic(start, ir.IndexType.get()).walk())
    for atom in (atom for part in parts for index in part.indices for atom in index.atoms()):
        if isinstance(atom, Division) and isinstance(whole := atom.dividend.atom, Loop):
            is_even = whole.extent != atom.divisor and mod(whole.extent, atom.divisor) == 0
            if is_even and whole in loops:
                yield whole, atom.divisor


def _loops_in(index: Index) -> frozenset[Loop]:
    return Symbolic(index, ir.IndexType.get()).free_loops


def _may_meet(place: Point, loops: Sequence[Loop]) -> list[Loop]:
    """The loops whose position the place does not give away, as it does if it is `loop + known`."""
    open_ = [loop for loop in loops if loop.extent != 1]
    while known := [a for a in open_ if any(_loops_in(index - a.index).isdisjoint(open_) for index in place)]:
        open_ = [loop for loop in open_ if loop not in known]
    return open_


def _is_last(key: Scalar, rows: Sequence[Loop], rivals: Sequence[Loop], source: str | None) -> Scalar:
    """Whether no later point of the rival loops has the same key."""
    extents, i32 = tuple(loop.extent for loop in rivals), integer(32)

    def ordinal(point: Sequence[Index]) -> Scalar:
        return Symbolic(linearize(point, extents), i32)

    def if_equal(other: Point) -> Scalar:
        is_equal = compared(CmpIPredicate.eq, key, rewrite(key, dict(zip(rivals, other, strict=True))))
        return applied("arith.select", is_equal, ordinal(other), number(-1, i32))

    if (count := trip_count(rivals)).constant in range(1, _UNROLLED + 1):
        others = (delinearize(Index.of(each), extents) for each in range(count.offset))
        last = reduce(partial(applied, "arith.maxsi"), map(if_equal, others))
    else:
        node = Computed(rows, combined("arith.maxsi", extents, if_equal, source), source, "reduce")
        last = node.load([loop.position for loop in rows])
    return compared(CmpIPredicate.eq, last, ordinal([loop.position for loop in rivals]))
