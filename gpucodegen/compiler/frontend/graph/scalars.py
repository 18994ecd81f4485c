"""Expressions for one element of a tensor, and the tensors that they read.

Every tensor is a formula over its indices (see nodes.py), so fusing a producer, or folding a
transpose, slice or pad, is one and the same substitution.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mlir import ir

from gpucodegen.compiler.ir.index.ops import integer_value
from gpucodegen.compiler.ir.types import is_float
from gpucodegen.compiler.symbolic.conditions import within
from gpucodegen.compiler.symbolic.index import ANY_INT64, ZERO, Index, Variable, product
from gpucodegen.compiler.symbolic.interned import Interned
from gpucodegen.compiler.symbolic.memo import lazy
from gpucodegen.compiler.symbolic.shapes import Point, Shape, linearize


class Node:
    """A tensor, as a formula that reads it sees it. A plain one is an argument; nodes.py has other kinds."""

    _serials = itertools.count()

    def __init__(self, shape: Shape, type_: ir.Type) -> None:
        self.shape = shape
        self.type = type_
        self.size = product(shape)
        self.serial: float = next(self._serials)  # Operands come before their users.

    def load(self, point: Sequence[Index]) -> Scalar:
        """The element at a point that is known to lie inside."""
        return zero(self.type) if self.size == 0 else self._load(tuple(point))

    def holds(self, point: Sequence[Index]) -> Index:
        return product(within(index, size) for index, size in zip(point, self.shape, strict=True))

    def _load(self, point: Point) -> Scalar:
        return Load(self, point)


class Loop(Variable):
    def __init__(self, extent: Index) -> None:
        super().__init__("i", (0, max(extent.bounds[1] - 1, 0)), below=extent)
        self.extent = extent
        # Unit loops stay out of formulas, so that equal elements have equal indices.
        self.position = ZERO if extent.constant == 1 else self.index


class Data(Variable, metaclass=Interned):
    """An index that depends on the contents of a tensor."""

    def __init__(self, scalar: Scalar) -> None:
        super().__init__("data", ANY_INT64, scalar)


@dataclass(frozen=True)
class Assertion:
    """What to say when a check fails, and the source op to blame."""

    message: str
    source: str | None


class Scalar(metaclass=Interned):
    __match_args__: tuple[str, ...] = ()

    indices: tuple[Index, ...]
    variables: tuple[Variable, ...]  # Those in its own indices.
    children: tuple[Scalar, ...]

    if TYPE_CHECKING:

        @property
        def type(self) -> ir.Type: ...

    def __post_init__(self) -> None:
        indices, children = [], []
        variables: list[Variable] = []
        for name in self.__match_args__:
            field = getattr(self, name)
            for part in field if type(field) is tuple else (field,):
                if type(part) is Index:
                    indices.append(part)
                    variables += part.variables
                elif isinstance(part, Scalar):
                    children.append(part)
        data = [variable.origin for variable in variables if type(variable) is Data]
        object.__setattr__(self, "indices", tuple(indices))
        object.__setattr__(self, "variables", tuple(variables))
        object.__setattr__(self, "children", (*data, *children))

    def simplified(self) -> Scalar:
        return self

    @lazy
    def free_loops(self) -> frozenset[Loop]:
        own = frozenset(variable for variable in self.variables if isinstance(variable, Loop))
        bound = self.loops if isinstance(self, Reduce) else ()
        return own.union(*(child.free_loops for child in self.children)).difference(bound)

    def walk(self, enter: Callable[[Scalar], bool] | None = None) -> list[Scalar]:
        """Each distinct part, operands first. Looks inside only those that `enter` accepts."""
        if not self.children:
            return [self]
        return list(self._visit({}, enter)) if enter else [*self._descendants, self]

    @lazy
    def _descendants(self) -> list[Scalar]:
        return list(self._visit({}, None))[:-1]

    def _visit(self, found: dict[Scalar, None], enter: Callable[[Scalar], bool] | None) -> dict[Scalar, None]:
        for child in self.children if not enter or enter(self) else ():
            if child not in found:
                child._visit(found, enter)
        found[self] = None
        return found


@dataclass(frozen=True, eq=False, repr=False)
class Symbolic(Scalar):
    """An integer or a condition that the algebra understands."""

    index: Index
    type: ir.Type


@dataclass(frozen=True, eq=False, repr=False)
class Apply(Scalar):
    """An op with one result and no region. `source` names the source op that it came from."""

    name: str
    operands: tuple[Scalar, ...]
    type: ir.Type
    attributes: tuple[tuple[str, ir.Attribute], ...]
    source: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Verbatim(Scalar):
    """A result of any other op, such as a loop, copied with `operands` in place of its `inputs`."""

    result: ir.OpResult  # Not the op: hashing that reads it, and interning may outlive the module.
    inputs: tuple[ir.Value, ...]
    operands: tuple[Scalar, ...]
    type: ir.Type
    assertions: tuple[Assertion, ...]  # For the reads in it that may lie outside.


@dataclass(frozen=True, eq=False, repr=False)
class Load(Scalar):
    """An element that is known to be there."""

    node: Node
    point: Point

    @property
    def type(self) -> ir.Type:
        return self.node.type

    @lazy
    def flat(self) -> Index:
        return linearize(self.point, self.node.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Contents(Scalar):
    """A whole tensor, as a Verbatim op needs to gather from it."""

    node: Node

    @property
    def type(self) -> ir.Type:
        return self.node.type


@dataclass(frozen=True, eq=False, repr=False)
class Reshaped(Scalar):
    """The same in another shape, which takes no copy."""

    contents: Contents
    shape: Shape

    @property
    def type(self) -> ir.Type:
        return self.contents.type


@dataclass(frozen=True, eq=False, repr=False)
class Guarded(Scalar):
    """A choice that evaluates only the side it takes."""

    condition: Scalar
    then: Scalar
    otherwise: Scalar

    @property
    def type(self) -> ir.Type:
        return self.then.type

    def simplified(self) -> Scalar:
        if isinstance(self.condition, Symbolic) and self.condition.index.constant is not None:
            return self.then if self.condition.index == 1 else self.otherwise
        if type(self.then) is Guarded and self.then.condition is self.condition:
            return Guarded(self.condition, self.then.then, self.otherwise)
        return self

    def with_sides(self, then: Scalar, otherwise: Scalar) -> Scalar:
        return Guarded(self.condition, then, otherwise)


@dataclass(frozen=True, eq=False, repr=False)
class Access(Guarded):
    """A guarded read or write. Where it is needed, it is an error unless each place is under its size.

    Until kernels are fused it counts as any other choice, so a check never changes what is fused.
    """

    is_needed: Scalar
    places: Point
    sizes: Shape
    assertion: Assertion

    def with_sides(self, then: Scalar, otherwise: Scalar) -> Scalar:
        return Access(
            self.condition, then, otherwise, self.is_needed, self.places, self.sizes, self.assertion
        )

    def unchecked(self) -> Scalar:
        return Guarded(self.condition, self.then, self.otherwise).simplified()

    def simplified(self) -> Scalar:
        is_idle = isinstance(self.is_needed, Symbolic) and self.is_needed.index == 0
        is_inside = all(each == 1 for each in map(within, self.places, self.sizes))
        return self.unchecked() if is_idle or is_inside else self


@dataclass(frozen=True, eq=False, repr=False)
class Checked(Scalar):
    """`value`, after an assertion."""

    condition: Scalar
    assertion: Assertion
    value: Scalar

    @property
    def type(self) -> ir.Type:
        return self.value.type


@dataclass(frozen=True, eq=False, repr=False)
class Accumulator(Scalar):
    identity: object
    type: ir.Type


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Scalar):
    """The last value of the first accumulator. The others are those that it depends on."""

    loops: tuple[Loop, ...]
    accumulators: tuple[Accumulator, ...]
    starts: tuple[Scalar, ...]
    updates: tuple[Scalar, ...]
    source: str | None

    @property
    def type(self) -> ir.Type:
        return self.accumulators[0].type

    def first_step(self, point: Point) -> Scalar:
        """The result if the element at `point` were the only one."""
        starts: dict[Scalar, Scalar] = dict(zip(self.accumulators, self.starts, strict=True))
        positions = dict(zip(self.loops, point, strict=True))
        return rewrite(self.updates[0], positions, lambda part: starts.get(part, part))


@dataclass(frozen=True, eq=False, repr=False)
class BlockScaled(Reduce):
    """A sum of products times scales, in which the products along the second loop are summed first."""


@dataclass(frozen=True, eq=False, repr=False)
class Grouped(Reduce):
    """A sum of products whose first loop is over groups of rows. A row needs only its own group's terms."""


