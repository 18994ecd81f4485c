"""The tunings that are one move away from a configuration.

The moves follow from the types of Tuning's fields, so they serve any pipeline. Selection refuses the illegal.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, permutations, zip_longest
from typing import Any, Literal, get_args, get_origin

from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.formats.tuning import Tuning

# The user's own code, other numbers, or a single thread: a search neither takes nor leaves the first three.
_ON_REQUEST = ("transform_dialect", "default", "winograd")
_NEVER = (*_ON_REQUEST, "base")
_COUNTS = ("stages", "slabs")  # Other numbers are powers of two.
_FIRST = ("workgroup_tile", "vector_width", "threads", "serial_tiles")


def around(config: Mapping[str, Any], tuning: Tuning, skipped: Collection[str]) -> Iterator[Tuning]:
    """`tuning` gave `config`. The knobs take turns of two moves, so that a small budget tries each both ways.

    Those that `tuning` sets come first, since they have gained already.
    """
    kept = tuning.given() | {"pipeline": config["pipeline"]}
    knobs = [name for name in (*kept, *_FIRST, *Tuning.model_fields) if name != "pipeline" and name in config]
    moves = [[kept | {knob: value} for value in _values(knob, config[knob])] for knob in dict.fromkeys(knobs)]
    if config["pipeline"] not in _ON_REQUEST:
        others = (
            name for name in _choices("pipeline") if name not in (*_NEVER, *skipped, config["pipeline"])
        )
        moves.append([{"pipeline": name} for name in others])
    halves = (each[start::2] for each in moves for start in (0, 1))
    return (Tuning(**move) for move in chain.from_iterable(zip_longest(*halves)) if move)


def _values(knob: str, value: Any) -> Iterator[Any]:
    match value:
        case bool():
            yield not value
        case int():
            yield from filter(None, (value + 1, value - 1) if knob in _COUNTS else (value * 2, value // 2))
        case str():
            yield from (choice for choice in _choices(knob) if choice != value)
        case list():
            for place in reversed(range(len(value))):
                for item in _values(knob, value[place]):
                    yield [*value[:place], item, *value[place + 1 :]]
            yield from _reshaped(value)


def _reshaped(sizes: list[Any]) -> Iterator[list[int]]:
    """The same area in another shape."""
    for grown, shrunk in permutations(range(len(sizes)), 2):
        if isinstance(sizes[shrunk], int) and sizes[shrunk] > 1:
            factors = {grown: 4, shrunk: 1}
            yield [size * factors.get(place, 2) // 2 for place, size in enumerate(sizes)]


def _choices(knob: str) -> list[str]:
    if knob == "instruction":
        return list(INSTRUCTIONS)
    return list(dict.fromkeys(_literals(Tuning.model_fields[knob].annotation)))


def _literals(annotation: Any) -> Iterator[str]:
    for part in get_args(annotation):
        yield from [part] if get_origin(annotation) is Literal else _literals(part)
