"""Access patterns: how an op's loops step through the tensors that it reads."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpucodegen.compiler.analysis.bodies import address_of, contiguous_loop, loop_of
from gpucodegen.compiler.ir.generic import Generic, Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import ops_in, users
from gpucodegen.compiler.layouts.shared import BANK_ROW_BYTES
from gpucodegen.compiler.symbolic.division import Division, Quotient, ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Atom, Index, Variable, total
from gpucodegen.compiler.symbolic.shapes import Point, Shape, estimate, linearize, strides_of


@dataclass(frozen=True)
class Mode:
    """A count and a stride: so many steps along a loop, each `unit` positions and `stride` elements long.

    A loop that is divided in an address, as when tiles are unpacked, has a mode for each digit.
    """

    loop: int
    unit: int
    count: Index
    stride: Index


@dataclass(frozen=True)
class AccessPattern:
    """An address, as a function of a position on each loop."""

    address: Index
    positions: Point
    extents: Shape
    element_bytes: int

    @property
    def loops(self) -> list[int]:
        return [n for n, position in enumerate(self.positions) if position.atom in self.address.variables]

    def alignment(self, loop: int) -> int:
        """What divides the address at which each stretch of a contiguous loop starts; 0 if anything does."""
        return (self.address - self.positions[loop]).content

    def step(self, loop: int) -> int:
        """About how far one step of a loop goes, in either direction. Divisions of it are left out."""
        factor = _factor(self.address, self.positions[loop].atom)
        return abs(factor.offset) if factor.constant is not None else max(estimate(factor), estimate(-factor))

    def has_static_step(self, loop: int) -> bool:
        return _factor(self.address, self.positions[loop].atom).constant is not None

    def modes(self) -> list[Mode] | None:
        """From the shortest stride, unless the address is not a sum of them."""
        digits = {
            Variable("digit", (0, count.bounds[1] - 1)): Mode(loop, unit, count, ZERO)
            for loop in range(len(self.extents))
            for unit, count in self._digits(loop)
            if count != 1
        }
        spelt = {
            position.atom: total(
                digit.index * mode.unit for digit, mode in digits.items() if mode.loop == loop
            )
            for loop, position in enumerate(self.positions)
        }
        address = self.address.substitute(spelt.get)
        modes = [replace(mode, stride=_factor(address, digit)) for digit, mode in digits.items()]
        rest = address - total(digit.index * mode.stride for digit, mode in zip(digits, modes, strict=True))
        if any(digits.keys() & each.variables for each in (rest, *(mode.stride for mode in modes))):
            return None
        return sorted(modes, key=lambda mode: estimate(mode.stride))

    def _digits(self, loop: int) -> Iterator[tuple[int, Index]]:
        cuts = sorted({1, *(_cut(atom, self.positions[loop]) for atom in self.address.atoms())})
        for unit, larger in itertools.pairwise(cuts):
            yield unit, Index.of(larger // unit)
        yield cuts[-1], ceildiv(self.extents[loop], cuts[-1])


def _cut(atom: Atom, position: Index) -> int:
    """The number of positions after which a division of this one ticks over; 1 for any other atom."""
    if not isinstance(atom, Division) or atom.divisor.constant is None:
        return 1
    if atom.dividend == position:
        return atom.divisor.offset
    inner = _cut(atom.dividend.atom, position) if isinstance(atom.dividend.atom, Quotient) else 1
    return inner * atom.divisor.offset if inner > 1 else 1


def _factor(index: Index, variable: Atom | None) -> Index:
    terms = ((atoms, factor) for atoms, factor in index.terms.items() if atoms.count(variable) == 1)
    return Index({tuple(atom for atom in atoms if atom is not variable): factor for atoms, factor in terms})


def positions_in(extents: Shape, origin: object = None) -> Point:
    return tuple(Variable("position", (0, max(each.bounds[1] - 1, 0)), origin).index for each in extents)


def access_patterns_of(op: Generic, read: IndexReader) -> list[AccessPattern]:
    """Of each operand and each gather, starting with those that span the most loops."""
    extents = op.extents(read)
    positions = positions_in(extents)
    found = [
        (linearize([positions[loop] for loop in operand.loops], read.shape(operand.value)), element.type)
        for operand, element in zip(op.inputs, op.body.arguments, strict=False)
        if operand.loops and users(element)
    ]

    def position_of(variable: Variable) -> Index | None:
        loop = loop_of(variable)
        return None if loop is None else positions[loop]

    for gather in ops_in(op.op, "tensor.extract"):
        found.append((address_of(gather, read).substitute(position_of), gather.result.type))
    patterns = (AccessPattern(address, positions, extents, bytes_of(type_)) for address, type_ in found)
    return sorted(patterns, key=lambda pattern: -len(pattern.loops))


def innermost_loops(op: Generic, read: IndexReader) -> Loops:
    """Of a reduction: the contiguous loop, after the row's if that comes between two of the reduced ones.

    That is how the groups of a norm lie with channels last: a few channels of each, pixel after pixel.
    """
    loop = contiguous_loop(op, op.yielded[0], read)
    if loop is None or loop not in op.reduced or len(op.reduced) < 2:
        return () if loop is None else (loop,)
    pattern = next((each for each in access_patterns_of(op, read) if loop in each.loops), None)
    if pattern is None or pattern.extents[loop].bounds[1] * pattern.element_bytes >= BANK_ROW_BYTES:
        return (loop,)
    following = (row for row in op.outputs[0].loops if pattern.extents[loop] == pattern.step(row))
    return (*itertools.islice(following, 1), loop)


def row_major(extents: Shape) -> list[Mode]:
    """The modes of a result."""
    modes = (Mode(loop, 1, extents[loop], stride) for loop, stride in enumerate(strides_of(extents)))
    return [mode for mode in modes if mode.count != 1][::-1]


def adjacent(modes: Sequence[Mode]) -> list[Mode]:
    """The first modes, as far as they leave no gap in memory."""
    lengths = itertools.accumulate((mode.count for mode in modes), Index.__mul__, initial=ONE)
    pairs = itertools.takewhile(lambda pair: pair[0].stride == pair[1], zip(modes, lengths, strict=False))
    return [mode for mode, _ in pairs]


def common_run(modes: Sequence[Mode], extents: Shape) -> int:
    """About how many elements at a time are adjacent both along the modes and in a result of that shape."""
    strides = strides_of(extents)
    shared = itertools.takewhile(lambda mode: mode.stride == strides[mode.loop] * mode.unit, adjacent(modes))
    return math.prod(estimate(mode.count) for mode in shared)
