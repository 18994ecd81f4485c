"""Winograd convolution, F(2 x 2, 3 x 3): 16 products for a block of 4 results, not 36.

    conv(d, g)      ->      output transform(batched matmul(input transform(d), filter transform(g)))

Along one axis, with inputs d and weights g, the four factors of each side are

    d0 - d2,  d1 + d2,  d2 - d1,  d1 - d3      and      g0,  (g0 + g1 + g2) / 2,  (g0 - g1 + g2) / 2,  g2

and their products m give the two results m0 + m1 + m2 and m1 - m2 - m3. Needs a 3 x 3 filter of floats, with
no stride and no dilation. It rounds differently, so it runs only under its option.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.formulas import applied, cast, guarded, truth, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import factors, is_contraction
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Loop,
    Reduce,
    Scalar,
    number,
    rewrite,
    zero,
)
from gpucodegen.compiler.ir.types import is_float, is_float8
from gpucodegen.compiler.symbolic.conditions import choose, equal, less
from gpucodegen.compiler.symbolic.division import ceildiv, divide, floordiv
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point

_TAPS, _FACTORS, _BLOCK = 3, 4, 2
_LEAST_CHANNELS = 8  # With fewer, the transforms are more work than they save.

Line = Callable[[Index], Scalar]


@dataclass(frozen=True)
class _Convolution:
    image: Scalar
    filter: Scalar
    pixels: tuple[Loop, ...]
    taps: tuple[Loop, ...]  # For each of the pixels' loops.
    channels: tuple[Loop, ...]


def with_winograd(nodes: Sequence[Computed]) -> list[Computed]:
    """The nodes, operands first, with the transformed tensors and their products among them."""
    ordered: list[Computed] = []
    for node in nodes:
        if is_contraction(node) and (convolution := _convolution(node)):
            ordered += _transformed(node, convolution)
        ordered.append(node)
    return ordered


def _convolution(node: Computed) -> _Convolution | None:
    """Of floats, with no stride and no dilation."""
    (reduce,) = node.reductions
    first, second = map(unwidened, factors(reduce))
    if first.type != second.type or not is_float(first.type) or is_float8(first.type):
        return None
    for image, filter_ in ((first, second), (second, first)):
        slides = {
            pixel: tap
            for pixel in node.loops
            for tap in reduce.loops
            if tap.extent == _TAPS
            and pixel in image.free_loops - filter_.free_loops
            and rewrite(image, {pixel: pixel.index + tap.index, tap: ZERO}) is image
        }
        channels = tuple(loop for loop in reduce.loops if loop not in slides.values())
        if (
            len(set(slides.values())) == len(slides) == 2
            and product(c.extent for c in channels).bounds[1] >= _LEAST_CHANNELS
        ):
            return _Convolution(image, filter_, tuple(slides), tuple(slides.values()), channels)
    return None


def _transformed(node: Computed, convolution: _Convolution) -> list[Computed]:
    (reduce,), pixels, taps, channels = (
        node.reductions,
        convolution.pixels,
        convolution.taps,
        convolution.channels,
    )
    image, filter_, total = convolution.image, convolution.filter, reduce.type
    places = [Loop(Index.of(_FACTORS)) for _ in pixels]
    blocks = [Loop(ceildiv(pixel.extent, _BLOCK)) for pixel in pixels]
    others = [loop for loop in node.loops if loop not in pixels]
    groups = [loop for loop in others if loop in image.free_loops & filter_.free_loops]
    filters = [loop for loop in others if loop in filter_.free_loops - image.free_loops]
    batch = [loop for loop in others if loop not in filter_.free_loops]

    def input_at(*offsets: Index) -> Scalar:
        point = [block.position * _BLOCK + offset for block, offset in zip(blocks, offsets, strict=True)]
        inside = product(less(at, pixel.extent + _TAPS - 1) for at, pixel in zip(point, pixels, strict=True))
        element = rewrite(image, dict(zip(pixels, point, strict=True)) | dict.fromkeys(taps, ZERO))
        return cast(guarded(inside, element, zero(image.type)), total)

    def weight_at(*point: Index) -> Scalar:
        return cast(rewrite(filter_, dict(zip(taps, point, strict=True))), total)

    def stored(loops: Sequence[Loop], body: Scalar, label: str) -> Computed:
        tensor = Computed((*places, *groups, *loops), body, node.source, label)
        tensor.must_be_stored, tensor.roundings = True, node.roundings
        return tensor

    def element(tensor: Computed) -> Scalar:
        return cast(tensor.load([loop.position for loop in tensor.loops]), total)

    node.roundings = {"winograd_type": str(image.type)}
    place = tuple(loop.position for loop in places)
    inputs = stored(
        (*batch, *blocks, *channels), cast(_both_ways(_input_factor, place, input_at), image.type), ""
    )
    weights = stored(
        (*filters, *channels), cast(_both_ways(_filter_factor, place, weight_at), image.type), ""
    )
    running = Accumulator(object(), total)
    update = applied("arith.addf", running, applied("arith.mulf", element(inputs), element(weights)))
    summed = Reduce(channels, (running,), (zero(total),), (update,), reduce.source)
    products = stored((*batch, *blocks, *filters), summed, "winograd")

    block, within = zip(*(divide(pixel.position, Index.of(_BLOCK)) for pixel in pixels), strict=True)
    located = dict(zip(blocks, block, strict=True))
    result = _both_ways(
        _result, within, lambda *at: rewrite(element(products), located | dict(zip(places, at, strict=True)))
    )
    (start,) = reduce.starts
    node.replace(reduce, result if start is zero(total) else applied("arith.addf", start, result))
    return [inputs, weights, products]


def _both_ways(
    transform: Callable[[Index, Line], Scalar], point: Point, element: Callable[..., Scalar]
) -> Scalar:
    return transform(point[0], lambda row: transform(point[1], lambda column: element(row, column)))


def _input_factor(place: Index, d: Line) -> Scalar:
    last = floordiv(place, 3)
    first, second = place - 2 * last, choose(less(place, 2), Index.of(2), 1 + 2 * last)
    return applied("arith.addf", d(first), _signed(equal(place, 1), d(second)))


def _filter_factor(place: Index, g: Line) -> Scalar:
    first, middle, last = (g(Index.of(tap)) for tap in range(_TAPS))
    whole = applied("arith.addf", applied("arith.addf", first, last), _signed(less(place, 2), middle))
    half = applied("arith.mulf", whole, number(0.5, whole.type))
    return _either(less(place, 1), first, _either(less(place, 3), half, last))


def _result(place: Index, m: Line) -> Scalar:
    return applied(
        "arith.addf", m(place), _signed(less(place, 1), applied("arith.addf", m(place + 1), m(place + 2)))
    )


def _signed(is_positive: Index, value: Scalar) -> Scalar:
    return _either(is_positive, value, applied("arith.negf", value))


def _either(condition: Index, then: Scalar, otherwise: Scalar) -> Scalar:
    return applied("arith.select", truth(condition), then, otherwise)
