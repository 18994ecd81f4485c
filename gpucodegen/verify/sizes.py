"""Chooses dynamic sizes that pass a function's checks and launch each variant of each dispatch."""

import random
from collections.abc import Iterator, Sequence
from itertools import product

from gpucodegen.errors import UserError
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Function, HostStep, every_step
from gpucodegen.runtime.steps import resolve
from gpucodegen.verify.solver import Sizes, solve

_TRIES = 120
_MOST_ELEMENTS = 60_000  # In an argument, unless a variant needs more.
_LONGEST_SIDE = 300  # Over two tiles of a matrix product.
_LONGEST_VECTOR = 6000
_SIZE_AS_ARGUMENT = 40  # Several may be the dimensions of one tensor.
_MULTIPLES = (8, 1, 16, 64, 128, 1024)
_LONG_ROWS = (3000, 12_000, 90_000, 400_000)  # Between the limits of a reduction's variants.
_FEW_ROWS = 2


def dispatches_in(steps: Sequence[HostStep]) -> set[str]:
    return {step["dispatch"] for step in every_step(steps) if step["kind"] == "launch"}


def choose_sizes(function: Function, folder: BuiltFolder, seed: int) -> list[Sizes]:
    typical = _typical_sizes(function)
    if not typical:
        return [{}]
    chosen: list[Sizes] = []
    left = dispatches_in(function["steps"])
    for attempt, start in enumerate(_candidates(typical, random.Random(seed))):
        sizes = solve(function, start)
        try:
            launched = {each.dispatch["name"] for each in resolve(function["steps"], sizes, folder)}
        except UserError:
            continue
        if launched & left or not chosen or (attempt == 1 and sizes not in chosen):
            chosen.append(sizes)
            left -= launched
        if attempt and not left:
            break
    if not chosen:
        raise UserError(f"found no sizes that {function['name']} accepts: give arguments with --inputs")
    return chosen


def _typical_sizes(function: Function) -> Sizes:
    """As large as keeps each argument small."""
    typical: Sizes = {}
    longest = _LONGEST_VECTOR
    for argument in function["arguments"]:
        names, room = [each for each in argument["shape"] if isinstance(each, str)], float(_MOST_ELEMENTS)
        for extent in argument["shape"]:
            room /= max(extent, 1) if isinstance(extent, int) else 1
        for name in names:
            typical[name] = min(typical.get(name, longest), max(4, int(room ** (1 / len(names)))))
        if "value" in argument:
            typical[argument["value"]] = _SIZE_AS_ARGUMENT
        if names and len(argument["shape"]) > 1:
            longest = _LONGEST_SIDE
    return {name: min(size, longest) for name, size in typical.items()}


def _candidates(typical: Sizes, choices: random.Random) -> Iterator[Sizes]:
    """Multiples of eight, odd sizes and long rows, then mixtures of all kinds. Few fill a whole tile."""

    def near(size: int, multiple: int) -> int:
        return (choices.randint(size * 2 // 3, size) // multiple | 1) * multiple

    for multiple in _MULTIPLES[:-1]:
        yield {name: near(size, multiple) for name, size in typical.items()}
    for length, multiple, special in product(_LONG_ROWS, _MULTIPLES[:2], typical):
        yield dict.fromkeys(typical, _FEW_ROWS) | {special: near(length, multiple)}
    for _ in range(_TRIES):
        special = choices.choice(list(typical))
        sizes = {name: near(size, choices.choice(_MULTIPLES[:3])) for name, size in typical.items()}
        yield sizes | {
            special: choices.choice([1, 2, 4, 32, 256, 1024, 4096, 16384]) * choices.choice([1, 3])
        }
