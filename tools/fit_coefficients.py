"""Regenerate gpucodegen/compiler/mathlib/functions/coefficients.py: `python tools/fit_coefficients.py`.

Each polynomial is the shortest whose own error stays under a fraction of the result's last place. It is
a weighted least-squares fit at Chebyshev nodes, which comes close to the minimax one. The coefficients
are rounded one at a time, lowest first, and the rest refitted to make up for each rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf  # type: ignore[import-untyped]

from gpucodegen.compiler.mathlib.formats import F32, F64, Format

OUTPUT = Path(__file__).parent.parent / "gpucodegen" / "mathlib" / "coefficients.py"
NODES = 120
MAX_TERMS = 28
TOLERANCE = 0.4  # Of the largest relative error that one rounding makes.

mp.dps = 80
Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    target: Function
    weight: Function  # The relative error of the result for each unit of error in the polynomial.
    intervals: dict[Format, tuple[float, float]]


def both(low: float, high: float) -> dict[Format, tuple[float, float]]:
    return {F32: (low, high), F64: (low, high)}


def odd(function: Function, name: str, limit: float) -> Fit:
    return Fit(
        name.upper(),
        f"{name}(x) = x + x^3 P(x^2) for |x| <= {limit}",
        lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
        both(0, limit**2),
    )


def erfc_factor(t: mpf) -> mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (2 * x + 1)


QUARTER_PI = 0.8  # With room for the rounding in the choice of quadrant.
FITS = [
    Fit(
        "EXP",
        "e^x = 1 + x + x^2 P(x) for |x| <= log(2) / 2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        both(-0.3467, 0.3467),
    ),
    Fit(
        "LOG",
        "log(1 + x) = x + x^2 P(x) for 1 + x between sqrt(1/2) and sqrt(2)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        both(-0.2929, 0.4143),
    ),
    Fit(
        "ATANH",
        "2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2) for |x| <= 0.1716, with ten extra bits",
        lambda s: (2 * mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 2 - 2 * s / 3) / s**2,
        lambda s: 2**10 * s**2 / 2,
        both(0, 0.1716**2),
    ),
    odd(mp.sin, "sin", QUARTER_PI),
    Fit(
        "COS",
        f"cos(x) = 1 + x^2 P(x^2) for |x| <= {QUARTER_PI}",
        lambda s: (mp.cos(mp.sqrt(s)) - 1) / s,
        lambda s: s / mp.cos(mp.sqrt(s)),
        both(0, QUARTER_PI**2),
    ),
    odd(mp.tan, "tan", QUARTER_PI),
    odd(mp.asin, "asin", 0.5),
    odd(mp.atan, "atan", 1),
    odd(mp.sinh, "sinh", 1),
    odd(mp.tanh, "tanh", 0.625),
    Fit(
        "ERF",
        "erf(x) = x + x P(x^2) for |x| <= 1",
        lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1,
        lambda s: mp.sqrt(s) / mp.erf(mp.sqrt(s)),
        both(0, 1),
    ),
    Fit(
        "LOG2_ERFC",
        "erf(x) = 1 - 2^P(x - 1) for x from 1 to 4",
        lambda t: mp.log(mp.erfc(t + 1), 2),
        lambda t: mp.erfc(t + 1) * mp.ln2,
        {F32: (0, 3)},
    ),
    Fit(
        "ERFC",
        "erfc(x) = (1 + P((x - 3) / (x + 3))) e^(-x^2) / (2x + 1) from 1/2 to where it underflows",
        lambda t: erfc_factor(t) - 1,
        lambda t: 1 / erfc_factor(t),
        {F32: (-0.7143, 0.5472), F64: (-0.7143, 0.8033)},
    ),
]


def fit_polynomial(fit: Fit, format: Format) -> list[float]:
    low, high = fit.intervals[format]
    nodes = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / (2 * NODES)) ** 2 for i in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    wanted = [weight * fit.target(x) for x, weight in zip(nodes, weights, strict=True)]
    columns = [weights]
    while len(columns) <= MAX_TERMS:
        coefficients, error = rounded_least_squares(columns, wanted, format)
        if error < TOLERANCE * 2.0**-format.precision:
            return coefficients
        columns.append([entry * x for entry, x in zip(columns[-1], nodes, strict=True)])
    raise ValueError(f"{fit.name} needs more than {MAX_TERMS} terms in f{format.width}")


def rounded_least_squares(
    columns: list[list[mpf]], wanted: list[mpf], format: Format
) -> tuple[list[float], mpf]:
    """The coefficients of the columns, and the largest error that they leave."""
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    coefficients = []
    for first, column in enumerate(columns):
        projections = [mp.fdot(other, wanted) for other in columns[first:]]
        coefficients.append(format.nearest(mp.lu_solve(gram[first:, first:], projections)[0]))
        wanted = [rest - coefficients[-1] * entry for rest, entry in zip(wanted, column, strict=True)]
    return coefficients, max(map(abs, wanted))


def source_of(fit: Fit) -> str:
    lines = [f"# {fit.meaning}.", f"{fit.name} = {{"]
    for format in fit.intervals:
        digits = 9 if format == F32 else 17  # Enough to read back as the same float.
        numbers = [f"{coefficient:.{digits}g}," for coefficient in fit_polynomial(fit, format)]
        rows = [" " * 8 + " ".join(numbers[start : start + 4]) for start in range(0, len(numbers), 4)]
        lines += [f"    {format.width}: (", *rows, "    ),"]
    return "\n".join([*lines, "}  # fmt: skip"])


if __name__ == "__main__":
    header = '"""Polynomials by width of float, constant term first. Written by tools/fit_coefficients.py."""'
    OUTPUT.write_text("\n\n".join([header, *map(source_of, FITS)]) + "\n")
