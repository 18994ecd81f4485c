"""Loop coalescing: adjacent loops that walk memory together become one.

    for b < 8, i < 64: y[b, i] = f(x[b, i])      ->      for n < 512: y[n] = f(x[n])

Both must be rows or neither, and no index may gain a division.
"""

from collections.abc import Callable, Sequence

from gpucodegen.compiler.frontend.fusion.row_groups import join_columns
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import OverScores
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.scalars import (
    BlockScaled,
    Data,
    Grouped,
    Load,
    Loop,
    Reduce,
    Scalar,
    rewrite,
)
from gpucodegen.compiler.symbolic.division import Division, divide, floordiv, mod, rejoined


def coalesce(kernel: Kernel) -> None:
    """A batch of rows becomes rows, which tile better, and a unit loop goes."""
    if not kernel.is_packed:
        split_heads(kernel)
    kernel.bodies = {
        node: rewrite(body, replace=_coalesced_reduction) for node, body in kernel.bodies.items()
    }
    rows = set(kernel.rows or ())

    def merge_rows(outer: Loop, inner: Loop, both: Loop) -> bool:
        if kernel.label in labels.ALL_PAIRS:
            return False
        if outer in rows and inner in rows:
            rows.add(both)
        return (outer in rows) == (inner in rows)

    units = [loop for loop in kernel.loops if loop.extent == 1]
    longer = [loop for loop in kernel.loops if loop.extent != 1]
    loops, bodies = _coalesced(longer, list(kernel.bodies.values()), merge_rows)
    if kernel.keeps_unit_loop and units:
        loops.insert(0, units[0])
        rows.add(units[0])
    kernel.loops, kernel.rows = tuple(loops), frozenset(rows.intersection(loops))
    kernel.bodies = dict(zip(kernel.bodies, bodies, strict=True))
    join_columns(kernel)


def split_heads(kernel: Kernel) -> None:
    """Part again what attention's operands divide: batches and heads, or heads and those that share keys."""
    parts = (part for body in kernel.bodies.values() for part in body.walk() if isinstance(part, OverScores))
    loads = (part for attention in parts for part in attention.walk() if isinstance(part, Load))
    for atom in (atom for load in loads for atom in load.flat.atoms() if isinstance(atom, Division)):
        whole, size = atom.dividend.atom, atom.divisor
        if isinstance(whole, Loop) and whole in kernel.loops and mod(whole.extent, size) == 0:
            outer, inner = Loop(floordiv(whole.extent, size)), Loop(size)
            position = {whole: outer.position * size + inner.position}
            kernel.bodies = {node: rewrite(body, position) for node, body in kernel.bodies.items()}
            kernel.loops = tuple(
                new for old in kernel.loops for new in ((outer, inner) if old is whole else (old,))
            )
            kernel.rows = frozenset(kernel.loops)
            split_heads(kernel)
            return


def _coalesced_reduction(part: Scalar) -> Scalar:
    if not isinstance(part, Reduce) or isinstance(part, OverScores | BlockScaled | Grouped):
        return part
    loops, updates = _coalesced(part.loops, part.updates, lambda *_: True)
    return Reduce(tuple(loops), part.accumulators, part.starts, tuple(updates), part.source)


def _coalesced(
    loops: Sequence[Loop], bodies: Sequence[Scalar], may_merge: Callable[[Loop, Loop, Loop], bool]
) -> tuple[list[Loop], list[Scalar]]:
    merged, bodies = list(loops[:1]), list(bodies)
    for inner in loops[1:]:
        outer = merged[-1]
        both = Loop(outer.extent * inner.extent)
        if may_merge(outer, inner, both):
            positions = dict(zip((outer, inner), divide(both.index, inner.extent), strict=True))
            trial = [rewrite(body, positions) for body in bodies]
            if not (divisions := _divisions(trial)) or divisions <= _divisions(bodies):
                merged[-1], bodies = both, trial
                continue
        merged.append(inner)
    return merged, bodies


def _divisions(bodies: Sequence[Scalar]) -> int:
    """Not those of sizes alone, which the host does."""
    parts = (part for body in bodies for part in body.walk())
    indices = (index for part in parts for index in ([part.flat] if isinstance(part, Load) else part.indices))
    divisions = (atom for index in indices for atom in rejoined(index).atoms() if isinstance(atom, Division))
    return sum(any(isinstance(v, Loop | Data) for v in each.index.variables) for each in divisions)
