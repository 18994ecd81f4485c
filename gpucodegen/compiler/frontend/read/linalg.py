"""Reading any structured linalg op through its indexing maps and its body."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from mlir import ir
from mlir.dialects import linalg

from gpucodegen.compiler.frontend.graph.formulas import guarded
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import canonical
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Loop, Node, Reduce, Scalar, trip_count
from gpucodegen.compiler.frontend.read.masked_updates import as_update
from gpucodegen.compiler.frontend.read.scalar import read_body, unsupported
from gpucodegen.compiler.frontend.read.scan import as_a_scan
from gpucodegen.compiler.frontend.read.scope import Scope
from gpucodegen.compiler.frontend.rewrite.accumulator_form import with_one_term
from gpucodegen.compiler.frontend.rewrite.complex_products import as_two_contractions
from gpucodegen.compiler.frontend.rewrite.parallel_argmax import as_parallel_argmax
from gpucodegen.compiler.ir.index.ops import apply_map
from gpucodegen.compiler.ir.module import error_at, source_name
from gpucodegen.compiler.ir.walk import body_of, name_of
from gpucodegen.compiler.symbolic.conditions import equal, less
from gpucodegen.compiler.symbolic.division import count_divisions
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Point


class _Map(NamedTuple):
    affine: ir.AffineMap
    loops: list[int | None]  # For each dimension, the loop that is its whole index.

    def at(self, loops: Sequence[Loop]) -> Point:
        plain = [loops[number].position for number in self.loops if number is not None]
        is_plain = len(plain) == len(self.loops)
        return tuple(plain) if is_plain else apply_map(self.affine, [loop.position for loop in loops])


@remembered
def _maps_in(indexing_maps: ir.ArrayAttr | None) -> list[_Map]:
    return [
        _Map(map_, [each.position if isinstance(each, ir.AffineDimExpr) else None for each in map_.results])
        for map_ in (each.value for each in indexing_maps or ())
    ]


def read_linalg_op(op: ir.OpView, scope: Scope) -> list[Node]:
    if not (maps := _maps_in(linalg.get_indexing_maps(op.operation))):
        raise unsupported(op)
    operands = [scope.values[operand] for operand in op.operands]
    loops = _loops(op, maps, operands, scope)
    point = tuple(loop.position for loop in loops)
    elements = [
        _element(op, operand, map_, loops, scope) if isinstance(operand, Node) else operand
        for operand, map_ in zip(operands, maps, strict=True)
    ]
    first = len(operands) - len(op.results)
    accumulators = [Accumulator(object(), element.type) for element in elements[first:]]
    updates = read_body(body_of(op), [*elements[:first], *accumulators], scope, point)
    outputs = {
        accumulator: _Output(
            scope.node(op.operands[first + n]), maps[first + n], accumulator, updates[n], loops
        )
        for n, accumulator in enumerate(accumulators)
    }
    return [_result(op, _with_dependencies(output, outputs), loops, scope) for output in outputs.values()]


def _loops(op: ir.OpView, maps: Sequence[_Map], operands: Sequence[object], scope: Scope) -> list[Loop]:
    extents: list[list[Index]] = [[] for _ in range(maps[0].affine.n_dims)]
    for map_, operand in zip(maps, operands, strict=True):
        for loop, size in zip(map_.loops, operand.shape if isinstance(operand, Node) else (), strict=True):
            if loop is not None:
                extents[loop].append(size)
    for first, *others in extents:
        for other in others:
            scope.checks.equal(op, first, other)
    return [Loop(min(sizes, key=attrgetter("weight"))) for sizes in extents]


def _element(op: ir.OpView, node: Node, map_: _Map, loops: Sequence[Loop], scope: Scope) -> Scalar:
    """The operand's element. A window, as in a convolution, must be shown to stay inside."""
    point = map_.at(loops)
    for loop, index, size in zip(map_.loops, point, node.shape, strict=True):
        if loop is None:
            if count_divisions(index):
                return scope.gathered(op, node, point)
            is_empty = less(trip_count(loops), 1)
            least, most = (_extreme(index, loops, sign) for sign in (-1, 1))
            scope.checks.at_most(op, "its indices not to be negative", ZERO, least, unless=is_empty)
            scope.checks.at_most(op, "an operand as large as its indices", most + 1, size, unless=is_empty)
    return node.load(point)


def _extreme(index: Index, loops: Sequence[Loop], sign: int) -> Index:
    slopes = [(index.terms.get((loop,), 0), loop) for loop in loops]
    return sum(
        ((loop.extent - 1) * slope for slope, loop in slopes if slope * sign > 0), Index.of(index.offset)
    )


class _Output:
    def __init__(
        self, start: Node, map_: _Map, accumulator: Accumulator, update: Scalar, loops: Sequence[Loop]
    ) -> None:
        self.start = start
        self.accumulator = accumulator
        self.update = update
        self.point = map_.at(loops)
        # For each dimension the loop that runs along it, or a new one where the map is more than that.
        self.loops: list[Loop] = []
        for number, size in zip(map_.loops, start.shape, strict=True):
            self.loops.append(Loop(size) if number is None or loops[number] in self.loops else loops[number])


def _with_dependencies(output: _Output, outputs: dict[Accumulator, _Output]) -> list[_Output]:
    needed = [output]
    for member in needed:
        found = (outputs.get(part) for part in member.update.walk() if isinstance(part, Accumulator))
        needed += [other for other in found if other and other not in needed]
    return needed


def _result(op: ir.OpView, outputs: list[_Output], loops: Sequence[Loop], scope: Scope) -> Node:
    """The first output, which may depend on the running values of the others."""
    main, source = outputs[0], source_name(op.location)
    point = tuple(loop.position for loop in main.loops)
    is_written = ONE if main.point == point else product(map(equal, main.point, point))
    if any(set(other.point) != set(main.point) for other in outputs):
        raise error_at(
            op, "results that depend on each other must be indexed by the same loops; split the op"
        )
    where = dict(zip(main.point, point, strict=True))
    starts = {
        other.accumulator: other.start.load(point if other is main else [where[i] for i in other.point])
        for other in outputs
    }
    updates = [guarded(is_written, output.update, output.accumulator) for output in outputs]
    reduced = [loop for loop in loops if loop not in main.loops]
    label = name_of(op).removeprefix("linalg.").replace("generic", "reduce")
    if any(loop.extent == 0 for loop in reduced):
        return Computed(main.loops, starts[main.accumulator], source, label)
    longer = tuple(loop for loop in reduced if loop.extent != 1) or tuple(reduced[:1])
    reduce = Reduce(longer, tuple(starts), tuple(starts.values()), tuple(updates), source)
    if not reduced:
        return as_update(Computed(main.loops, reduce.first_step(()), source, label))
    rewrites = as_parallel_argmax, partial(as_a_scan, options=scope.options), as_two_contractions
    special = (rewritten(reduce, main.loops) for rewritten in rewrites)
    body = next(filter(None, special), None) or canonical(with_one_term(reduce))
    return Computed(main.loops, body, source, label)
