"""A product, a softmax and a product, with a scale, a bias or a mask on the scores."""

from dataclasses import replace

from fuzz.body import Body
from fuzz.builder import Builder
from fuzz.steps.contractions import contract, free_dim, sum_type
from fuzz.steps.elementwise import companion
from fuzz.steps.reductions import softmax
from fuzz.steps.slices import joined
from fuzz.values import HUGE_MASKS, Value, require


def attention(b: Builder, query: Value) -> None:
    require(query.is_float and 2 <= query.rank <= 4)
    *batch, row, inner = own = list(range(query.rank))
    new, element = query.rank, sum_type(b, query)
    shared = [loop for loop in batch if b.chance(0.8)]  # The others are heads that have the same keys.

    def product(x: Value, length: Value | None, order: list[int]) -> Value:
        loops = (*x.shape, length.shape[-1] if length else free_dim(b, x, x.shape[:-1]))
        along = [*shared, *b.shuffled(order, 0.3)]
        other = b.operand([loops[loop] for loop in along], query.element)
        return contract(b, loops, (x, own), (other, along), [*batch, row, new], element, b.chance(0.9))

    scores = _adjusted(b, product(query, None, [new, inner]), max(query.sizes[-1], 1) ** -0.5)
    weights = softmax(b, scores, inner)
    b.tensors.remove(scores)  # It may hold infinities.
    if element != query.element:
        body = Body(b, [(weights, own)], [(b.empty(weights.shape, query.element), own)])
        (weights,) = body.generic(weights.shape, [body.converted(body.inputs[0], query.element)])
    product(weights, query if b.chance(0.6) else None, [inner, new])


def gradients(b: Builder, query: Value) -> None:
    """Products and sums of a softmax's weights along both of their sides, as a backward pass has."""
    require(query.is_float and 2 <= query.rank <= 3)
    *batch, row, inner = own = list(range(query.rank))
    new, element = query.rank, sum_type(b, query)
    queries, keys = (b.sized(b.choice([16, 17, 40, 64, 70, 130])) for _ in range(2))
    heads, depth = query.shape[:-2], b.dim(24)
    loops = (*heads, queries, depth, keys)

    def matrix(*along: int) -> tuple[Value, list[int]]:
        return b.operand([loops[loop] for loop in along], query.element), list(along)

    q, upstream = (matrix(*own) for _ in range(2))
    k, v = (matrix(*batch, new, inner) for _ in range(2))
    pairs = [*batch, row, new]
    scores = _adjusted(b, contract(b, loops, q, k, pairs, element, True), max(depth.size, 1) ** -0.5)
    weights = softmax(b, scores, inner)
    b.tensors.remove(scores)
    others = contract(b, loops, upstream, v, pairs, element, True)

    def narrowed(*factors: Value) -> tuple[Value, list[int]]:
        body = Body(b, [(each, own) for each in factors], [(b.empty(weights.shape, query.element), own)])
        value = body.binary("mulf", *body.inputs) if factors[1:] else body.inputs[0]
        return body.generic(weights.shape, [body.converted(value, query.element)])[0], pairs

    p, ds = narrowed(weights), narrowed(weights, others)
    wanted = b.sample([(p, v, q), (p, upstream, k), (ds, k, q), (ds, q, k)], b.choice([2, 3, 4]))
    joined(b, [contract(b, loops, x, y, like[1], element, b.chance(0.9)) for x, y, like in wanted], row)


def _adjusted(b: Builder, scores: Value, scale: float) -> Value:
    every, element = range(scores.rank), scores.element
    biases = [companion(b, scores.shape, element)] if b.chance(0.3) else []
    body = Body(b, [(scores, every), *biases], [(b.empty(scores.shape, element), every)])
    score = body.binary("mulf", body.inputs[0], body.constant(scale * b.choice([1, 1, -1]), element))
    if biases:
        score = body.mixed([score, body.inputs[1]], element)
    if element == "f32" and b.chance(0.5):
        hidden = replace(score, name=b.scalar(f"arith.constant {b.choice(['0xFF800000', '-1.0e+10'])} : f32"))
        score = body.select(_is_visible(b, body, scores.rank), score, hidden)
    elif b.chance(0.35):
        score = _with_huge_mask(b, body, score, scores.rank)
    return body.generic(scores.shape, [score])[0]


def masked_softmax(b: Builder, x: Value) -> None:
    require(x.is_float and x.rank >= 2)
    every = range(x.rank)
    body = Body(b, [(x, every)], [(b.empty(x.shape, x.element), every)])
    (scores,) = body.generic(x.shape, [_with_huge_mask(b, body, body.inputs[0], x.rank)])
    softmax(b, scores, x.rank - 1)
    b.tensors.remove(scores)


def _with_huge_mask(b: Builder, body: Body, score: Value, rank: int) -> Value:
    """A finite one, added or selected, and perhaps scaled afterwards. It may cover the first rows whole."""
    element, last = score.element, body.constant(b.choice([0, 0, 2, 40]), "index")
    is_visible = body.compare("sle", body.binary("addi", body.index(rank - 1), last), body.index(rank - 2))
    mask = Value(b.scalar(f"arith.constant {b.choice(HUGE_MASKS[element])} : {element}"), element)
    if b.chance(0.6):
        score = body.binary("addf", score, body.select(is_visible, body.constant(0, element), mask))
    else:
        score = body.select(is_visible, score, mask)
    return body.binary("mulf", score, body.constant(0.3, element)) if b.chance(0.4) else score


def _is_visible(b: Builder, body: Body, rank: int) -> Value:
    """Causal, perhaps in a window. Every query sees the first key."""
    key, zero = body.index(rank - 1), body.constant(0, "index")
    last = body.binary("addi", body.index(rank - 2), body.constant(b.choice([0, 0, 1, 70]), "index"))
    is_past = body.compare("sle", key, last)
    if b.chance(0.7):
        return is_past
    is_near = body.compare("sgt", key, body.binary("subi", last, body.constant(b.choice([3, 40]), "index")))
    return body.binary("andi", is_past, body.binary("ori", is_near, body.compare("eq", key, zero)))
