"""The work of serving a language model: decode attention, quantised weights, block scales and experts."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.body import Body, Operand
from fuzz.builder import Builder
from fuzz.steps.contractions import contract, free_dim, sum_type
from fuzz.steps.reductions import softmax
from fuzz.values import Dim, Value, listed, require

OUTSIDE = "outside"  # Starts the name of what a ragged product's mask puts in other groups' rows.

_HALVES = ("f16", "bf16")
_PAGE = 8


def _picked(b: Builder, shape: Sequence[Dim], element: str, indexed: int, page: int = 1) -> Value:
    """Its first dimensions look up a slice of a pool. The last of those counts through pages of it."""
    *outer, last = shape[:indexed]
    pool = b.exact_argument(
        [b.sized(b.choice([1, 3, 9])), *[Dim(page)] * (page > 1), *shape[indexed:]], element
    )
    require(not any(dim.name for dim in shape))
    table = b.exact_argument([*outer, Dim(-(-last.size // page))], "i8")
    along = [*range(indexed - 1), f"d{indexed - 1} floordiv {page}"]
    body = Body(b, [(table, along)], [(b.empty(shape, element), range(len(shape)))])
    point = [
        body.binary("remui", each, body.constant(size, "index"))
        for each, size in (
            (body.cast("index_castui", body.inputs[0], "index"), pool.sizes[0]),
            *[(body.index(indexed - 1), page)] * (page > 1),
        )
    ]
    point += map(body.index, range(indexed, len(shape)))
    element_there = body.emit(f"tensor.extract {pool}[{listed(point)}] : {pool.type}", element, pool.bound)
    (picked,) = body.generic(tuple(shape), [element_there])
    b.tensors.remove(picked)
    return picked


def decoding(b: Builder, query: Value) -> None:
    """One query for each head, against keys that a group of heads may share, and that a length may end."""
    require(query.element in (*_HALVES, "f32") and query.rank in (2, 3))
    *heads, inner = own = list(range(query.rank))
    keys, shared = b.sized(b.choice([40, 256, 300, 520])), heads[: b.choice([1, len(heads)])]
    cache, is_paged = [*query.shape[: len(shared)], keys, query.shape[-1]], b.chance(0.3)
    key, value = (
        _picked(b, cache, query.element, len(shared) + 1, _PAGE)
        if is_paged
        else b.argument(cache, query.element)
        for _ in "kv"
    )
    new = query.rank
    scores = contract(
        b, (*query.shape, keys), (query, own), (key, [*shared, new, inner]), [*heads, new], "f32", True
    )
    b.tensors.remove(scores)
    lengths = [(b.argument(query.shape[:1], "i8"), [0])] if b.chance(0.6) else []
    body = Body(b, [(scores, own), *lengths], [(b.empty(scores.shape, "f32"), own)])
    score = body.binary("mulf", body.inputs[0], body.constant(max(query.sizes[-1], 1) ** -0.5, "f32"))
    if lengths:
        last, position = (
            body.cast("extui", body.inputs[1], "i32"),
            body.cast("index_cast", body.index(inner), "i32"),
        )
        hidden = replace(score, name=b.scalar("arith.constant 0xFF800000 : f32"))
        score = body.select(body.compare("sle", position, last), score, hidden)
    (scores,) = body.generic(scores.shape, [score])
    weights = softmax(b, scores, inner)
    b.tensors.remove(scores)  # It may hold infinities.
    body = Body(b, [(weights, own)], [(b.empty(weights.shape, query.element), own)])
    (weights,) = body.generic(weights.shape, [body.converted(body.inputs[0], query.element)])
    contract(
        b,
        (*weights.shape, value.shape[-1]),
        (weights, own),
        (value, [*shared, inner, new]),
        [*heads, new],
        "f32",
    )


def dequantized(b: Builder, x: Value) -> None:
    """A product with bytes that hold one weight or two, of integers or MXFP4, and a scale for each group."""
    require(x.rank == 2 and x.element in _HALVES and not x.shape[1].name)
    shape, depth = (free_dim(b, x, x.shape[:1]), x.shape[1]), x.sizes[1]
    packed, group = b.choice([1, 2, 2]), b.choice([4, 32])
    codes, scales = (
        b.exact_argument([shape[0], replace(shape[1], size=-(-depth // each))], element)
        for each, element in ((packed, "i8"), (group, x.element))
    )
    inputs: list[Operand] = [(codes, [0, f"d1 floordiv {packed}"]), (scales, [0, f"d1 floordiv {group}"])]
    body = Body(b, inputs, [(b.empty(shape, x.element), [0, 1])])
    is_low = body.compare(
        "eq", body.binary("remui", body.index(1), body.constant(2, "index")), body.constant(0, "index")
    )
    byte, shift = body.inputs[0], b.choice(["shrui", "shrsi"])
    if b.chance(0.8):
        byte = body.select(is_low, byte, body.binary(shift, byte, body.constant(4, "i8")))
    match b.randrange(4):
        case 0:
            bits = body.cast("bitcast", body.cast("trunci", byte, "i4"), "f4E2M1FN")
            code = body.cast("extf", bits, x.element, 6)
        case 1:
            code = body.cast(b.choice(["sitofp", "uitofp"]), body.cast("trunci", byte, "i4"), x.element, 15)
        case 2:
            mask = body.constant(b.choice([3, 15, 15, 127]), "i8")
            code = body.cast(b.choice(["sitofp", "uitofp"]), body.binary("andi", byte, mask), x.element, 127)
        case _:
            code = body.cast(b.choice(["sitofp", "uitofp"]), byte, x.element, 255)
    (weights,) = body.generic(shape, [body.binary("mulf", code, body.inputs[1])])
    b.tensors.remove(weights)
    contract(b, (*x.shape, shape[0]), (x, [0, 1]), (weights, [2, 1]), [0, 2], "f32")


def experts(b: Builder, x: Value) -> None:
    """Each block of rows looks up its own matrix."""
    require(x.rank == 3)
    loops = (*x.shape, free_dim(b, x, x.shape[:2]))
    weights = _picked(b, [loops[0], *loops[2:]], x.element, 1)
    contract(b, loops, (x, [0, 1, 2]), (weights, [0, 2, 3]), [0, 1, 3], sum_type(b, x))


def ragged(b: Builder, x: Value) -> None:
    """Each group is a range of the rows, with a matrix of its own. The ranges may be empty, or overlap."""
    require(x.rank == 2 and x.is_float)
    shape = (b.sized(b.choice([1, 2, 3, 5, 9])), *x.shape)
    limits: list[Operand] = [(b.exact_argument(shape[:1], "i8"), [0]) for _ in range(2)]
    body = Body(b, [(x, [1, 2]), *limits], [(b.empty(shape, x.element), range(3))])
    start, size = (body.cast("extsi", each, "i32") for each in body.inputs[1:])
    row, outside = body.index(1, "i32"), b.name(OUTSIDE)
    tests = (
        body.compare(b.choice(["sle", "slt"]), start, row),
        body.compare(b.choice(["sgt", "sge"]), body.binary("addi", start, size), row),
    )
    b.definitions[outside] = f"{outside} = arith.constant 0.0 : {x.element}"
    kept = body.select(body.binary("andi", *b.shuffled(tests)), body.inputs[0], Value(outside, x.element))
    (masked,) = body.generic(shape, [kept])
    b.tensors.remove(masked)
    loops, along = (*shape, free_dim(b, masked, x.shape[:1])), b.choice([[0, 2, 3], [0, 3, 2]])
    weights = b.argument([loops[loop] for loop in along], x.element)
    contract(b, loops, (masked, [0, 1, 2]), (weights, along), [1, 3], sum_type(b, x))


def block_scaled(b: Builder, x: Value) -> None:
    """A partial product for each block of k, and their sum with one or two scales."""
    require(x.rank == 2 and x.element in _HALVES)
    rows, blocks, depth = x.shape[0], b.sized(b.choice([2, 3, 5])), b.sized(b.choice([32, 40, 128]))
    left = b.argument([rows, blocks, depth], x.element)
    loops = (*left.shape, free_dim(b, left, [rows, blocks]))
    along = b.choice([[3, 1, 2], [1, 2, 3]])
    right = b.argument([loops[loop] for loop in along], x.element)
    partials = contract(b, loops, (left, [0, 1, 2]), (right, along), [0, 1, 3], "f32", from_zero=True)
    b.tensors.remove(partials)
    chosen = b.sample([[0, 1], [1, 2], [2, 1], [1]], b.choice([1, 2]))
    scales = [(b.argument([partials.shape[n] for n in each], "f32"), each) for each in chosen]
    body = Body(b, [(partials, range(3)), *scales], [(b.start(partials.shape[::2], "f32"), [0, 2])])
    term = body.inputs[0]
    for scale in body.inputs[1:]:
        term = body.binary("mulf", *b.shuffled([term, scale]))
    total = body.binary("addf", body.outputs[0], term)
    body.generic(partials.shape, [replace(total, bound=total.bound * blocks.size)])
