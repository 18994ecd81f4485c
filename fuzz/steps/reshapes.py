"""The same elements in another shape."""

from dataclasses import replace

from fuzz.builder import Builder
from fuzz.values import Dim, Value, count, listed, require


def _factor(b: Builder, size: int) -> int:
    return b.choice([each for each in range(1, min(size, 128) + 1) if size % each == 0] or [2])


def collapse(b: Builder, x: Value) -> None:
    require(x.rank > 1)
    first = b.randrange(x.rank - 1)
    merged = range(first, b.randint(first + 2, x.rank))
    dims = [x.shape[axis] for axis in merged]
    size = Dim(count(dims), "?" if any(dim.name for dim in dims) else None)
    groups = [
        *([axis] for axis in range(first)),
        list(merged),
        *([axis] for axis in range(merged.stop, x.rank)),
    ]
    shape = [*x.shape[:first], size, *x.shape[merged.stop :]]
    b.reshaped(x, shape, lambda type_: f"tensor.collapse_shape {x} {groups} : {x.type} into {type_}")


def expand(b: Builder, x: Value) -> None:
    shape: list[Dim] = []
    groups, chosen = [], b.randrange(max(x.rank, 1))
    for axis, dim in enumerate(x.shape):
        parts = [dim]
        if axis == chosen or b.chance(0.2):
            factor = _factor(b, dim.size)
            parts = b.sample(
                [Dim(factor), b.derived(f"s0 floordiv {factor}", dim, size=dim.size // factor)], 2
            )
        groups.append(list(range(len(shape), len(shape) + len(parts))))
        shape += parts
    shape = shape or [Dim(1)]
    op = f"tensor.expand_shape {x} {groups} output_shape [{listed(shape)}]"
    b.reshaped(x, shape, lambda type_: f"{op} : {x.type} into {type_}")


def reshape(b: Builder, x: Value) -> None:
    require(x.rank and (left := count(x.shape)))
    shape = []
    for _ in range(b.randint(0, 3)):
        shape.append(Dim(_factor(b, left)))
        left //= shape[-1].size
    elements = b.index(x.shape[0])
    for dim in x.shape[1:]:
        elements = b.scalar(f"arith.muli {elements}, {b.index(dim)} : index")
    rest = Dim(left)
    if any(dim.name for dim in x.shape):
        rest = Dim(left, b.scalar(f"arith.divui {elements}, {b.constant(count(shape), 'index')} : index"))
    shape.insert(b.randint(0, len(shape)), rest)
    list_type = f"tensor<{len(shape)}xindex>"
    sizes = b.scalar(f"tensor.from_elements {listed(map(b.index, shape))} : {list_type}")
    b.reshaped(x, shape, lambda type_: f"tensor.reshape {x}({sizes}) : ({x.type}, {list_type}) -> {type_}")


def cast(b: Builder, x: Value) -> None:
    shape = [Dim(dim.size, b.choice(["?", None])) for dim in x.shape]
    require(b.cast(x, shape) is not x)


def pack(b: Builder, x: Value) -> None:
    require(x.rank and count(x.shape))
    tiled = b.sample(range(x.rank), b.randint(1, min(x.rank, 2)))
    tiles = {axis: b.choice([1, 2, 3, 4, 8, 16]) for axis in tiled}
    outer = [
        b.derived(f"s0 ceildiv {tiles[axis]}", dim, size=-(-dim.size // tiles[axis]))
        if axis in tiles
        else dim
        for axis, dim in enumerate(x.shape)
    ]
    order = b.shuffled(range(x.rank), 0.3)
    out = b.empty([*(outer[axis] for axis in order), *map(Dim, tiles.values())], x.element)
    filler = f"padding_value({b.constant(b.choice([0, 1]), x.element)} : {x.element})"
    op = f"linalg.pack {x} {filler} {_layout(order, tiles)} into {out} : {x.type} -> {out.type}"
    b.define(op, replace(x, shape=out.shape, bound=max(x.bound, 1)))


def unpack(b: Builder, x: Value) -> None:
    require(x.rank > 1 and count(x.shape))
    rank = x.rank - b.randint(1, min(x.rank // 2, 2))
    require(not any(dim.name for dim in x.shape[rank:]))
    tiles = dict(zip(b.sample(range(rank), x.rank - rank), x.sizes[rank:], strict=True))
    order, shape = b.shuffled(range(rank), 0.3), []
    for axis in range(rank):
        dim, tile = x.shape[order.index(axis)], tiles.get(axis, 1)
        unused = b.choice([0, b.randrange(tile)])
        shape.append(b.derived(f"s0 * {tile} - {unused}", dim, size=dim.size * tile - unused))
    out = b.empty(shape, x.element)
    b.reshaped(
        x, shape, lambda type_: f"linalg.unpack {x} {_layout(order, tiles)} into {out} : {x.type} -> {type_}"
    )


def _layout(order: list[int], tiles: dict[int, int]) -> str:
    return f"outer_dims_perm = {order} inner_dims_pos = {list(tiles)} inner_tiles = {list(tiles.values())}"
