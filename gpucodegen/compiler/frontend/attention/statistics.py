"""Attention for training: the forward pass keeps each row's maximum and the sum of its weights.

    m = max(s); l = sum(exp(s - m))                     o, kept = attention(q, k, v)
    o = sum(exp(s - m) / l * v)               ->        m, l = kept[0], kept[1]

Until fusion has settled the loops of the attention's kernel, a stand-in writes `kept`, and the attention
carries the place that it will write to.
"""

import math
from collections.abc import Collection, Iterator, Sequence

from mlir.dialects import arith

from gpucodegen.compiler.frontend.attention.operands import expanded
from gpucodegen.compiler.frontend.attention.recognize import adopt, attention_in
from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, compared, truth
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import (
    Computed,
    Users,
    covering_loops,
    needed_for,
    reductions_in,
)
from gpucodegen.compiler.frontend.graph.reductions import combined_value, combiner_name, is_contraction
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Node, Scalar, number, trip_count, zero
from gpucodegen.compiler.frontend.graph.updates import Undefined, Update, Writes, Written
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import delinearize, linearize
from gpucodegen.formats.options import Options

_Predicate = arith.CmpFPredicate


def fuse_keeping_statistics(
    ends: Sequence[Computed], pairs: Collection[Computed], users: Users, options: Options
) -> list[Computed]:
    """Of the reductions of some scores: the forward pass, its maximum and its sum, if these are fused."""
    for last in filter(is_contraction, ends):
        statistics = [each for each in ends if not is_contraction(each) and each.serial < last.serial]
        between = {*pairs, *statistics, *_following(statistics, users, last)}
        if (found := attention_in(last, between, last.type, options)) is None:
            continue
        loads = _loads_of(statistics, last, between)
        orders = [covering_loops(load, last.loops) for load in loads]
        is_whole = len(loads) == 2 and orders[0] is not None and orders[1] is not None
        if not is_whole or found.starts or found.is_decoding or not _may_keep(found, loads):
            continue
        rows, columns = orders[0] or [], sorted(found.columns, key=last.loops.index)
        if (trip_count(columns).constant or 0) < 2:
            continue
        kept = _stand_in(rows, found, min(load.node.serial for load in loads))
        place = _flat(columns), _flat(rows)
        sources = found.source, found.product_sources, found.softmax_sources
        facts = found.sharpness, found.sharpness_source, found.zeroes_masked_rows, False, found.gives, place
        adopt(
            last, Attention(found.loops, found.accumulators, (), found.updates, *(sources + facts)), between
        )
        return [
            last,
            *(
                _read_from(kept, load, order or [], rows, found)
                for load, order in zip(loads, orders, strict=True)
            ),
        ]
    return []


def _following(statistics: Sequence[Computed], users: Users, last: Computed) -> list[Computed]:
    """The elementwise work on them, such as a reciprocal."""
    found = list(statistics)
    for node in found:
        found += [u for u in users[node] if u.serial < last.serial and not u.reductions and u not in found]
    return found


def _loads_of(statistics: Sequence[Computed], last: Computed, between: Collection[Node]) -> list[Load]:
    """The maximum and the sum, as the weights read them."""
    term = combined_value(last.reductions[0])
    assert term is not None
    weight = expanded(term, lambda load: load.node in between and load.node not in statistics)
    return [
        part for node in statistics for part in weight.walk() if isinstance(part, Load) and part.node is node
    ]


def _may_keep(attention: Attention, loads: Sequence[Load]) -> bool:
    """Not if the values depend on them. Nor in a type of their own, which would round each weight."""
    behind = needed_for(part.node for part in attention.walk() if isinstance(part, Load))
    nodes = (load.node for load in loads if isinstance(load.node, Computed))
    starts = [start for node in nodes for each in node.reductions for start in each.starts]
    is_plain = all(start in (zero(start.type), number(-math.inf, start.type)) for start in starts)
    return is_plain and all(load.node not in behind and load.type == attention.type for load in loads)


def _flat(loops: Sequence[Loop]) -> Index:
    return linearize([loop.position for loop in loops], [loop.extent for loop in loops])


