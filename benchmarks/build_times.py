"""Times builds beside iree-compile, and prints the table in docs/reference/measurements.md."""

import argparse
import os
import platform
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from itertools import count, cycle
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from benchmarks.build_times_commands import Cost, Snakemake, cost_of, iree_build

ROOT = Path(__file__).parents[1]
DOC = ROOT / "docs/reference/measurements.md"
MARKER = "<!-- figures -->"
EMPTY_WORKFLOW = 'rule all:\n    input: "Snakefile"\n'


def write_kernels(build: Snakemake, sources: Sequence[Path], number: int) -> None:
    """Each copy's function has a name of its own, so that no copy finds another's work in the store."""
    (build.folder / "kernels").mkdir()
    for index, source in zip(range(number), cycle(sources)):
        write_renamed(source, build.folder / f"kernels/{index}.mlir", f"main{index}")


def write_renamed(source: Path, file: Path, function: str) -> None:
    text, changes = re.subn(r"@main\b", f"@{function}", source.read_text())
    if not changes:
        sys.exit(f"{source}: has no function called main")
    file.write_text(text)


def median_cost(runs: int, action: Callable[[], object], prepare: Callable[[], object] = tuple) -> Cost:
    costs = []
    for _ in range(runs):
        prepare()
        costs.append(cost_of(action))
    return median_low(costs)


@dataclass(frozen=True)
class Rows:
    """Judges by wall time, unless other work shared the cores and made that meaningless."""

    by_cpu: bool

    def plain(self, what: str, cost: Cost) -> str:
        return f"| {what} | {cost.wall:.2f} | {cost.cpu:.2f} | | |"

    def ratio(self, what: str, cost: Cost, other: Cost, whose: str, aim: float) -> str:
        return self._judged(what, cost, self._seconds(cost) / self._seconds(other), f"times {whose}", aim)

    def excess(self, what: str, cost: Cost, other: Cost, aim: float) -> str:
        return self._judged(what, cost, self._seconds(cost) - self._seconds(other), "s more", aim)

    def _seconds(self, cost: Cost) -> float:
        return cost.cpu if self.by_cpu else cost.wall

    def _judged(self, what: str, cost: Cost, result: float, unit: str, aim: float) -> str:
        verdict = f"at most {aim:g}: {'met' if result <= aim else 'missed'}"
        return f"| {what} | {cost.wall:.2f} | {cost.cpu:.2f} | {result:.2f} {unit} | {verdict} |"


def time_by_stage(build: Snakemake) -> str:
    seconds: dict[str, float] = defaultdict(float)
    for log in (build.folder / "build").rglob("*.log"):
        for stage, time in re.findall(r"^(\w+): ran in (.*) s$", log.read_text(), re.MULTILINE):
            seconds[stage] += float(time)
    return ", ".join(
        f"{stage} {time:.1f}" for stage, time in sorted(seconds.items(), key=lambda item: -item[1])
    )


def small_changes(
    rows: Rows, build: Snakemake, empty: Snakemake, sources: Sequence[Path], edited: Path
) -> Iterator[str]:
    (empty.folder / "Snakefile").write_text(EMPTY_WORKFLOW)
    write_kernels(build, sources, 50)
    build.build("job_per=kernel")
    names = (f"edit{number}" for number in count())
    floor = median_cost(7, empty.run)
    nothing = median_cost(7, build.build)
    edit = median_cost(
        7, build.build, lambda: write_renamed(edited, build.folder / "kernels/0.mlir", next(names))
    )
    yield rows.plain("Snakemake on an empty workflow", floor)
    yield rows.ratio("Nothing to do, 50 kernels x 2 targets", nothing, floor, "that", 2)
    yield rows.excess(f"One kernel edited ({edited.parent.name})", edit, nothing, 1.5)


def measure(corpus: Path, scratch: Path, cores: int, runs: int, times: int) -> Iterator[str]:
    every = sorted(corpus.absolute().rglob("*.mlir"))
    sources = iree_build(every, cores)  # This also brings IREE into memory.
    build = Snakemake(scratch / "corpus", cores)
    write_kernels(build, sources, len(sources))

    def remove(*folders: str) -> Callable[[], object]:
        return lambda: [shutil.rmtree(build.folder / name, ignore_errors=True) for name in folders]

    iree = median_cost(runs, lambda: iree_build(sources, cores))
    by_kernel = median_cost(runs, lambda: build.build("job_per=kernel"), remove("build", "cache"))
    cold = median_cost(runs, build.build, remove("build", "cache"))
    stages = time_by_stage(build)
    warm = median_cost(5, build.build, remove("build"))

    version = metadata.version("iree-base-compiler")
    yield f"{len(sources)} kernels (IREE {version} refuses {len(every) - len(sources)} more) x 2 targets,"
    yield f"on {cores} cores of {processor()}, with Python {platform.python_version()} and `--runs {runs}`.\n"
    share = iree.cpu / (iree.wall * cores)
    rows = Rows(by_cpu=share < 0.8)
    if rows.by_cpu:
        yield f"The machine was busy: IREE got {share:.0%} of the cores. So the results compare CPU time.\n"
    yield "| | Wall, s | CPU, s | Result | Aim |\n| --- | --- | --- | --- | --- |"
    yield rows.plain("iree-compile and ptxas", iree)
    yield rows.ratio("Cold build", cold, iree, "IREE's", 0.7)
    yield rows.ratio("Cold build, `job_per=kernel`", by_kernel, iree, "IREE's", 0.7)
    yield rows.ratio("Rebuild from a warm cache", warm, iree, "IREE's", 0.25)
    edited = sorted(sources, key=lambda file: file.stat().st_size)[len(sources) // 2]
    yield from small_changes(
        rows, Snakemake(scratch / "50", cores), Snakemake(scratch / "0", cores), sources, edited
    )
    if times > 1:
        large = Snakemake(scratch / "large", cores)
        write_kernels(large, sources, times * len(sources))
        yield rows.ratio(
            f"{times} times the corpus", median_cost(1, large.build), cold, "the cold build", 1.1 * times
        )
        sizes = f"{large.worker_bytes / 1e6:.0f} MB, against {build.worker_bytes / 1e6:.0f} for the corpus"
        verdict = "met" if large.worker_bytes < 600e6 else "missed"
        yield f"| Its largest worker | | | {sizes} | under 600: {verdict} |"
    yield f"\nWall seconds on the workers in the cold build: {stages}."


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT / "tests" / "cases" / "exported")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--runs", type=int, default=3, help="of each cold build; the median counts")
    parser.add_argument("--times", type=int, default=10, help="the corpus, in the large build; 1 skips it")
    parser.add_argument("--write", action="store_true", help=f"put the table into {DOC.relative_to(ROOT)}")
    arguments = parser.parse_args()
    # Both compilers would otherwise use spare cores: IREE for its threads, and we for Snakemake itself.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    table = ""
    with TemporaryDirectory() as scratch:
        for line in measure(
            arguments.corpus, Path(scratch), arguments.cores, arguments.runs, arguments.times
        ):
            print(line, flush=True)
            table += f"{line}\n"
    if arguments.write:
        before, _, after = DOC.read_text().split(MARKER)
        DOC.write_text(f"{before}{MARKER}\n{table}{MARKER}{after}")


if __name__ == "__main__":
    main()
