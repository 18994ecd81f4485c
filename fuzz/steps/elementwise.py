"""Work on each element, with broadcasts and transposes."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.body import Body, Operand
from fuzz.builder import Builder, literal
from fuzz.values import Dim, Shape, Value, count, listed, require, typed


def companion(b: Builder, loops: Shape, element: str) -> Operand:
    """Another operand for these loops: best of all, a tensor that the program has."""
    for known in b.sample(b.tensors, len(b.tensors)) if b.chance(0.6) else ():
        if (along := _loops_along(b, known, loops)) is not None:
            return known, along
    share = b.choice([1, 1, 0.5])
    along = b.shuffled([n for n in range(len(loops)) if b.chance(share)], 0.2)
    shape, element = [loops[n] for n in along], b.element() if b.chance(0.15) else element
    return constant(b, shape, element) if b.chance(0.1) else b.argument(shape, element), along


def _loops_along(b: Builder, tensor: Value, loops: Shape) -> list[int] | None:
    along: list[int] = []
    for size in tensor.sizes:
        if not (free := [n for n, loop in enumerate(loops) if loop.size == size and n not in along]):
            return None
        along.append(free[0] if b.chance(0.7) else b.choice(free))
    return along


def constant(b: Builder, shape: Sequence[Dim], element: str) -> Value:
    def nested(sizes: Sequence[int]) -> str:
        if sizes:
            return f"[{listed(nested(sizes[1:]) for _ in range(sizes[0]))}]"
        return literal(b.randint(-8, 8) / (4 if like.is_float else 1), element)

    like = Value("", element, tuple(Dim(dim.size) for dim in shape))
    contents = nested(like.sizes if 0 < count(shape) <= 64 else ())
    return b.define(f"arith.constant dense<{contents}> : {like.type}", like)[0]


def generic(b: Builder, x: Value) -> None:
    loops = x.shape + ((b.dim_beside(x.shape),) if b.chance(0.15) else ())
    inputs = [(x, range(x.rank)), *(companion(b, loops, x.element) for _ in range(b.choice([0, 1, 1, 2])))]
    order = b.shuffled(range(len(loops)), 0.2 if len(loops) == x.rank else 0.7)
    shape, reads_output = [loops[n] for n in order], b.chance(0.1)
    elements = [b.element() if b.chance(0.25) else x.element for _ in range(b.choice([1, 1, 1, 1, 2]))]
    outputs = [((b.operand if reads_output else b.destination)(shape, each), order) for each in elements]
    body = Body(b, inputs, outputs)
    scalars = body.inputs + body.outputs * reads_output
    if loops and b.chance(0.15):
        scalars.append(body.index(b.randrange(len(loops)), b.choice(["i32", "i64"])))
    if not inputs[-1][1] and b.chance(0.5):
        tensor = inputs[-1][0]
        scalars.append(replace(tensor, name=b.scalar(f"tensor.extract {tensor}[] : {tensor.type}")))
    results = [body.mixed(scalars, b.choice([x.element, each])) for each in elements]
    body.generic(loops, list(map(body.converted, results, elements)))


def masked(b: Builder, x: Value) -> None:
    """Keeps a triangle or a band, as a causal mask does."""
    require(x.rank > 1)
    every = range(x.rank)
    body = Body(b, [(x, every)], [(b.destination(x.shape, x.element), every)])
    row, column = (body.index(loop) for loop in b.sample(every, 2))
    shifted = body.binary(b.choice(["addi", "subi", "muli"]), row, body.constant(b.randrange(4), "index"))
    keeps = body.compare(b.choice(["sle", "sgt", "eq", "ult"]), column, shifted)
    body.generic(x.shape, [body.select(keeps, body.inputs[0], body.constant(-1, x.element))])


def narrowed(b: Builder, x: Value) -> None:
    """Through a tensor of a type that can only be stored and converted, and back."""
    require(x.element != "i1" and x.is_exact and x.bound < 200)
    narrow = b.choice(["f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ"]) if x.is_float else "i4"
    casts = ("truncf", "extf") if x.is_float else ("trunci", b.choice(["extsi", "extui"]))
    for cast, element in zip(casts, (narrow, x.element), strict=True):
        body = Body(b, [(x, range(x.rank))], [(b.empty(x.shape, element), range(x.rank))])
        (x,) = body.generic(x.shape, [replace(body.cast(cast, body.inputs[0], element), bound=x.bound * 1.2)])
    del b.tensors[-2]  # No other step could take it.


def named(b: Builder, x: Value) -> None:
    require(x.element != "i1")
    y, out = b.operand(x.shape, x.element), b.destination(x.shape, x.element)
    name = b.choice(["add", "sub", "mul", "max", "min"])
    bound = x.bound * y.bound if name == "mul" else x.bound + y.bound
    like = replace(out, bound=bound, is_exact=False) if x.is_float else out
    op = b.choice([f"linalg.{name}", f"linalg.elementwise kind=#linalg.elementwise_kind<{_kind(name)}>"])
    b.define(f"{op} ins({typed([x, y])}) outs({typed([out])}) -> {out.type}", like)


def _kind(name: str) -> str:
    return f"{name}_signed" if name in ("max", "min") else name


def transpose(b: Builder, x: Value) -> None:
    require(x.rank > 1)
    order = b.shuffled(range(x.rank))
    shape = [x.shape[axis] for axis in order]
    out = b.cast(b.destination(shape, x.element), shape)
    op = f"linalg.transpose ins({typed([x])}) outs({typed([out])}) permutation = {order}"
    b.define(op, replace(x, shape=out.shape))


def broadcast(b: Builder, x: Value) -> None:
    axis = b.randint(0, x.rank)
    shape = [*x.shape[:axis], b.dim_beside(x.shape), *x.shape[axis:]]
    out = b.cast(b.destination(shape, x.element), shape)
    op = f"linalg.broadcast ins({typed([x])}) outs({typed([out])}) dimensions = [{axis}]"
    b.define(op, replace(x, shape=out.shape))
