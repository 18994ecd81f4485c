"""Which register of which thread holds each element of a tile."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point


class Digit(NamedTuple):
    """One digit of a register's or a thread's number. A unit of it moves `stride` along `dim`.

    With no `dim`, threads that differ in this digit hold copies of the same elements.
    """

    size: int
    dim: int | None
    stride: int = 1


@dataclass(frozen=True)
class Layout:
    """Digits are listed from the least significant. The first `run` registers are used together."""

    rank: int
    registers: tuple[Digit, ...]
    threads: tuple[Digit, ...]
    run: int = 1

    @property
    def thread_count(self) -> int:
        return math.prod(digit.size for digit in self.threads)

    def origin(self, thread: Index) -> Point:
        """Where a thread's first register is."""
        point = [ZERO] * self.rank
        for digit, value in zip(self.threads, self.thread_digits(thread), strict=True):
            if digit.dim is not None:
                point[digit.dim] += value * digit.stride
        return tuple(point)

    def group_origin(self, thread: Index, lanes: int) -> Point:
        """That of the first thread in a group of so many, such as a warp."""
        return self.origin(floordiv(thread, lanes) * lanes)

    def offsets(self) -> list[tuple[int, ...]]:
        """Where each register is, from the first."""
        slowest_first = self.registers[::-1]
        return [
            tuple(
                sum(
                    value * digit.stride
                    for value, digit in zip(values, slowest_first, strict=True)
                    if digit.dim == dim
                )
                for dim in range(self.rank)
            )
            for values in itertools.product(*(range(digit.size) for digit in slowest_first))
        ]

    def runs(self, thread: Index) -> list[tuple[Point, ...]]:
        """A thread's elements, a run at a time."""
        origin = self.origin(thread)
        points = [tuple(map(Index.__add__, origin, offset)) for offset in self.offsets()]
        return [tuple(points[start : start + self.run]) for start in range(0, len(points), self.run)]

    def thread_digits(self, thread: Index) -> list[Index]:
        return [mod(floordiv(thread, weight), digit.size) for digit, weight in self.weighted_threads()]

    def weighted_threads(self) -> list[tuple[Digit, int]]:
        """Each thread digit, with what a unit of it adds to the thread's number."""
        return [(digit, math.prod(d.size for d in self.threads[:n])) for n, digit in enumerate(self.threads)]

    def is_owner(self, thread: Index) -> Index:
        """True for one thread of those that hold the same elements."""
        digits = zip(self.threads, self.thread_digits(thread), strict=True)
        return product(less(value, 1) for digit, value in digits if digit.dim is None)

    def in_memory_order(self) -> Layout:
        """The same elements for each thread, with those that are adjacent in a row in one run."""
        registers = sorted(self.registers, key=lambda digit: (digit.dim != self.rank - 1, digit.stride))
        adjacent = 1
        for digit in registers:
            if digit.dim == self.rank - 1 and digit.stride == adjacent:
                adjacent *= digit.size
        return Layout(self.rank, tuple(registers), self.threads, max(adjacent, self.run))

    def keeping(self, dims: Sequence[int]) -> Layout:
        """With these dimensions in this order: a transpose, or what is left after a reduction."""

        def moved(digit: Digit) -> Digit:
            return digit._replace(dim=dims.index(digit.dim) if digit.dim in dims else None)

        registers = tuple(moved(digit) for digit in self.registers if digit.dim in dims)
        run = self.run if not self.registers or self.registers[0].dim in dims else 1
        return Layout(len(dims), registers, tuple(map(moved, self.threads)), run)


def coalesced(shape: Sequence[int], threads: int, width: int) -> Layout:
    """Each thread takes `width` adjacent elements, and its neighbour the next. Sizes are powers of two."""
    last = len(shape) - 1
    run = min(width, shape[last])
    registers, thread_digits = [Digit(run, last)], []
    for dim in reversed(range(len(shape))):
        covered = run if dim == last else 1
        across = min(threads, shape[dim] // covered)
        threads //= across
        thread_digits.append(Digit(across, dim, covered))
        registers.append(Digit(shape[dim] // (covered * across), dim, covered * across))
    return Layout(len(shape), tuple(registers), (*thread_digits, Digit(threads, None)), run)


def blocked(shape: Sequence[int], threads: int, width: int) -> Layout:
    """Each thread takes squares of a matrix. A warp's squares lie in several rows and several columns."""
    covered, digits = [width, width], []
    for dim, most in ((0, 4), (1, threads), (0, threads)):
        size = min(most, threads, shape[dim] // covered[dim])
        digits.append(Digit(size, dim, covered[dim]))
        covered[dim] *= size
        threads //= size
    repeats = (Digit(shape[dim] // covered[dim], dim, covered[dim]) for dim in (1, 0))
    return Layout(2, (Digit(width, 1), Digit(width, 0), *repeats), (*digits, Digit(threads, None)), width)
