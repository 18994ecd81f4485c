"""Dots and convolutions, with every attribute and with results of other types than their operands."""

from dataclasses import replace

from fuzz.builder import Builder
from fuzz.stablehlo.ops import (
    SIGNED,
    UNSIGNED,
    array,
    emit,
    is_integer,
    numbers,
    paddings,
    partner,
    require_static,
    static,
    width,
)
from fuzz.stablehlo.windows import draw_window
from fuzz.values import FLOATS, Shape, Value, count, listed, require

_MOST_PRODUCTS = 1_000_000


def dot(b: Builder, x: Value) -> None:
    axes = b.shuffled(range(x.rank), 0.5)
    contracted = [axes.pop() for _ in range(min(x.rank, b.choice([0, 1, 1, 1, 1, 2])))]
    batch = axes[: b.choice([0, 0, 1, 2])]
    shared = [x.shape[axis] for axis in batch + contracted]
    own = [b.dim_beside(x.shape[1:]) for _ in range(b.choice([0, 1, 1, 1, 2]))]
    order = b.shuffled(range(len(shared) + len(own)))
    y = partner(b, [(shared + own)[each] for each in order], x.element)
    places = [order.index(each) for each in range(len(shared))]
    field = numbers(
        "dot",
        lhs_batching_dimensions=batch,
        rhs_batching_dimensions=places[: len(batch)],
        lhs_contracting_dimensions=contracted,
        rhs_contracting_dimensions=places[len(batch) :],
    )
    free = [dim for axis, dim in enumerate(x.shape) if axis not in batch + contracted]
    free += [dim for axis, dim in enumerate(y.shape) if axis not in places]
    like = _sum_of_products(b, x, y, (*shared[: len(batch)], *free), count(shared[len(batch) :]))
    emit(b, "dot_general", [x, y], like, dot_dimension_numbers=field)


def convolution(b: Builder, x: Value) -> None:
    require_static(x)
    require(1 <= x.rank <= 5 and count(x.shape) and x.element != "i1")
    if x.rank < 3:
        x = emit(b, "reshape", [x], replace(x, shape=static(b.shuffled([1, 1, *x.sizes][-3:]))))
    spatial = [str(axis) for axis in range(x.rank - 2)]
    layouts = [b.shuffled([first, *spatial, last], 0.5) for first, last in ("bf", "io", "bf")]
    sizes = dict(zip(layouts[0], x.sizes, strict=True))
    windows = [draw_window(b, sizes[axis], may_crop=True) for axis in spatial]
    feature_groups = b.choice([n for n in (1, 1, 2, 3, sizes["f"]) if sizes["f"] % n == 0])
    batch_groups = 2 if feature_groups == 1 and sizes["b"] % 2 == 0 and b.chance(0.2) else 1
    features = feature_groups * batch_groups * b.choice([1, 1, 2, 3, 8])
    taps = {axis: each.size for axis, each in zip(spatial, windows, strict=True)}
    taps |= {"i": sizes["f"] // feature_groups, "o": features}
    counts = {axis: each.count for axis, each in zip(spatial, windows, strict=True)}
    counts |= {"b": sizes["b"] // batch_groups, "f": features}
    y, shape = (
        partner(b, static(map(taps.__getitem__, layouts[1])), x.element),
        map(counts.__getitem__, layouts[2]),
    )
    emit(
        b,
        "convolution",
        [x, y],
        _sum_of_products(b, x, y, static(shape), count(y.shape) // features),
        dimension_numbers="#stablehlo.conv<[{}]x[{}]->[{}]>".format(*map(listed, layouts)),
        window_strides=[each.stride for each in windows],
        padding=paddings([each.padding for each in windows]),
        lhs_dilation=[each.spacing for each in windows],
        rhs_dilation=[each.dilation for each in windows],
        window_reversal=array([b.chance(0.2) for _ in windows], "i1"),
        feature_group_count=f"{feature_groups} : i64",
        batch_group_count=f"{batch_groups} : i64",
    )


def _sum_of_products(b: Builder, x: Value, y: Value, shape: Shape, terms: int) -> Value:
    require(count(shape) * terms <= _MOST_PRODUCTS)
    element = x.element
    if x.is_float and b.chance(0.4):
        element = b.choice(list(FLOATS))
    elif is_integer(x) and b.chance(0.6):
        element = b.choice([each for each in (*SIGNED, *UNSIGNED) if width(each) >= width(x.element)])
    if is_integer(x) or element == "i1":
        return Value("", element, shape)
    return Value("", element, shape, x.bound * y.bound * 2 * max(terms, 1), is_exact=False)
