"""The arguments of a sample: ordinary values, and the special ones that compilers get wrong."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzz.values import ARGUMENT_BOUND, FLOATS
from gpucodegen.runtime.elements import COMPLEX, element
from gpucodegen.verify.float_formats import to_stored

Array = NDArray[Any]

# Each with its share of the programs.
SPECIALS = {"ties": 0.12, "infinities": 0.12, "masks": 0.1, "equal": 0.15, "extremes": 0.15}
UNBOUNDED = ("infinities", "masks")
_FEW = (-1.0, -0.0, 0.0, 1.0)
_MASK = -1e9


def drawn(
    arguments: Sequence[tuple[str, list[int]]], seed: int, specials: Collection[str], *, may_have_nan: bool
) -> list[Array]:
    """One sign shows an edge padded with zero, a NaN one masked by a product. Coarse values tie."""
    random, special = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    low, high = [(-1, 1), (-1, 1), (-1, 1), (-1, 0), (0, 1)][random.integers(5)]
    is_coarse, has_nan = random.random() < 0.3, random.random() < 0.1 and may_have_nan
    arrays: list[Array] = []
    for place, (type_, shape) in enumerate(arguments):
        unit = np.asarray(random.uniform(low, high, [*shape, *[2] * (type_ in COMPLEX)]))
        if "equal" in specials and (first := arguments.index((type_, shape))) < place:
            arrays.append(arrays[first].copy())
        elif type_ == "i1":
            arrays.append(np.asarray(abs(unit) < 0.5))
        elif type_ in FLOATS or type_ in COMPLEX:
            values = np.array((np.ceil(unit * 8) / 8 + 0.0 if is_coarse else unit) * ARGUMENT_BOUND)
            if "ties" in specials:
                values = np.array(special.choice(_FEW, values.shape))
            if type_ in COMPLEX:
                arrays.append(to_stored(values, COMPLEX[type_]).view(element(type_).stored).reshape(shape))
                continue
            if has_nan and values.size > 8:
                values.flat[random.integers(values.size)], has_nan = np.nan, False
            _add_special_floats(values, type_, specials, special)
            arrays.append(to_stored(values, type_))
        else:
            bits = int(type_.lstrip("ui"))
            scale = 2.5 if "ties" in specials else 8 if is_coarse else 2.0 ** (bits - 1)
            values = np.asarray(unit * scale).astype(f"int{bits}")
            if "extremes" in specials:
                ends = np.array([-(2 ** (bits - 1)), -1, 0, 1, 2 ** (bits - 1) - 1], values.dtype)
                values = np.where(special.random(shape) < 0.3, special.choice(ends, shape), values)
            arrays.append(values.view(element(type_).stored))
    return arrays


def _add_special_floats(
    values: Array, type_: str, specials: Collection[str], random: np.random.Generator
) -> None:
    """In about every other argument, so that most results stay finite."""
    if not values.size or random.random() < 0.5:
        return
    if "masks" in specials and type_ != "f16":
        rows = values.reshape(-1, *values.shape[-1:])
        rows[random.random(rows.shape) < 0.2] = _MASK
        rows[random.integers(len(rows))] = _MASK
    if "infinities" in specials:
        values.flat[random.integers(values.size, size=2)] = random.choice([-np.inf, np.inf], 2)