def _stand_in(rows: Sequence[Loop], attention: Attention, before: float) -> Update:
    loops = [Loop(Index.of(2)), Loop(trip_count(rows))]
    place = tuple(loop.position for loop in loops)
    writes = Writes(loops, attention.accumulators[0], place, truth(ONE))
    kept = Update(
        Undefined(tuple(each.extent for each in loops), attention.type), writes, attention.source, None
    )
    (writer,) = kept.operands
    writer.serial, kept.serial = before - 0.5, before - 0.25
    return kept


def _read_from(
    kept: Node, load: Load, order: Sequence[Loop], rows: Sequence[Loop], attention: Attention
) -> Computed:
    """Have one of the source's reductions read what the attention keeps. Its loops cover it in that order."""
    node = load.node
    assert isinstance(node, Computed)
    (reduce,), total = node.reductions, attention.type
    at = dict(zip(order, delinearize(_flat(node.loops), [loop.extent for loop in order]), strict=True))
    row = linearize([at[loop] for loop in rows], [loop.extent for loop in rows])
    maximum, weight_sum = (kept.load([which, row]) for which in (ZERO, ONE))
    is_masked, nan = compared(_Predicate.OEQ, weight_sum, zero(total)), number(math.nan, total)
    if combiner_name(reduce) == "arith.addf":  # The source takes minus infinity from itself.
        node.replace(reduce, applied("arith.select", is_masked, nan, weight_sum))
        return node
    greatest = applied("arith.mulf", maximum, number(attention.sharpness, total))
    greatest = applied("arith.select", is_masked, number(-math.inf, total), greatest)
    if combiner_name(reduce) == "arith.maximumf":  # Only an infinite score spoils the sum and is no NaN.
        is_finite = compared(_Predicate.ONE, maximum, number(math.inf, total))
        has_nan = applied("arith.andi", compared(_Predicate.UNO, weight_sum, weight_sum), is_finite)
        greatest = applied("arith.select", has_nan, nan, greatest)
    node.replace(reduce, greatest)
    return node


def keeps_statistics(body: Scalar) -> Attention | None:
    return next((each for each in reductions_in(body) if isinstance(each, Attention) and each.place), None)


def with_stand_ins_after_attention(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Whatever the attention needs moves up, ahead of the first reader of its statistics."""
    pairs = dict(_stand_ins(kernels))
    makers: dict[Node, Kernel] = {node: kernel for kernel in kernels for node in kernel.bodies}
    ordered: dict[Kernel, None] = {}
    pending = list(kernels)[::-1] if pairs else []
    while pending:
        needs = [pairs.get(pending[-1]), *map(makers.get, pending[-1].inputs)]
        if missing := [each for each in needs if each and each not in ordered]:
            pending += missing[::-1]
        else:
            ordered[pending.pop()] = None
    return list(ordered or kernels)


def with_statistics_written(kernels: Sequence[Kernel]) -> list[Kernel]:
    """The first column of a row writes its maximum, and the second its sum."""
    pairs = dict(_stand_ins(kernels))
    for stand_in, kernel in pairs.items():
        ((writer, old),), (body,) = stand_in.bodies.items(), kernel.bodies.values()
        attention = keeps_statistics(body)
        assert attention and isinstance(old, Written)
        column, row = attention.place
        value = applied(
            "arith.select", truth(less(column, 1)), *map(attention.giving, ("maximum", "weight_sum"))
        )
        position = linearize([column, row], writer.shape)
        kernel.bodies[writer] = Written(value, position, truth(less(column, 2)), old.target)
    return [kernel for kernel in kernels if kernel not in pairs]


def _stand_ins(kernels: Sequence[Kernel]) -> Iterator[tuple[Kernel, Kernel]]:
    """Each with its attention's kernel, whose accumulator it has for a value."""
    bodies = [(kernel, body) for kernel in kernels for body in kernel.bodies.values()]
    written = {body.value: kernel for kernel, body in bodies if isinstance(body, Written)}
    for kernel, body in bodies if written else ():
        if (attention := keeps_statistics(body)) and (stand_in := written.get(attention.accumulators[0])):
            yield stand_in, kernel
