"""The work of serving a language model: decode attention, quantised weights and block scales."""

from dataclasses import replace

from fuzz.body import Body, Operand
from fuzz.builder import Builder
from fuzz.steps.contractions import contract, free_dim
from fuzz.steps.reductions import softmax
from fuzz.values import Value, require

_HALVES = ("f16", "bf16")


def decoding(b: Builder, query: Value) -> None:
    """One query for each head, against keys that a group of heads may share, and that a length may end."""
    require(query.element in (*_HALVES, "f32") and query.rank in (2, 3))
    *heads, inner = own = list(range(query.rank))
    keys, shared = b.sized(b.choice([40, 256, 300, 520])), heads[: b.choice([1, len(heads)])]
    key, value = (
        b.argument([*query.shape[: len(shared)], keys, query.shape[-1]], query.element) for _ in "kv"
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
    """A product with bytes that hold one weight or two, and a scale for each group along k."""
    require(x.rank == 2 and x.element in _HALVES and not x.shape[1].name)
    shape, depth = (free_dim(b, x, x.shape[:1]), x.shape[1]), x.sizes[1]
    packed, group = b.choice([1, 2, 2]), b.choice([4, 32])
    codes, scales = (
        b.exact_argument([shape[0], replace(shape[1], size=-(-depth // each))], element)
        for each, element in ((packed, "i8"), (group, x.element))
    )
    inputs: list[Operand] = [(codes, [0, f"d1 floordiv {packed}"]), (scales, [0, f"d1 floordiv {group}"])]
    body = Body(b, inputs, [(b.empty(shape, x.element), [0, 1])])
    half = body.binary("andi", body.cast("index_cast", body.index(1), "i8"), body.constant(1, "i8"))
    shifted = body.binary("shrui", body.inputs[0], body.binary("muli", half, body.constant(4, "i8")))
    code = body.cast("uitofp", body.binary("andi", shifted, body.constant(15, "i8")), x.element, 15)
    (weights,) = body.generic(shape, [body.binary("mulf", code, body.inputs[1])])
    b.tensors.remove(weights)
    contract(b, (*x.shape, shape[0]), (x, [0, 1]), (weights, [2, 1]), [0, 2], "f32")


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
