"""Sibling fusion for attention's gradients: those of the keys and the values compute their scores together.

    for j: dv[j] = sum(i: p(i, j) * do[i])            for j: dv[j] = sum(i: p(i, j) * do[i])
    for j: dk[j] = sum(i: ds(i, j) * q[i])      ->           dk[j] = sum(i: ds(i, j) * q[i])

They must have the same loops in the same order, and nothing between them may read the first.
"""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph.attention import Rescored
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import reductions_in
from gpucodegen.compiler.frontend.graph.scalars import Loop, Scalar, rewrite

_WIDEST = 128  # Two tiles of sums with more columns do not fit in the registers.


def with_gradients_joined(kernels: Sequence[Kernel]) -> list[Kernel]:
    ordered: list[Kernel] = []
    for kernel in kernels:
        for earlier in reversed(ordered) if _gradient_in(kernel) else ():
            later = ordered[ordered.index(earlier) + 1 :] if _gradient_in(earlier) else None
            is_unread = later is not None and all(
                earlier.bodies.keys().isdisjoint(k.inputs) for k in (*later, kernel)
            )
            if is_unread and _takes_in(kernel, earlier):
                ordered.remove(earlier)
                break
        ordered.append(kernel)
    return ordered


def _gradient_in(kernel: Kernel) -> Rescored | None:
    match [each for body in kernel.bodies.values() for each in reductions_in(body)]:
        case [Rescored() as found] if found.value and len(kernel.bodies) == 1:
            return found if all(loop.extent.bounds[1] <= _WIDEST for loop in found.columns) else None
    return None


def _takes_in(kernel: Kernel, other: Kernel) -> bool:
    ours, theirs = _gradient_in(kernel), _gradient_in(other)
    assert ours and theirs
    own, its = (_longer([*each.loops, found.loops[0]]) for each, found in ((kernel, ours), (other, theirs)))
    if [loop.extent for loop in own] != [loop.extent for loop in its]:
        return False
    positions = {old: new.position for old, new in zip(its, own, strict=True)}

    def along_ours(part: Scalar) -> Scalar:
        if not isinstance(part, Rescored):
            return part
        loops = (ours.loops[0], *part.loops[1:])
        return Rescored(
            loops, part.accumulators, (), part.updates, part.source, part.product_sources, part.combiner
        )

    ((node, body),) = other.bodies.items()
    (moved,) = reductions_in(body := rewrite(body, positions, along_ours))
    assert isinstance(moved, Rescored)
    first, second = (set(zip(each.accumulators, each.factors, strict=True)) for each in (ours, moved))
    if (
        moved.columns != ours.columns
        or moved.updates[0].type != ours.updates[0].type
        or not (first <= second or second <= first)
    ):
        return False
    kernel.bodies[node] = body
    return True


def _longer(loops: Sequence[Loop]) -> list[Loop]:
    return [loop for loop in loops if loop.extent != 1]
