"""Reductions: over axes, by windows, and the gradient of a pool."""

from dataclasses import dataclass, replace
from math import prod

from fuzz.builder import Builder
from fuzz.stablehlo import elementwise
from fuzz.stablehlo.ops import (
    COMPLEX,
    binary_region,
    combined,
    combiner,
    constant,
    emit,
    hex_of,
    paddings,
    partner,
    require_static,
    static,
)
from fuzz.values import Dim, Value, count, require


@dataclass(frozen=True)
class Window:
    """Along one axis."""

    length: int  # Of the operand.
    size: int = 1
    stride: int = 1
    padding: tuple[int, int] = (0, 0)
    spacing: int = 1  # Of the operand's elements.
    dilation: int = 1  # Of the window's.

    @property
    def count(self) -> int:
        room = (self.length - 1) * self.spacing + sum(self.padding) - (self.size - 1) * self.dilation
        return room // self.stride + 1


def draw_window(b: Builder, length: int, *, may_crop: bool = False, may_dilate: bool = True) -> Window:
    size, stride = b.choice([1, 2, 2, 3, 3, 4]), b.choice([1, 1, 2, 2, 3])
    low, high = (b.choice([0, 0, 0, size // 2, size - 1, -1 if may_crop else 0]) for _ in range(2))
    spacing, dilation = (b.choice([1, 1, 1, 2, 3]) if may_dilate else 1 for _ in range(2))
    window = Window(length, size, stride, (low, high), spacing, dilation)
    return window if length and window.count > 0 else Window(length)


def reduce(b: Builder, x: Value) -> None:
    require(x.rank)
    axes = b.sample(range(x.rank), b.randint(1, x.rank))
    name, start = combiner(b, x)
    kept = (dim for axis, dim in enumerate(x.shape) if axis not in axes)
    like = combined(x, name, prod(x.sizes[axis] for axis in axes), kept)
    emit(b, "reduce", [x, start], like, binary_region(b, x.element, name), dimensions=axes)


def reduce_window(b: Builder, x: Value) -> None:
    windows = _windows(b, x, may_dilate=True)
    if b.chance(0.15):  # As JAX spells a cumulative sum.
        windows = [Window(size) for size in x.sizes]
        length = x.sizes[axis := b.randrange(x.rank)]
        require(length <= 130 and not x.shape[axis].name)
        windows[axis] = Window(length, length, padding=b.choice([(length - 1, 0), (0, length - 1)]))
    name, start = combiner(b, x)
    shape = (Dim(each.count, dim.name) for each, dim in zip(windows, x.shape, strict=True))
    emit(
        b,
        "reduce_window",
        [x, start],
        combined(x, name, prod(each.size for each in windows), shape),
        binary_region(b, x.element, name),
        **_fields(windows),
        base_dilations=[each.spacing for each in windows],
        window_dilations=[each.dilation for each in windows],
    )


def pool_gradient(b: Builder, x: Value) -> None:
    require_static(x)
    require(x.is_exact and x.element not in ("i1", COMPLEX))
    windows = _windows(b, x, may_dilate=False)
    source = partner(b, static(each.count for each in windows), x.element)
    regions = [binary_region(b, x.element, name) for name in (b.choice(["GE", "GE", "GT", "LE"]), "add")]
    like = combined(source, "add", prod(each.size for each in windows), x.shape)
    start = constant(b, 0.0 if x.is_float else 0, x.element)
    emit(b, "select_and_scatter", [x, source, start], like, *regions, **_fields(windows))


def masked_softmax(b: Builder, x: Value) -> None:
    known = len(b.tensors)
    scores = elementwise.masked(b, x)
    if b.chance(0.5):
        scores = emit(b, "multiply", [scores, constant(b, 0.3, x.element, x.shape)], scores)

    def of_each_row(terms: Value, name: str, start: object) -> Value:
        operands, region = [terms, constant(b, start, x.element)], binary_region(b, x.element, name)
        row = emit(b, "reduce", operands, replace(terms, shape=x.shape[:-1]), region, dimensions=[x.rank - 1])
        return emit(b, "broadcast_in_dim", [row], terms, broadcast_dimensions=[*range(x.rank - 1)])

    shifted = emit(b, "subtract", [scores, of_each_row(scores, "maximum", hex_of(x.element, -1))], scores)
    powers = emit(b, "exponential", [shifted], replace(scores, bound=1))
    emit(b, "divide", [powers, of_each_row(powers, "add", 0.0)], powers)
    b.tensors[known:-1] = [each for each in b.tensors[known:-1] if each.name not in b.definitions]


def _windows(b: Builder, x: Value, *, may_dilate: bool) -> list[Window]:
    require(x.rank and count(x.shape))
    axes = b.sample(range(x.rank), min(x.rank, b.choice([1, 2, 2, 3])))
    return [
        draw_window(b, size, may_dilate=may_dilate) if axis in axes else Window(size)
        for axis, size in enumerate(x.sizes)
    ]


def _fields(windows: list[Window]) -> dict[str, object]:
    return {
        "window_dimensions": [each.size for each in windows],
        "window_strides": [each.stride for each in windows],
        "padding": paddings([each.padding for each in windows]),
    }
