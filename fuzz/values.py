"""What the generator knows of each value: enough to keep a program well defined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

# With the greatest magnitude allowed in each, so that no order of a sum overflows.
FLOATS = {"f16": 3e4, "bf16": 1e30, "f32": 1e30, "f64": 1e30}
ARGUMENT_BOUND = 2.0
# What models mask scores with: a round number, and the type's least.
HUGE_MASKS = {
    "f16": ("-1.0e+04", "0xFBFF"),
    "bf16": ("-1.0e+09", "0xFF7F"),
    "f32": ("-1.0e+09", "0xFF7FFFFF"),
    "f64": ("-1.0e+09", "0xFFEFFFFFFFFFFFFF"),
}


class Unfit(Exception):
    """The step that was drawn makes no well-defined or small program of its operand."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


@dataclass(frozen=True)
class Dim:
    """A dynamic size has the name of the SSA value that holds it."""

    size: int
    name: str | None = None

    def __str__(self) -> str:
        return self.name or str(self.size)


Shape = tuple[Dim, ...]


@dataclass(frozen=True)
class Value:
    """A scalar, or a tensor of them.

    `bound` limits a float's magnitude. A value `is_exact` if every right kernel gives the same bits for
    it. Only such values may be compared or cast to integers, where a rounding would change the result.
    """

    name: str
    element: str
    shape: Shape = ()
    bound: float = ARGUMENT_BOUND
    is_exact: bool = True

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(dim.size for dim in self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.element)


def tensor_type(shape: Sequence[Dim], element: str) -> str:
    return f"tensor<{''.join('?x' if dim.name else f'{dim.size}x' for dim in shape)}{element}>"


def count(shape: Iterable[Dim]) -> int:
    return prod(dim.size for dim in shape)


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def typed(tensors: Sequence[Value]) -> str:
    return f"{listed(tensors)} : {listed(each.type for each in tensors)}"


def affine_map(rank: int, results: Iterable[int | str]) -> str:
    """Each result is a loop's number, or an expression."""
    expressions = listed(f"d{each}" if isinstance(each, int) else each for each in results)
    return f"affine_map<({listed(f'd{n}' for n in range(rank))}) -> ({expressions})>"
