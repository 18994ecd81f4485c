"""A small update in place rides along with its neighbour, since a launch would take longer than its work.

    for j < 1024: cache[p + j] = f(k[j])            for i < 4096: y[i] = g(q[i])
    for i < 4096: y[i] = g(q[i])             ->                   if i < 1024: cache[p + i] = f(k[i])

Both must be elementwise, of static sizes, and independent of each other.
"""

from collections.abc import Collection, Sequence

from gpucodegen.compiler.frontend.fusion.update_kernels import reads_of, updates_in
from gpucodegen.compiler.frontend.graph.formulas import both, truth
from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import reductions_in
from gpucodegen.compiler.frontend.graph.numbering import span_of
from gpucodegen.compiler.frontend.graph.scalars import Node, Verbatim, rewrite, trip_count
from gpucodegen.compiler.frontend.graph.updates import Written, updates_behind
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.shapes import delinearize, linearize

_SMALL = 1 << 20  # Elements. The larger kernel repeats the update's arithmetic for all of its own.


def with_small_updates_merged(kernels: Sequence[Kernel], targets: Collection[Node]) -> list[Kernel]:
    """`targets` are the tensors that are overwritten in place."""
    merged: list[Kernel] = []
    for kernel in kernels:
        pair = (merged[-1], kernel) if merged else ()
        if pair and all(map(_is_small, pair)) and _are_independent(*pair):
            rider, host = sorted(pair, key=lambda each: (_size(each), not _only_updates(each, targets)))
            if _only_updates(rider, targets):
                host.span = span_of(host) + span_of(rider)
                _take_in(host, rider)
                merged[-1] = host
                continue
        merged.append(kernel)
    return merged


def _size(kernel: Kernel) -> int:
    return trip_count(kernel.loops).constant or 0


def _is_small(kernel: Kernel) -> bool:
    parts = [part for body in kernel.bodies.values() for part in body.walk()]
    is_plain = type(kernel) is Kernel and not any(map(reductions_in, kernel.bodies.values()))
    is_short = len(parts) < LARGEST_BODY and not any(isinstance(part, Verbatim) for part in parts)
    return is_plain and is_short and 0 < _size(kernel) <= _SMALL


def _only_updates(kernel: Kernel, targets: Collection[Node]) -> bool:
    updates = updates_in(kernel)
    return len(updates) == len(kernel.bodies) and all(updates_behind(each)[1] in targets for each in updates)


def _are_independent(first: Kernel, second: Kernel) -> bool:
    """The tensors of a chain of updates may share a buffer, so each counts as the one that it starts from."""

    def written(kernel: Kernel) -> set[Node]:
        return {updates_behind(each)[1] for each in (*kernel.bodies, *updates_in(kernel))} | {*kernel.bodies}

    def used(kernel: Kernel) -> set[Node]:
        return written(kernel) | {updates_behind(each)[1] for each in reads_of(kernel)} | {*reads_of(kernel)}

    return written(first).isdisjoint(used(second)) and written(second).isdisjoint(used(first))


def _take_in(host: Kernel, rider: Kernel) -> None:
    flat = linearize([loop.position for loop in host.loops], [loop.extent for loop in host.loops])
    point = delinearize(mod(flat, _size(rider)), [loop.extent for loop in rider.loops])
    for node, body in rider.bodies.items():
        write = rewrite(body, dict(zip(rider.loops, point, strict=True)))
        assert isinstance(write, Written)
        condition = both(truth(less(flat, _size(rider))), write.condition)
        host.bodies[node] = Written(write.value, write.position, condition, write.target)
