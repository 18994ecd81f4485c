"""Holds `profile`'s bound to every time in the libraries' tables, none of which may be under it.

A profile takes seconds, so each row is first only configured. That gives a ceiling of its bound: every byte
of its tensors, and no product skipped. A row is profiled if its time is under the ceiling, or is one of those
nearest to it.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.known_times import H100, TABLES, TABLES_HELP, LibraryTime, built, library_times
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.module import load_dialects, parsed
from gpucodegen.compiler.stages.per_dispatch import DIALECTS
from gpucodegen.formats.target import Target
from gpucodegen.tools.profile.estimates import CONFIGURED
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.work import SizedDispatch

_NEAREST = 20


def bound_of(source: bytes, target: Target = H100) -> float:
    """Of its longest dispatch. Another plan may do without the others."""
    with built(source) as folder:
        profile = profile_folder(folder.path, target, ProfileOptions(workgroups=1))
    return max(each.bound_microseconds or 0 for each in profile.dispatches)


def ceiling_of(source: bytes) -> float:
    """For static sizes and 16-bit products."""
    assert H100.peak
    with parsed(compile_in_process(source, H100, until="configure")[CONFIGURED]) as module:
        load_dialects(*DIALECTS)
        work = [SizedDispatch(each, ()) for each in dispatches_of(module)]
        products, moved = max(each.products() for each in work), max(sum(each.most_bytes()) for each in work)
    return max(products / (H100.peak.rate("f16") * 1e6), moved / (H100.peak.gigabytes_per_second * 1e3))


def check(name: str, rows: list[LibraryTime], pool: ProcessPoolExecutor) -> bool:
    ceilings = dict(zip(rows, pool.map(ceiling_of, [row.shape.source for row in rows]), strict=True))
    ranked = sorted(rows, key=lambda row: row.microseconds / ceilings[row])
    in_doubt = ranked[: max(sum(row.microseconds < ceilings[row] for row in rows), _NEAREST)]
    bounds = dict(zip(in_doubt, pool.map(bound_of, [row.shape.source for row in in_doubt]), strict=True))
    most, worst = max((bound / row.microseconds, row.shape.name) for row, bound in bounds.items())
    print(f"{name}: {len(rows)} rows, {len(bounds)} profiled, bound / time up to {most:.2f} for {worst}")
    faults = [row for row, bound in bounds.items() if bound > min(row.microseconds, ceilings[row])]
    for row in faults:
        print(f"  {row.shape.name}: time {row.microseconds}, bound {bounds[row]}, ceiling {ceilings[row]}")
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bounds", description=__doc__)
    parser.add_argument("tables", type=Path, help=TABLES_HELP)
    tables = parser.parse_args().tables
    with ProcessPoolExecutor() as pool:
        holds = [check(name, library_times(tables, name), pool) for name in TABLES]
    raise SystemExit(not all(holds))


if __name__ == "__main__":
    main()
