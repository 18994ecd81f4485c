"""Horizontal fusion, or sibling fusion: kernels that read the same tensor become one with several results.

    for i: a[i] = sin(x[i])              for i: a[i] = sin(x[i])
    for i: b[i] = cos(x[i])      ->             b[i] = cos(x[i])

They need the same loops, and the later must read nothing that the earlier, or any between them, writes.
A contraction is never merged.
"""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, reductions_in
from gpucodegen.compiler.frontend.graph.scalars import rewrite

_MOST_COPIES = 4  # Each has a box in shared memory.


def fuse_horizontally(kernels: Sequence[Kernel]) -> list[Kernel]:
    merged: list[Kernel] = []
    for kernel in kernels:
        if partner := _partner(kernel, merged):
            take_in(partner, kernel)
        else:
            merged.append(kernel)
    return merged


def take_in(kernel: Kernel, other: Kernel) -> None:
    positions = dict(zip(other.loops, (loop.position for loop in kernel.loops), strict=True))
    kernel.bodies.update((node, rewrite(body, positions)) for node, body in other.bodies.items())


def _partner(kernel: Kernel, before: Sequence[Kernel]) -> Kernel | None:
    inputs = set(kernel.inputs)
    for earlier in reversed(before):
        if inputs & earlier.bodies.keys():
            break
        has_room = sum(len(body.walk()) for body in earlier.bodies.values()) < LARGEST_BODY
        if has_room and inputs.intersection(earlier.inputs) and _kind(earlier) == _kind(kernel):
            return earlier
    return None


def _kind(kernel: Kernel) -> object:
    """Reductions of one source op, such as a maximum and its index, walk memory in the same way."""
    if kernel.label == labels.SORT:  # Each tensor of a sort goes by the same ranks.
        return {reduce.loops for body in kernel.bodies.values() for reduce in reductions_in(body)}
    if kernel.is_sealed:
        return kernel
    sources = {reduce.source for body in kernel.bodies.values() for reduce in reductions_in(body)}
    return [(loop.extent, loop in (kernel.rows or ())) for loop in kernel.loops], sources


def with_filters_transposed_together(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Copies of weights wait for nothing, so those of one shape can share a launch."""
    firsts: dict[object, Kernel] = {}
    kept = []
    for kernel in kernels:
        is_ready = not any(isinstance(node, Computed) for node in kernel.inputs)
        kind = (*(loop.extent for loop in kernel.loops), *(node.shape for node in kernel.inputs))
        if not (kernel.label.startswith(labels.TRANSPOSED) and is_ready and len(kernel.bodies) == 1):
            kept.append(kernel)
        elif (first := firsts.get(kind)) and len(first.bodies) < _MOST_COPIES:
            take_in(first, kernel)
            first.is_merged = True
        else:
            kept.append(kernel)
            firsts[kind] = kernel
    return kept
