"""Reads at positions that come from data or from arithmetic on the loops, and always lie inside."""

from dataclasses import replace

from fuzz.body import Body
from fuzz.builder import Builder
from fuzz.values import Dim, Value, count, listed, require


def _read(body: Body, table: Value, point: list[Value]) -> Value:
    op = f"tensor.extract {table}[{listed(point)}] : {table.type}"
    return body.emit(op, table.element, table.bound, table.is_exact)


def lookup(b: Builder, x: Value) -> None:
    """The tensor is the table, or else it holds the positions."""
    if x.element in ("i8", "i16", "i32", "i64") and b.chance(0.5):
        positions, table = x, b.operand(b.sample([b.dim(100), b.dim_beside(x.shape)], 2), b.element())
    else:
        positions, table = b.operand([b.dim(33) for _ in range(b.randint(0, 2))], b.choice(["i32", "i64"])), x
    require(table.rank and table.sizes[axis := b.randrange(table.rank)])
    loops = (*table.shape[:axis], *positions.shape, *table.shape[axis + 1 :])
    along = range(axis, axis + positions.rank)
    body = Body(b, [(positions, along)], [(b.destination(loops, table.element), range(len(loops)))])
    point = [body.index(loop) for loop in range(len(loops)) if loop not in along]
    length = Value(b.index(table.shape[axis]), "index")
    point.insert(axis, body.binary("remui", body.cast("index_castui", body.inputs[0], "index"), length))
    body.generic(loops, [_read(body, table, point)])


def mapped(b: Builder, x: Value) -> None:
    """An indexing map that is no permutation: a window, a stride, a diagonal, a constant or a division."""
    require(x.rank and count(x.shape))
    loops: list[Dim] = []
    along: list[int | str] = []
    for dim in x.shape:
        kind, step, new = b.randrange(9), b.randint(1, min(dim.size, 3)), len(loops)
        if kind == 0:
            along.append(f"{step - 1}")
        elif kind == 1 and (shorter := [n for n, loop in enumerate(loops) if loop.size == dim.size]):
            along.append(shorter[0])
        elif kind == 2:
            along.append(f"d{new} + d{new + 1}")
            loops += [b.derived(f"s0 - {step - 1}", dim, size=dim.size - step + 1), Dim(step)]
        elif kind == 3:
            along.append(f"d{new} * {step}")
            loops.append(b.derived(f"s0 ceildiv {step}", dim, size=-(-dim.size // step)))
        elif kind == 4:
            along.append(f"d{new} floordiv {step + 1}")
            loops.append(b.derived(f"s0 * {step + 1}", dim, size=dim.size * (step + 1)))
        else:
            along.append(new)
            loops.append(dim)
    order = b.shuffled(range(len(loops)), 0.3)
    body = Body(b, [(x, along)], [(b.destination([loops[n] for n in order], x.element), order)])
    body.generic(tuple(loops), [body.changed(*body.inputs) if b.chance(0.3) else body.inputs[0]])


def one_element(b: Builder, x: Value) -> None:
    """Copies an element to another place."""
    require(count(x.shape))
    source, place = (listed(b.constant(b.randrange(size), "index") for size in x.sizes) for _ in range(2))
    element = b.scalar(f"tensor.extract {x}[{source}] : {x.type}")
    b.define(f"tensor.insert {element} into {x}[{place}] : {x.type}", x)


def rearranged(b: Builder, x: Value) -> None:
    """A flip, a roll, an upsampling or a clamped shift along one axis."""
    require(x.rank and x.sizes[axis := b.randrange(x.rank)])
    kind, dim, step = b.randrange(4), x.shape[axis], b.randint(2, 3)
    loops = list(x.shape)
    if kind == 2:
        loops[axis] = b.derived(f"s0 * {step}", dim, size=dim.size * step)
    body = Body(b, [], [(b.destination(loops, x.element), range(x.rank))])
    point = [body.index(loop) for loop in range(x.rank)]
    at, length, by = point[axis], Value(b.index(dim), "index"), body.constant(step, "index")
    last = replace(length, name=b.index(b.derived("s0 - 1", dim, size=dim.size - 1)))
    if kind == 0:
        point[axis] = body.binary("subi", last, at)
    elif kind == 1:
        point[axis] = body.binary(b.choice(["remui", "remsi"]), body.binary("addi", at, by), length)
    elif kind == 2:
        point[axis] = body.binary(b.choice(["divui", "divsi", "floordivsi"]), at, by)
    else:
        shifted = body.binary(b.choice(["addi", "subi"]), at, by)
        point[axis] = body.binary("minsi", body.binary("maxsi", shifted, body.constant(0, "index")), last)
    body.generic(tuple(loops), [_read(body, x, point)])
