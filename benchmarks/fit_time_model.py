"""Fits the constants of the model of time, and reports its error on rows that it was not fitted to.

Each row of the libraries' tables is compiled, and the estimate of our plan is held to the library's time.
Our own kernels are held to our own times. The constants decide the plans, so run it again after changing
them, until they settle.
"""

import argparse
import math
import random
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.known_times import (
    H100,
    H200,
    TABLES_HELP,
    LibraryTime,
    built,
    corpus_source,
    library_times,
    own_times,
)
from benchmarks.llm_shapes import Decode, Linear, Prefill
from gpucodegen.compiler.performance.time_model import FITTED, Constants, Demand, microseconds
from gpucodegen.formats.target import Target
from gpucodegen.tools.profile.default_sizes import whole_call
from gpucodegen.tools.profile.estimates import demands_in
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions

# A row that our plan loses to the library by far says nothing of the chip, so errors past this count little.
_OUTLIER = 0.1
# Towards the hardware's published figures, for what the times hardly tell apart.
_PRIOR = Constants(2, 0.7, 0.5, 1.5, 0.3, 1, 0.8, 0.8, 0.9, 0.9, 2, 110e3, 240e3, 5)
_PRIOR_WEIGHT = 0.001
_BOOST = 1980 / 1830  # The H100's highest clock, over that of its stated peaks. No share can be more.
_PREFILL_FLOOR, _PREFILL_FOR_EACH_KEY = 10, 0.45e-3  # In microseconds.


class Row(NamedTuple):
    name: str
    launches: list[Demand]
    target: Target
    measured: float
    besides: float = 0  # What the measurement holds that is not the kernel's.

    def error(self, constants: Constants) -> float:
        """As the logarithm of the estimate over the measured time."""
        estimate = sum(microseconds(each, self.target, constants) for each in self.launches)
        return math.log((estimate + self.besides) / self.measured)


def demands_of(source: bytes) -> list[Demand]:
    with built(source) as folder, demands_in(folder, H100) as demands:
        found = []
        for launch in whole_call(folder, {}).launches:
            (profile,) = profile_folder(
                folder.path, H100, ProfileOptions(), only=launch.dispatch["name"]
            ).dispatches
            found.append(demands.of(launch, profile))
    return [each for each in found if each]


def library_rows(times: Sequence[LibraryTime], pool: ProcessPoolExecutor) -> list[Row]:
    launches = pool.map(demands_of, [shape.source for shape, _ in times])
    return [
        Row(shape.name, each, H100, time, _besides(shape))
        for (shape, time), each in zip(times, launches, strict=True)
    ]


def _besides(shape: Linear | Prefill | Decode) -> float:
    """By a linear regression, the prefill times have a floor, and grow with the keys and values alone."""
    if not isinstance(shape, Prefill):
        return 0
    return _PREFILL_FLOOR + shape.batch * shape.kv_heads * shape.keys * _PREFILL_FOR_EACH_KEY


def own_rows(pool: ProcessPoolExecutor) -> list[Row]:
    times = own_times()
    launches = pool.map(demands_of, map(corpus_source, times))
    return [Row(name, each, H200, times[name]) for name, each in zip(times, launches, strict=True)]


def fit(groups: Sequence[Sequence[Row]]) -> Constants:
    """By coordinate descent in ever smaller ratios. Each group weighs as the root of its number of rows."""
    prior, weights = asdict(_PRIOR), [math.sqrt(len(rows)) for rows in groups]

    def loss(constants: Constants) -> float:
        if any(value > _BOOST for name, value in asdict(constants).items() if name.endswith("_share")):
            return math.inf
        errors = ([math.log1p((row.error(constants) / _OUTLIER) ** 2) for row in rows] for rows in groups)
        strays = sum(
            (math.log(value / prior[name]) / _OUTLIER) ** 2 for name, value in asdict(constants).items()
        )
        return statistics.fmean(map(statistics.fmean, errors), weights) + _PRIOR_WEIGHT * strays

    best, least = _PRIOR, loss(_PRIOR)
    for ratio in (1.3, 1.1, 1.03, 1.01):
        before = math.inf
        while least < before:
            before = least
            for name, factor in ((name, factor) for name in prior for factor in (ratio, 1 / ratio)):
                if (tried := loss(moved := replace(best, **{name: getattr(best, name) * factor}))) < least:
                    best, least = moved, tried
    return best


def summary(rows: Sequence[Row], constants: Constants) -> str:
    errors = [abs(math.expm1(row.error(constants))) for row in rows]
    ninetieth = statistics.quantiles(errors, n=10, method="inclusive")[-1]
    return f"{statistics.median(errors):.1%} at the median, {ninetieth:.1%} at the 90th percentile"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit_time_model", description=__doc__)
    parser.add_argument("tables", type=Path, help=TABLES_HELP)
    parser.add_argument("--count", type=int, default=300, help="rows of each table; half are held out")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        groups = {
            name: library_rows(
                random.Random(1).sample(library_times(options.tables, name), options.count), pool
            )
            for name in ("linear", "prefill")
        }
        groups["H200"] = own_rows(pool)
    constants = fit([rows[::2] for rows in groups.values()])
    print(*(f"{name} = {value:.3g}" for name, value in asdict(constants).items()), sep="\n")
    for kind, rows in groups.items():
        print(f"{kind}, {len(rows[1::2])} rows held out")
        print(f"  with these constants: {summary(rows[1::2], constants)}")
        print(f"  with the product's:   {summary(rows[1::2], FITTED)}")


if __name__ == "__main__":
    main()
