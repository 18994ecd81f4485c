"""From a seed to a program."""

from collections.abc import Callable
from random import Random

from fuzz.builder import LINALG_ODDS, Builder
from fuzz.program import Program, names_in
from fuzz.stablehlo import movements
from fuzz.stablehlo import table as stablehlo
from fuzz.steps import (
    attention,
    contractions,
    control,
    elementwise,
    gathers,
    reductions,
    reshapes,
    serving,
    slices,
    updates,
    windows,
)
from fuzz.values import Dim, Unfit, Value

Steps = dict[Callable[[Builder, Value], object], float]  # Each with its weight.

STEPS: Steps = {
    elementwise.generic: 20,
    elementwise.named: 3,
    elementwise.masked: 2,
    elementwise.narrowed: 1.5,
    elementwise.transpose: 5,
    elementwise.broadcast: 3,
    reductions.generic: 6,
    reductions.named: 2,
    reductions.normalised: 4,
    reductions.softmax: 2,
    attention.masked_softmax: 2,
    reductions.argmax: 3,
    contractions.named: 7,
    contractions.einsum: 5,
    contractions.siblings: 3,
    attention.attention: 4,
    attention.gradients: 2,
    serving.decoding: 2,
    serving.dequantized: 1.5,
    serving.block_scaled: 1.5,
    serving.experts: 1,
    serving.ragged: 1.5,
    windows.convolution: 5,
    windows.pooling: 4,
    reshapes.collapse: 4,
    reshapes.expand: 4,
    reshapes.reshape: 2,
    reshapes.cast: 1,
    reshapes.pack: 1.5,
    reshapes.unpack: 1.5,
    slices.extract: 5,
    slices.insert: 4,
    slices.pad: 4,
    slices.concat: 3,
    gathers.lookup: 3,
    gathers.rearranged: 3,
    gathers.mapped: 3,
    gathers.one_element: 1,
    control.loop: 3,
    control.branch: 2,
}
DIALECTS = {"linalg": (STEPS, LINALG_ODDS), "stablehlo": (stablehlo.STEPS, stablehlo.ODDS)}
_UPDATES: dict[str, Steps] = {
    "linalg": {updates.append: 60, updates.step: 40, updates.in_window: 30},
    "stablehlo": {movements.overwrite: 60, movements.dynamic_slice: 20},
}
_UPDATING_SHARE = 0.25  # Of the programs. Most of those have their results in place.
_FAVOURED = 80
_RANKS = {0: 0.3, 1: 2, 2: 12, 3: 6, 4: 6, 5: 1, 6: 0.3, 8: 0.3}
_LONG_SIZES = (
    2048,
    2500,
    4099,
    8192,
    10_000,
    16_384,
    33_000,
    40_960,
)  # A sum over these is split.


def generate(seed: int, longest: int | None = None, dialect: str = "linalg") -> Program:
    steps, odds = DIALECTS[dialect]
    b = Builder(seed, longest, odds)
    made = [_first_argument(b)]
    # A few kinds of step, often repeated, meet in ways that an even mixture of all seldom does.
    favourites = b.sample(list(steps), b.choice([0, 2, 3, 5]))
    weights = steps | dict.fromkeys(favourites, _FAVOURED)
    draw = Random(f"updates {seed}").random() / _UPDATING_SHARE
    weights |= _UPDATES[dialect] if draw < 1 else {}
    for _ in range(b.choice([2, 3, 3, 4, 4, 5, 6, 7, 9])):
        made += _step(b, made, weights)
    program = Program(tuple(b.tensors), b.definitions, ())
    ends = [each for each in made[1:] if not _is_read(each, program)]
    results = [*b.sample(ends[:-1], min(len(ends) - 1, 2)), ends[-1]]
    results += b.sample(made, 1) if b.chance(0.2) else []
    if draw < 1:  # A state is returned, though later work may read it too.
        shapes = {(each.sizes, each.element) for each in b.tensors if each.name not in b.definitions}
        states = [each for each in made[1:] if (each.sizes, each.element) in shapes and each not in results]
        results += b.sample(states, min(len(states), 2))
    return Program(program.tensors, program.definitions, tuple(b.sample(results, len(results))), draw < 0.8)


def _first_argument(b: Builder) -> Value:
    rank = b.choices(list(_RANKS), list(_RANKS.values()))[0]
    shape = [b.sized(b.choice(_LONG_SIZES))] if 0 < rank < 3 and b.chance(0.06) else []
    while len(shape) < rank:
        shape.append(b.dim(8) if rank - len(shape) > 2 else b.dim_beside(shape))
    dims = [Dim(dim.size, "?" if b.chance(b.dynamic_share) else None) for dim in shape]
    try:
        return b.argument(b.sample(dims, rank) if b.chance(0.6) else dims, b.element())
    except Unfit:
        return _first_argument(b)


def _step(b: Builder, made: list[Value], weights: Steps) -> list[Value]:
    """The results of the last op of a step that fits."""
    known = len(b.tensors)
    while True:
        try:
            b.choices(list(weights), list(weights.values()))[0](
                b, made[-1] if b.chance(0.8) else b.choice(made)
            )
        except Unfit:
            del b.tensors[known:]
        else:
            last = b.definitions[b.tensors[-1].name]
            return b.shuffled([each for each in b.tensors[known:] if b.definitions.get(each.name) == last])


def _is_read(tensor: Value, program: Program) -> bool:
    others = (each for each in program.tensors if each.name in program.definitions)
    texts = {program.definitions[each.name] for each in others} - {program.definitions[tensor.name]}
    return any(tensor.name in names_in(text) for text in texts)
