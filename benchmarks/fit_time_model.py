"""Fits the constants of the model of time, and reports its error on rows that it was not fitted to.

The tables are linear.csv (m, n, k, microseconds) and prefill.csv (batch, heads, kv_heads, head_size, keys,
microseconds), of libraries on an H100. Each row is compiled, and the estimate of our plan is held to the
library's time. The kernels of "Speed on an H200" in docs/reference/measurements.md are held to our own times.
The constants decide the plans, so run it again after changing them, until they settle. With --bounds, it
instead holds `profile`'s bound to the libraries' times, none of which may be under it.
"""

import argparse
import csv
import math
import random
import re
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.llm_shapes import Linear, Prefill
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.performance.time_model import FITTED, Constants, Demand, microseconds
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.profile.default_sizes import launches_of_a_call
from gpucodegen.tools.profile.estimates import demands_in
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions

ROOT = Path(__file__).parents[1]
H100 = load_target("sm_90")
assert H100.peak
H200 = H100.model_copy(update={"peak": H100.peak.model_copy(update={"gigabytes_per_second": 4800})})
_SHAPES = {"linear": Linear, "prefill": Prefill}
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


@contextmanager
def _built(source: bytes) -> Iterator[BuiltFolder]:
    with TemporaryDirectory() as scratch:
        for name, content in compile_in_process(source, H100.name).items():
            Path(scratch, name).write_bytes(content)
        yield BuiltFolder(scratch)


def demands_of(source: bytes) -> list[Demand]:
    with _built(source) as folder, demands_in(folder, H100) as demands:
        found = []
        for launch in launches_of_a_call(folder, {}):
            (profile,) = profile_folder(
                folder.path, H100, ProfileOptions(), only=launch.dispatch["name"]
            ).dispatches
            found.append(demands.of(launch, profile))
    return [each for each in found if each]


def bound_of(source: bytes, target: Target = H100) -> float:
    """Of its longest dispatch. Another plan may do without the others."""
    with _built(source) as folder:
        profile = profile_folder(folder.path, target, ProfileOptions(workgroups=2))
    return max(each.bound_microseconds or 0 for each in profile.dispatches)


def library_times(table: Path, count: int) -> list[tuple[Linear | Prefill, float]]:
    with table.open() as file:
        records = random.Random(1).sample(list(csv.DictReader(file)), count)
    kind = _SHAPES[table.stem]
    return [
        (kind(*(int(each[field]) for field in kind._fields)), float(each["microseconds"])) for each in records
    ]


def library_rows(table: Path, count: int, pool: ProcessPoolExecutor) -> list[Row]:
    times = library_times(table, count)
    launches = pool.map(demands_of, [shape.source for shape, _ in times])
    return [
        Row(shape.name, each, H100, time, _besides(shape))
        for (shape, time), each in zip(times, launches, strict=True)
    ]


def check_bounds(table: Path, count: int, pool: ProcessPoolExecutor) -> bool:
    times = library_times(table, count)
    bounds = pool.map(bound_of, [shape.source for shape, _ in times])
    most, name = max((bound / time, shape.name) for (shape, time), bound in zip(times, bounds, strict=True))
    print(f"{table.stem}, {count} rows: the bound is at most {most:.2f} of the time, for {name}")
    return most <= 1


def _besides(shape: Linear | Prefill) -> float:
    """By a linear regression, the prefill times have a floor, and grow with the keys and values alone."""
    if isinstance(shape, Linear):
        return 0
    return _PREFILL_FLOOR + shape.batch * shape.kv_heads * shape.keys * _PREFILL_FOR_EACH_KEY


def own_times() -> dict[str, str]:
    text = (ROOT / "docs/reference/measurements.md").read_text().partition("## Speed on an H200")[2]
    return dict(re.findall(r"^\| `(\S+)` \| (\d+) \|", text.partition("\n#")[0], re.M))


def own_rows(pool: ProcessPoolExecutor) -> list[Row]:
    times = own_times()
    launches = pool.map(demands_of, [(ROOT / f"kernels/{name}.mlir").read_bytes() for name in times])
    return [Row(name, each, H200, float(times[name])) for name, each in zip(times, launches, strict=True)]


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
    parser.add_argument("tables", type=Path, help="the folder with linear.csv and prefill.csv")
    parser.add_argument("--count", type=int, default=300, help="rows of each table; half are held out")
    parser.add_argument("--bounds", action="store_true", help="check the bounds, and fit nothing")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        if options.bounds:
            holds = [check_bounds(options.tables / f"{kind}.csv", options.count, pool) for kind in _SHAPES]
            raise SystemExit(not all(holds))
        groups = {kind: library_rows(options.tables / f"{kind}.csv", options.count, pool) for kind in _SHAPES}
        groups["H200"] = own_rows(pool)
    constants = fit([rows[::2] for rows in groups.values()])
    print(*(f"{name} = {value:.3g}" for name, value in asdict(constants).items()), sep="\n")
    for kind, rows in groups.items():
        print(f"{kind}, {len(rows[1::2])} rows held out")
        print(f"  with these constants: {summary(rows[1::2], constants)}")
        print(f"  with the product's:   {summary(rows[1::2], FITTED)}")


if __name__ == "__main__":
    main()
