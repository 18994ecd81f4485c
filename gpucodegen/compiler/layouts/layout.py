"""Register layouts: which register of which thread holds each element of a tile.

A thread's number and a register's number are each split into digits, the fastest first. A digit is written as
its count and its step, so "4 x (0, 2)" has four values, each two columns after the last. An element is at the
sum of the steps. This gives a 4 x 8 tile to 8 threads, where `t.r` is register r of thread t:

    threads: 4 x (0, 2), 2 x (1, 0); registers: 2 x (0, 1), 2 x (2, 0); run: 2

    0.0  0.1  1.0  1.1  2.0  2.1  3.0  3.1
    4.0  4.1  5.0  5.1  6.0  6.1  7.0  7.1
    0.2  0.3  1.2  1.3  2.2  2.3  3.2  3.3
    4.2  4.3  5.2  5.3  6.2  6.3  7.2  7.3

A run is the registers that are used together: as one vector, one access or one matrix instruction's
accumulator. Threads that differ in a digit whose step is all zeros hold copies of the same elements.
"""

from __future__ import annotations

import itertools
import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Point

_NOTATION = re.compile(r"threads:(.*);registers:(.*);run:(\d+)")
_DIGIT = re.compile(r"(\d+)x\(((?:\d+,)*\d+)?\)")


class Digit(NamedTuple):
    """One digit of a register's or a thread's number. A unit of it moves `stride` along `dim`, or nowhere."""

    size: int
    dim: int | None
    stride: int = 1


@dataclass(frozen=True)
class Layout:
    rank: int
    registers: tuple[Digit, ...]
    threads: tuple[Digit, ...]
    run: int = 1

    def __post_init__(self) -> None:
        """One form for each layout, so that it equals what its notation reads back as."""
        for field in ("registers", "threads"):
            digits = (
                Digit(d.size, None) if d.dim is None else d for d in getattr(self, field) if d.size != 1
            )
            object.__setattr__(self, field, tuple(digits))

    def __str__(self) -> str:
        def listed(digits: Sequence[Digit]) -> str:
            return ", ".join(
                f"{size} x ({', '.join(str(stride * (dim == each)) for each in range(self.rank))})"
                for size, dim, stride in digits or [Digit(1, None)]
            )

        return f"threads: {listed(self.threads)}; registers: {listed(self.registers)}; run: {self.run}"

    @staticmethod
    @cache
    def parse(text: str, rank: int) -> Layout | None:
        """None unless it is in the notation that `str` gives."""
        if not (found := _NOTATION.fullmatch("".join(text.split()))):
            return None
        threads, registers = (_parse_digits(each, rank) for each in found.group(1, 2))
        return Layout(rank, registers, threads, int(found[3])) if registers and threads else None

    def misfit(self, shape: Sequence[int], threads: int) -> str | None:
        """Why it cannot share such a tile among so many threads, as the end of a sentence."""
        if self.thread_count != threads:
            return f"is for {self.thread_count} threads, where there are {threads}"
        if threads.bit_count() != 1:
            return "has a number of threads that is no power of two"
        for dim, length in enumerate(shape):
            along = sorted((d.stride, d.size) for d in (*self.registers, *self.threads) if d.dim == dim)
            reached = itertools.accumulate((size for _, size in along), operator.mul, initial=1)
            if list(reached) != [*(stride for stride, _ in along), length]:
                return f"does not reach each of the {length} positions along dimension {dim} just once"
        if any(digit.dim is None for digit in self.registers):
            return "has an element in two registers of one thread"
        if not self.run or self.register_count % self.run:
            return f"has a run that does not divide a thread's {self.register_count} registers"
        return None

    @property
    def register_count(self) -> int:
        return math.prod(digit.size for digit in self.registers)

    @property
    def run_count(self) -> int:
        return self.register_count // self.run

    @property
    def thread_count(self) -> int:
        return math.prod(digit.size for digit in self.threads)

    @remembered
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

    @remembered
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

    @remembered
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

    def under_a_new_dimension(self) -> Layout:
        """That comes first, and no digit moves along it yet."""

        def moved(digits: Sequence[Digit]) -> tuple[Digit, ...]:
            return tuple(each if each.dim is None else each._replace(dim=each.dim + 1) for each in digits)

        return Layout(self.rank + 1, moved(self.registers), moved(self.threads), self.run)

    def keeping(self, dims: Sequence[int]) -> Layout:
        """With these dimensions in this order: a transpose, or what is left after a reduction."""

        def moved(digit: Digit) -> Digit:
            return digit._replace(dim=dims.index(digit.dim) if digit.dim in dims else None)

        registers = tuple(moved(digit) for digit in self.registers if digit.dim in dims)
        run = self.run if not self.registers or self.registers[0].dim in dims else 1
        count = math.prod(digit.size for digit in registers)
        return Layout(len(dims), registers, tuple(map(moved, self.threads)), math.gcd(run, count))


def _parse_digits(text: str, rank: int) -> tuple[Digit, ...] | None:
    digits = []
    for part in re.split(r"(?<=\)),", text):
        if not (found := _DIGIT.fullmatch(part)):
            return None
        step = [int(each) for each in found[2].split(",")] if found[2] else []
        moves = [(dim, stride) for dim, stride in enumerate(step) if stride]
        if len(step) != rank or len(moves) > 1:
            return None
        digits.append(Digit(int(found[1]), *(moves[0] if moves else (None, 1))))
    return tuple(digits)


def coalesced(shape: Sequence[int], threads: int, width: int, across: int | None = None) -> Layout:
    """Each thread takes `width` adjacent elements, and its neighbour the next. Sizes are powers of two.

    With at most `across` threads along a row, the rest of the row is dealt to those cyclically. These are the
    threads that hold a 2 x 8 tile, with 4 of them and a width of 2:

        0 0 1 1 2 2 3 3          0 0 1 1 0 0 1 1
        0 0 1 1 2 2 3 3          2 2 3 3 2 2 3 3     with 2 across
    """
    last = len(shape) - 1
    run = min(width, shape[last])
    registers, thread_digits = [Digit(run, last)], []
    for dim in reversed(range(len(shape))):
        covered = run if dim == last else 1
        count = min(threads, shape[dim] // covered, across if across and 0 < dim == last else threads)
        threads //= count
        thread_digits.append(Digit(count, dim, covered))
        registers.append(Digit(shape[dim] // (covered * count), dim, covered * count))
    return Layout(len(shape), tuple(registers), (*thread_digits, Digit(threads, None)), run)


def private(shape: Sequence[int], width: int) -> Layout:
    """One thread has all of it, of any size. A run may span several short rows, often adjacent in memory."""
    registers = tuple(Digit(shape[dim], dim) for dim in reversed(range(len(shape))))
    return Layout(len(shape), registers, (), math.gcd(math.prod(shape), width))


def blocked(shape: Sequence[int], threads: int, width: int) -> Layout:
    """Each thread takes squares of a matrix. A warp's squares lie in several rows and several columns.

    0 0 4 4
    0 0 4 4
    1 1 5 5     with a width of 2, and so on down to threads 3 and 7
    1 1 5 5
    """
    covered, digits = [width, width], []
    for dim, most in ((0, 4), (1, threads), (0, threads)):
        size = min(most, threads, shape[dim] // covered[dim])
        digits.append(Digit(size, dim, covered[dim]))
        covered[dim] *= size
        threads //= size
    repeats = (Digit(shape[dim] // covered[dim], dim, covered[dim]) for dim in (1, 0))
    return Layout(2, (Digit(width, 1), Digit(width, 0), *repeats), (*digits, Digit(threads, None)), width)
