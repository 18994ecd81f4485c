"""Seeded inputs that make a fair test of a function."""

import mmap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import Array, Integer, element
from gpucodegen.verify.boxes import Shape, Wanted
from gpucodegen.verify.comparison import Mismatch
from gpucodegen.verify.float_formats import FLOATS, to_stored
from gpucodegen.verify.memory import repeated, view
from gpucodegen.verify.reference.function import Evaluation, Reference
from gpucodegen.verify.reference.roles import Role

# A large input repeats after a page times one of these: no stride or wrapped address is likely to match that.
_PRIMES = (509, 503, 499, 491, 487, 479, 467, 463)
_LARGEST_INTEGER = 1000
# Up to half may be NaN or infinite, as from a logarithm, if that keeps both signs in the test.
_ENOUGH_FINITE = 0.4
_MICROSCALED_CODES = {"f4E2M1FN": (0, 16), "f8E8M0FNU": (122, 128)}  # The scales are 1/32 to 1.
_TIED_VALUES = 4


@dataclass(frozen=True)
class Parameter:
    buffer: str
    type: str
    shape: Shape

    @property
    def size(self) -> int:
        return prod(self.shape) * element(self.type).stored.itemsize

    def require_room(self, size: int, dispatch: str) -> None:
        if size < self.size:
            raise Mismatch(f"{self.buffer} is too small for {dispatch}")


@dataclass(frozen=True)
class Style:
    sign: int = 0  # Of every value, or 0 for both.
    scale: float = 1.0
    share: float = 1.0  # Of an integer's range, from the low end.
    ties: bool = False  # An argument that is compared takes only a few values.
    is_wide: bool = False  # An integer that has no range to keep to takes all of its type's.


# In the order tried.
STYLES = (Style(), Style(sign=1, share=1 / 2), Style(scale=1 / 16, share=1 / 16), Style(1, 1 / 16, share=0))
# A maximum whose edge is padded with zero is wrong only if every value is negative, and so for a minimum.
ONE_SIGNED = (Style(sign=-1), Style(sign=1))
TIED = Style(ties=True)
# A lowering that forgets that a type is unsigned is wrong only where the top bit is set.
TIED_AND_WIDE = Style(ties=True, is_wide=True)


@dataclass(frozen=True)
class Inputs:
    """Arrays as the device stores them, and what the reference made of them."""

    arrays: list[Array]
    reference: Reference
    evaluation: Evaluation

    @cached_property
    def finite_share(self) -> float:
        results = [each for each in self.evaluation.results if each.size]
        return min((float(np.isfinite(each.real).mean()) for each in results), default=1.0)


class Expected:
    """The wanted boxes of the results, at each lean that a comparison asks for."""

    def __init__(self, reference: Reference, inputs: Inputs, wanted: Wanted | None = None) -> None:
        self._evaluate = partial(reference.evaluate, inputs.arrays, wanted)
        is_known = inputs.reference is reference and inputs.evaluation.wanted == wanted
        self._known = {0.0: inputs.evaluation} if is_known else {}

    def values(self, place: int, lean: float) -> Array:
        if lean not in self._known:
            self._known[lean] = self._evaluate(lean)
        return np.ravel(self._known[lean].results[place])


def draws(
    reference: Reference,
    parameters: Sequence[Parameter],
    seed: int,
    given: Mapping[str, Array],
    wanted: Wanted | None = None,
    styles: Sequence[Style] = STYLES,
) -> Iterator[Inputs]:
    """A try for each style. The `given` buffers are not drawn. Several parameters may share a buffer."""
    for style in styles[: 1 if all(each.buffer in given for each in parameters) else None]:
        memory = dict(given)
        drawn = list(enumerate(zip(parameters, reference.roles, strict=True)))
        for place, (each, role) in sorted(drawn, key=lambda entry: -prod(entry[1][0].shape)):
            if each.buffer not in memory:
                memory[each.buffer] = _draw(each.type, each.shape, role, style, (seed, place))
        arrays = [view(memory[each.buffer], each.type, each.shape) for each in parameters]
        yield Inputs(arrays, reference, reference.evaluate(arrays, wanted))


def fairest(tries: Iterator[Inputs]) -> Inputs:
    """The first that is in the function's domain, or else the nearest."""
    tried = []
    for inputs in tries:
        if is_fair(inputs):
            return inputs
        tried.append(inputs)
    return max(tried, key=lambda each: (-len(each.evaluation.problems), each.finite_share))


def is_fair(inputs: Inputs) -> bool:
    return not inputs.evaluation.problems and inputs.finite_share >= _ENOUGH_FINITE


def require_defined(inputs: Inputs, function: str) -> None:
    """After a problem, no result is wrong."""
    if problems := inputs.evaluation.problems:
        raise UserError(
            f"{function} is not defined on these inputs: {problems[0]}; give others with --inputs"
        )


def _draw(type_: str, shape: Shape, role: Role, style: Style, seed: tuple[int, int]) -> Array:
    random = np.random.default_rng(seed)
    count = min(prod(shape), mmap.PAGESIZE * _PRIMES[seed[1] % len(_PRIMES)])
    draw = _floats if type_ in FLOATS else _integers
    values = draw(random, count, type_, role, style)
    if style.ties and role.is_compared and role.least is None and count:
        values = random.choice(values[:_TIED_VALUES], count)
    return values.reshape(shape) if count == prod(shape) else repeated(values, shape)


def _floats(random: np.random.Generator, count: int, type_: str, role: Role, style: Style) -> Array:
    values: Array = (
        random.standard_normal(count) if type_ == "f64" else random.standard_normal(count, np.float32)
    )
    values = (style.sign * np.abs(values) if style.sign else values) * (style.scale * role.scale)
    return to_stored(values, type_)


def _integers(random: np.random.Generator, count: int, type_: str, role: Role, style: Style) -> Array:
    kind = element(type_)
    if codes := _MICROSCALED_CODES.get(type_):
        return random.integers(*codes, count, np.uint8)
    if not isinstance(kind, Integer):
        is_switch = count == 1 and style.sign  # Both signs between them take both sides of a branch.
        return np.array([style.sign > 0], np.uint8) if is_switch else random.integers(0, 2, count, np.uint8)
    if style.is_wide and role.least is None:
        return kind.decode(np.frombuffer(bytearray(random.bytes(count * kind.stored.itemsize)), kind.stored))
    is_signed = kind.stored.kind == "i"
    stop = min(2 ** (kind.bits - is_signed), role.stop if role.stop is not None else _LARGEST_INTEGER)
    least = role.least if role.least is not None else -stop * (is_signed and style.sign <= 0)
    if role.least is None:
        least, stop = int(least * style.share), 0 if style.sign < 0 and is_signed else int(stop * style.share)
    else:
        stop = least + int((stop - least) * style.share)
    if role.is_distinct and stop > least:  # Any run as long as the range has each of its values once.
        return (
            least + np.resize(random.choice(stop - least, min(stop - least, count), False), count)
        ).astype(kind.stored)
    return random.integers(least, max(stop, least + 1), count).astype(kind.stored)
