"""The totals of sums.py for a plain product of two tensors, by NumPy's matmul, which is far quicker."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from mlir import ir
from numpy.lib.stride_tricks import as_strided

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, slices, volume
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import Generic
from gpucodegen.verify.reference.intervals import of_expression

_LEAST_VOLUME = 1_000_000
_LEAST_REUSE = 12  # Multiply-adds for each element that must first be copied.
_MOST_COPIED = 1 << 21  # Elements at a time.


class Product:
    """A totalling op's two factors and two totals, each seen with an axis for each loop."""

    def __init__(self, generic: Generic) -> None:
        self._extents = generic.loop_extents()
        self._offsets, self._steps = zip(*map(_linear, generic.maps, generic.operands), strict=True)
        left, right, total, _ = (np.array(steps) != 0 for steps in self._steps)
        kinds = (total & (left == right), total & left & ~right, total & right & ~left, ~total)
        self._batch, self._rows, self._columns, self._terms = (np.flatnonzero(x).tolist() for x in kinds)

    @staticmethod
    def can_be(generic: Generic) -> bool:
        is_linear = not any(word in str(each) for each in generic.maps for word in ("div", "mod"))
        are_tensors = all(ops.is_tensor(each) and ops.is_static(each) for each in generic.operands)
        return is_linear and are_tensors and prod(generic.loop_extents()) >= _LEAST_VOLUME

    def pays(self, loops: Box) -> bool:
        return volume(loops) >= max(_LEAST_VOLUME, _LEAST_REUSE * self._copied(loops))

    def add_up(self, arrays: Sequence[Array], loops: Box) -> None:
        views = [
            as_strided(array.reshape(-1)[offset:], self._extents, [step * array.itemsize for step in steps])
            for array, offset, steps in zip(map(_as_bits, arrays), self._offsets, self._steps, strict=True)
        ]
        with np.errstate(all="ignore"):
            for part in self._parts(loops):
                pairs = zip(views, arrays, strict=True)
                self._add_part(*(each[slices(part)].view(array.dtype) for each, array in pairs))

    def _add_part(self, left: Array, right: Array, total: Array, sizes: Array) -> None:
        a, variance_a = _matrices(left, self._batch, self._rows, self._terms, self._columns)
        b, variance_b = _matrices(right, self._batch, self._terms, self._columns, self._rows)
        squares_a, squares_b = a * a, b * b
        total, sizes = (
            _with_axes(x, self._batch + self._rows + self._columns, self._terms) for x in (total, sizes)
        )
        terms = [(total.real, a, b), (sizes.real, abs(a), abs(b)), (sizes.imag, squares_a, squares_b)]
        if variance_a is not None:
            terms.append(
                (total.imag, variance_a, squares_b if variance_b is None else squares_b + variance_b)
            )
        if variance_b is not None:
            terms.append((total.imag, squares_a, variance_b))
        for sums, first, second in terms:
            sums += (first @ second).reshape(sums.shape)

    def _copied(self, loops: Box) -> int:
        groups = (self._batch, self._rows, self._columns, self._terms)
        batch, rows, columns, terms = (prod(len(loops[loop]) for loop in group) for group in groups)
        return batch * (rows * terms + terms * columns + rows * columns)

    def _parts(self, loops: Box) -> Iterator[Box]:
        if self._copied(loops) <= _MOST_COPIED:
            yield loops
            return
        halves = [
            [
                (*loops[:loop], half, *loops[loop + 1 :])
                for half in (side[: len(side) // 2], side[len(side) // 2 :])
            ]
            for loop, side in enumerate(loops)
            if len(side) > 1
        ]
        for half in min(halves, key=lambda pair: self._copied(pair[1])):
            yield from self._parts(half)


def _linear(map_: ir.AffineMap, tensor: ir.Value) -> tuple[int, list[int]]:
    """The position of the element that the first iteration takes, and its step along each loop."""
    shape, count = ops.shape_of(tensor), map_.n_dims

    def position(moved: int | None) -> int:
        point = [(1, 1) if loop == moved else (0, 0) for loop in range(count)]
        indices = (of_expression(each, point, count)[0] for each in map_.results)
        return sum(index * prod(shape[axis + 1 :]) for axis, index in enumerate(indices))

    return position(None), [position(loop) - position(None) for loop in range(count)]


def _as_bits(array: Array) -> Array:
    """as_strided takes only NumPy's own types."""
    return array.view(f"u{array.itemsize}") if array.itemsize < 4 else array


def _with_axes(view: Array, kept: list[int], unused: list[int]) -> Array:
    first = tuple(slice(1 if axis in unused else None) for axis in range(view.ndim))
    return view[first].transpose(*kept, *unused)


def _matrices(
    view: Array, batch: list[int], rows: list[int], columns: list[int], unused: list[int]
) -> tuple[Array, Array | None]:
    """The values, and the variances unless all are zero."""
    shape = [prod(view.shape[axis] for axis in group) for group in (batch, rows, columns)]
    view = _with_axes(view, batch + rows + columns, unused)
    if view.dtype.kind != "c":
        return view.astype(np.float64).reshape(shape), None
    values, variances = (np.array(part).reshape(shape) for part in (view.real, view.imag))
    return values, variances if variances.any() else None