def trip_count(loops: Iterable[Loop]) -> Index:
    return product(loop.extent for loop in loops)


def literal(value: ir.Attribute, type_: ir.Type) -> Scalar:
    if is_float(type_):
        return Apply("arith.constant", (), type_, (("value", value),), None)
    return Symbolic(integer_value(value), type_)


def number(value: float, type_: ir.Type) -> Scalar:
    if is_float(type_):
        return literal(ir.FloatAttr.get(type_, value), type_)
    return Symbolic(Index.of(int(value)), type_)


def zero(type_: ir.Type) -> Scalar:
    return number(0, type_)


def as_index(scalar: Scalar) -> Index:
    return scalar.index if isinstance(scalar, Symbolic) else Data(scalar).index


def is_known_to_host(index: Index) -> bool:
    return not any(isinstance(variable, Data) for variable in index.variables)


def rewrite(
    root: Scalar,
    positions: Mapping[Loop, Index] | None = None,
    replace: Callable[[Scalar], Scalar] | None = None,
) -> Scalar:
    """Put `positions` in place of loops, then pass each part through `replace`, operands first."""
    return rebuilt(root, positions, lambda _, new: replace(new) if replace else new)


def rebuilt(
    root: Scalar, positions: Mapping[Loop, Index] | None, replace: Callable[[Scalar, Scalar], Scalar]
) -> Scalar:
    """As `rewrite`, but `replace` gets each part as it was and as it has become."""
    done: dict[Scalar, Scalar] = {}
    moved: Mapping[Any, Index] = positions or {}

    def variable(old: Variable) -> Index | None:
        return as_index(done[old.origin]) if type(old) is Data else moved.get(old)

    def part(old: Any) -> Any:
        if type(old) is Index:
            return old.substitute(variable)
        return done[old] if isinstance(old, Scalar) else old

    loops, now = moved.keys(), done.get
    for scalar in root.walk():
        new, children = scalar, scalar.children
        if (children and tuple(map(now, children)) != children) or not loops.isdisjoint(scalar.variables):
            fields = [getattr(scalar, name) for name in scalar.__match_args__]
            new = type(scalar)(
                *[tuple(map(part, old)) if type(old) is tuple else part(old) for old in fields]
            )
        done[scalar] = replace(scalar, new.simplified())
    return done[root]
