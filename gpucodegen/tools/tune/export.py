"""Writes candidates, and the code that times them, to a folder for a machine with a GPU."""

import json
from collections.abc import Iterator
from pathlib import Path

from gpucodegen.build.cache.keys import digest
from gpucodegen.build.folders.files import names_in
from gpucodegen.build.folders.output_folder import OutputFolder
from gpucodegen.build.project import PACKAGE, RUNTIME_CODE
from gpucodegen.errors import UserError
from gpucodegen.runtime.timing.candidates import BUILDS
from gpucodegen.runtime.timing.results import CANDIDATE, FORMAT, Candidate
from gpucodegen.tools.tune.trial import Outcome

_TO_RUN = ("launch.json", "kernel.cubin", "kernel.hsaco", "kernel.ll", "constants/*.bin")
_SCRIPT = '''\
"""Times the candidates in this folder. See `python run.py --help`."""

from pathlib import Path

from gpucodegen.runtime.timing.candidates import main

raise SystemExit(main(Path(__file__).parent))
'''


def check_destination(folder: Path, target: str) -> None:
    """Several kernels may share it."""
    holds_candidates = OutputFolder(folder).record("code") or any(folder.glob(f"{BUILDS}/*/*/**/{CANDIDATE}"))
    if names_in(folder) and not holds_candidates:
        raise UserError(f"{folder}: holds something other than candidates; export to another folder")
    if other := next((each.name for each in folder.glob(f"{BUILDS}/*/*") if each.name != target), None):
        raise UserError(
            f"{folder}: holds candidates for {other}; export those for {target} to another folder"
        )


def export(outcome: Outcome, folder: Path) -> int:
    """In place of the kernel's earlier candidates. Returns their number."""
    kept = [trial for ranking in outcome.rankings for trial in ranking.candidates if not trial.dropped]
    untuned = [("untuned", ranking.untuned) for ranking in outcome.rankings[:1]]
    files: dict[str, bytes] = {}
    for label, trial in untuned + [(f"c{number:03}", trial) for number, trial in enumerate(kept, 1)]:
        built = f"{BUILDS}/{label}/{outcome.target}/{outcome.kernel}"
        tuning = trial.tuning.given()
        dispatch = trial.dispatch if tuning else None
        candidate = Candidate(
            format=FORMAT, kernel=outcome.kernel, sizes=outcome.sizes, dispatch=dispatch, tuning=tuning
        )
        files |= _read(trial.attempt.path, _TO_RUN, built)
        files[f"{built}/{CANDIDATE}"] = json.dumps(candidate).encode()
    exported, job = OutputFolder(folder), f"candidates-{digest(outcome.kernel.encode())}"
    code = {"run.py": _SCRIPT.encode()} | _read(PACKAGE, RUNTIME_CODE, PACKAGE.name)
    exported.adopt("code", code)
    exported.adopt(job, _earlier_candidates(outcome, folder))
    exported.write("code", code)
    exported.write(job, files)
    return len(kept)


def _earlier_candidates(outcome: Outcome, folder: Path) -> Iterator[str]:
    for build in folder.glob(f"{BUILDS}/*"):
        if ((built := build / outcome.target / outcome.kernel) / CANDIDATE).exists():
            files = (file for pattern in (*_TO_RUN, CANDIDATE) for file in built.glob(pattern))
            yield from (file.relative_to(folder).as_posix() for file in files)


def _read(source: Path, patterns: tuple[str, ...], destination: str) -> dict[str, bytes]:
    files = (file for pattern in patterns for file in sorted(source.glob(pattern)))
    return {f"{destination}/{file.relative_to(source)}": file.read_bytes() for file in files}
