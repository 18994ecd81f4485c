"""Sizes and positions, with the arithmetic on static ones done at once."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith, linalg, tensor

from gpucodegen.frameworks.builders.ops import constant, is_unsigned, producer_name, without_sign


@dataclass(frozen=True, eq=False)
class Index:
    """A number, or a value of type `index`. Operators make their ops at the insertion point."""

    number: int | ir.Value

    @property
    def static(self) -> int | None:
        return self.number if isinstance(self.number, int) else None

    @property
    def value(self) -> ir.Value:
        return self.number if self.static is None else constant(self.static, ir.IndexType.get())

    def __add__(self, other: Index | int) -> Index:
        return index(other) if self.static == 0 else self._with(other, operator.add, arith.addi, neutral=0)

    def __sub__(self, other: Index | int) -> Index:
        return self._with(other, operator.sub, arith.subi, neutral=0)

    def __mul__(self, other: Index | int) -> Index:
        return self._with(other, operator.mul, arith.muli, neutral=1)

    def __floordiv__(self, other: Index | int) -> Index:
        return self._with(other, operator.floordiv, arith.floordivsi, neutral=1)

    def at_least(self, other: Index | int) -> Index:
        return self._with(other, max, arith.maxsi)

    def at_most(self, other: Index | int) -> Index:
        return self._with(other, min, arith.minsi)

    def compare(self, predicate: str, other: Index | int) -> ir.Value:
        return arith.cmpi(arith.CmpIPredicate[predicate], self.value, index(other).value)

    def is_within(self, size: Index) -> ir.Value:
        return arith.andi(self.compare("sge", 0), self.compare("slt", size))

    def _with(
        self,
        other: Index | int,
        fold: Callable[[int, int], int],
        build: Callable[[ir.Value, ir.Value], ir.Value],
        neutral: int | None = None,
    ) -> Index:
        other = index(other)
        if self.static is not None and other.static is not None:
            return Index(fold(self.static, other.static))
        is_idle = neutral is not None and other.static == neutral
        return self if is_idle else Index(build(self.value, other.value))


Indices = Sequence[Index]


def index(number: Index | int) -> Index:
    return number if isinstance(number, Index) else Index(number)


def indices(numbers: Iterable[int]) -> list[Index]:
    return list(map(Index, numbers))


def as_index(number: ir.Value, *, is_unsigned: bool = False) -> Index:
    word = ir.IndexType.get()
    cast = arith.index_castui if is_unsigned else arith.index_cast
    return Index(number if number.type == word else cast(word, number))


def position(loop: int) -> Index:
    """In the body of a linalg op."""
    return Index(linalg.IndexOp(loop).result)


def size_of(value: ir.Value, dim: int) -> Index:
    is_dynamic = value.type.is_dynamic_dim(dim)
    return Index(tensor.dim(value, Index(dim).value) if is_dynamic else value.type.shape[dim])


def sizes_of(value: ir.Value) -> list[Index]:
    return [size_of(value, dim) for dim in range(value.type.rank)]


def element_at(source: ir.Value, point: Iterable[Index]) -> ir.Value:
    return tensor.extract(source, [each.value for each in point])


def entries(numbers: ir.Value, *column: int) -> list[Index]:
    """Of a short list of integers, or of one column of a table."""
    match None if column else producer_name(numbers):
        case "tensor.concat":
            return [entry for part in numbers.owner.operands for entry in entries(part)]
        case "arith.constant" if isinstance(numbers.owner.attributes["value"], ir.DenseIntElementsAttr):
            return indices(numbers.owner.attributes["value"])
    places = (indices([row, *column]) for row in range(numbers.type.shape[0]))
    found = (element_at(without_sign(numbers), place) for place in places)
    return [as_index(each, is_unsigned=is_unsigned(numbers.type.element_type)) for each in found]


def static_part(numbers: Indices) -> list[int]:
    """As a shape or a slice's attribute has them."""
    return [ir.ShapedType.get_dynamic_size() if each.static is None else each.static for each in numbers]


def dynamic_part(numbers: Indices) -> list[ir.Value]:
    return [each.value for each in numbers if each.static is None]


def span(count: Index, step: Index) -> Index:
    """From the first to the last of some elements that stand `step` apart."""
    return count if step.static == 1 else ((count - 1) * step + 1).at_least(0)


def window_count(length: Index, window: Index, dilation: Index, stride: Index) -> Index:
    if window.static == stride.static == 1:
        return length
    return ((length - span(window, dilation)) // stride + 1).at_least(0)
