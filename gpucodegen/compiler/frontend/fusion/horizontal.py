"""Kernels of one shape that read the same tensor become one with several results."""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import reductions_in
from gpucodegen.compiler.frontend.graph.scalars import rewrite


def with_siblings_merged(kernels: Sequence[Kernel]) -> list[Kernel]:
    merged: list[Kernel] = []
    for kernel in kernels:
        if sibling := _sibling(kernel, merged):
            positions = dict(zip(kernel.loops, (loop.position for loop in sibling.loops), strict=True))
            sibling.bodies.update((node, rewrite(body, positions)) for node, body in kernel.bodies.items())
        else:
            merged.append(kernel)
    return merged


def _sibling(kernel: Kernel, before: Sequence[Kernel]) -> Kernel | None:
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
    if kernel.is_sealed:
        return kernel
    sources = {reduce.source for body in kernel.bodies.values() for reduce in reductions_in(body)}
    return [(loop.extent, loop in (kernel.rows or ())) for loop in kernel.loops], sources
