"""Seeing a load as a plain read of a slice, as the keys are of a joint projection."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Load, Loop
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import Index, Variable, is_nonnegative
from gpucodegen.compiler.symbolic.shapes import Point, Shape, delinearize, estimate


@dataclass(frozen=True)
class Slice:
    shape: Shape  # To view the whole tensor in.
    offsets: Point
    loops: Sequence[Loop]


def as_slice(load: Load, loops: Sequence[Loop], uncut: Collection[Loop]) -> Slice | None:
    """The last dimension and the `uncut` ones must be whole, because TMA finds their edges by itself."""
    strides: dict[Loop, Index] = {}
    offset = load.flat
    for loop in (loop for loop in loops if loop in offset.variables):
        following: dict[Variable, Index] = {loop: loop.index + 1}
        strides[loop] = offset.substitute(following.get) - offset
        offset -= strides[loop] * loop.index
    is_linear = not any(isinstance(v, Loop) for each in (offset, *strides.values()) for v in each.variables)
    if load.children or not strides or not is_linear or not all(map(is_nonnegative, strides.values())):
        return None
    order = sorted(strides, key=lambda loop: -estimate(strides[loop]))
    spans = [load.node.size, *(strides[loop] for loop in order)]
    shape, remainders = zip(*map(divide, spans, spans[1:]), strict=True)
    if spans[-1] != 1 or any(rest != 0 for rest in remainders):
        return None
    offsets = delinearize(offset, shape)
    for loop, start, size in zip(order, offsets, shape, strict=True):
        is_static = None not in (start.constant, size.constant, loop.extent.constant)
        may_be_cut = (
            is_static and loop not in (*uncut, order[-1]) and is_nonnegative(size - start - loop.extent)
        )
        if (start != 0 or size != loop.extent) and not may_be_cut:
            return None
    return Slice(shape, offsets, order)
