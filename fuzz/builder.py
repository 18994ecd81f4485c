"""A program under construction, and the random choices that all steps share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count as counter
from random import Random
from typing import TypeVar

from fuzz.values import FLOATS, Dim, Shape, Value, count, listed, require, tensor_type

Item = TypeVar("Item")

MOST_ELEMENTS = 12_000  # In a typical tensor. The emulator's time goes with it.
MOST_RANK = 8
_HARD_LIMIT = 150_000
_SIZES = {
    (0,): 0.2,
    (1,): 7,
    (2, 3, 4, 5, 6, 7): 30,
    (8, 16, 24, 32, 48, 64, 96, 128, 256, 512): 38,
    (9, 10, 12, 15, 17, 20, 31, 33, 40, 63, 65, 72, 100, 127, 129, 130, 257, 1000): 25,
}
_ELEMENTS = {"f32": 8, "f16": 5, "bf16": 3, "f64": 1, "i32": 3, "i8": 2.5, "i16": 1, "i64": 1, "i1": 0.7}


@dataclass(frozen=True)
class Odds:
    elements: Mapping[str, float]
    dynamic_shares: Sequence[float]  # Of its sizes. Each program takes one of these.


LINALG_ODDS = Odds(_ELEMENTS, (0, 0, 0, 0.4, 0.9))


class Builder(Random):
    """`longest` limits the sizes that are drawn."""

    def __init__(self, seed: int, longest: int | None = None, odds: Odds = LINALG_ODDS) -> None:
        super().__init__(seed)
        self.tensors: list[Value] = []
        self.definitions: dict[str, str] = {}
        self.dynamic_share = self.choice(odds.dynamic_shares)
        self._elements = odds.elements
        self._longest = longest or _HARD_LIMIT
        self._numbers = counter()

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def shuffled(self, items: Sequence[Item], probability: float = 1) -> list[Item]:
        return self.sample(items, len(items)) if self.chance(probability) else list(items)

    def element(self) -> str:
        return self.choices(list(self._elements), list(self._elements.values()))[0]

    def dim(self, most: int) -> Dim:
        sizes = self.choices(list(_SIZES), list(_SIZES.values()))[0]
        if self.tensors and self.chance(0.15):  # Equal sizes let tensors meet, and hide a mixed-up axis.
            sizes = self.choice(self.tensors).sizes
        fitting = [size for size in sizes if size <= most] or [max(1, min(most, 4))]
        return self.sized(fitting[int(self.random() * len(fitting))])

    def sized(self, size: int) -> Dim:
        return Dim(min(size, self._longest))

    def dim_beside(self, others: Sequence[Dim]) -> Dim:
        return self.dim(MOST_ELEMENTS // max(count(others), 1))

    def name(self, prefix: str = "s") -> str:
        return f"%{prefix}{next(self._numbers)}"

    def scalar(self, op: str) -> str:
        name = self.name()
        self.definitions[name] = f"{name} = {op}"
        return name

    def constant(self, number: float, element: str) -> str:
        return self.scalar(f"arith.constant {literal(number, element)} : {element}")

    def index(self, dim: Dim) -> str:
        return dim.name or self.constant(dim.size, "index")

    def derived(self, formula: str, *dims: Dim, size: int) -> Dim:
        """`formula` is an affine expression in s0, s1 and so on, whose value is `size`."""
        if not any(dim.name for dim in dims):
            return Dim(size)
        symbols, operands = listed(f"s{n}" for n in range(len(dims))), listed(map(self.index, dims))
        return Dim(size, self.scalar(f"affine.apply affine_map<()[{symbols}] -> ({formula})>()[{operands}]"))

    def argument(self, shape: Sequence[Dim], element: str) -> Value:
        """Whether a size is dynamic mostly follows the tensor that it was taken from."""
        odds = (0.9 if dim.name else self.dynamic_share / 4 for dim in shape)
        dims = (Dim(dim.size, "?" if self.chance(p) else None) for dim, p in zip(shape, odds, strict=True))
        return self.exact_argument(tuple(dims), element)

    def exact_argument(self, shape: Sequence[Dim], element: str) -> Value:
        return self._added(Value(self.name("v"), element, tuple(shape)))

    def operand(self, shape: Sequence[Dim], element: str) -> Value:
        """A tensor that the program has already, or else a new argument."""
        sizes = tuple(dim.size for dim in shape)
        known = [each for each in self.tensors if (each.sizes, each.element) == (sizes, element)]
        return self.choice(known) if known and self.chance(0.6) else self.argument(shape, element)

    def define(self, op: str, *likes: Value) -> list[Value]:
        """The results of `op`, which are as `likes` describe them."""
        results = [replace(like, name=self.name("v")) for like in likes]
        text = f"{', '.join(each.name for each in results)} = {op}"
        self.definitions |= {each.name: text for each in results}
        return [self._added(each) for each in results]

    def reshaped(self, source: Value, shape: Sequence[Dim], op: Callable[[str], str]) -> Value:
        """A tensor of the source's elements. `op` is given its type."""
        like = replace(source, shape=tuple(shape))
        return self.define(op(like.type), like)[0]

    def cast(self, tensor: Value, shape: Sequence[Dim]) -> Value:
        """For ops that need the same sizes to be static on both sides."""
        if tensor.type == tensor_type(shape, tensor.element):
            return tensor
        return self.reshaped(tensor, shape, lambda to: f"tensor.cast {tensor} : {tensor.type} to {to}")

    def empty(self, shape: Sequence[Dim], element: str) -> Value:
        """Not among the tensors, since nothing may read it. Equal ones are shared, as after CSE."""
        op = f"tensor.empty({listed(dim for dim in shape if dim.name)}) : {tensor_type(shape, element)}"
        known = (name for name, text in self.definitions.items() if text == f"{name} = {op}")
        return Value(next(known, None) or self.scalar(op), element, tuple(shape))

    def destination(self, shape: Sequence[Dim], element: str) -> Value:
        """For an op that writes all of it. It may well be a tensor that others still read."""
        return self.operand(shape, element) if self.chance(0.12) else self.empty(shape, element)

    def filled(self, shape: Sequence[Dim], element: str, number: float) -> Value:
        empty = self.empty(shape, element)
        op = f"linalg.fill ins({self.constant(number, element)} : {element}) outs({empty} : {empty.type})"
        name = self.scalar(f"{op} -> {empty.type}")
        return replace(empty, name=name, bound=abs(number))

    def start(self, shape: Sequence[Dim], element: str, neutral: float = 0) -> Value:
        """What a reduction begins with."""
        if self.chance(0.25):
            return self.operand(shape, element)
        return self.filled(shape, element, neutral if self.chance(0.85) else 1)

    def _added(self, tensor: Value) -> Value:
        require(count(tensor.shape) <= _HARD_LIMIT and tensor.rank <= MOST_RANK)
        require(tensor.bound <= FLOATS.get(tensor.element, tensor.bound))
        shape: Shape = tuple(
            Dim(dim.size, self.scalar(f"tensor.dim {tensor}, {self.constant(axis, 'index')} : {tensor.type}"))
            if dim.name
            else dim
            for axis, dim in enumerate(tensor.shape)
        )
        self.tensors.append(replace(tensor, shape=shape))
        return self.tensors[-1]


def literal(number: float, element: str) -> str:
    return f"{number:.6e}" if element in FLOATS else str(int(number) % 2 if element == "i1" else int(number))
