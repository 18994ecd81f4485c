"""Writes candidates, and the code that times them, to a folder for a machine with a GPU."""

import json
import shutil
from pathlib import Path

from gpucodegen.build.project import PACKAGE
from gpucodegen.errors import UserError
from gpucodegen.timing.candidates import BUILDS
from gpucodegen.timing.results import CANDIDATE, FORMAT, Candidate
from gpucodegen.tune.trial import Outcome

_CODE = ("__init__.py", "errors.py", "model/__init__.py", "model/plan.py", "runtime/*.py", "timing/*.py")
_TO_RUN = ("launch.json", "kernel.cubin", "kernel.hsaco", "kernel.ll", "constants/*.bin")
_SCRIPT = '''\
"""Times the candidates in this folder. See `python run.py --help`."""

from pathlib import Path

from gpucodegen.timing.candidates import main

raise SystemExit(main(Path(__file__).parent))
'''


def check_destination(folder: Path, target: str) -> None:
    """Several kernels may share it."""
    script = folder / "run.py"
    if folder.exists() and any(folder.iterdir()) and not (script.exists() and script.read_text() == _SCRIPT):
        raise UserError(f"{folder}: holds something other than candidates; export to another folder")
    if other := next((each.name for each in folder.glob(f"{BUILDS}/*/*") if each.name != target), None):
        raise UserError(
            f"{folder}: holds candidates for {other}; export those for {target} to another folder"
        )


def export(outcome: Outcome, folder: Path) -> int:
    """In place of the kernel's earlier candidates. Returns their number."""
    _copy(PACKAGE, _CODE, folder / PACKAGE.name)
    (folder / "run.py").write_text(_SCRIPT)
    for build in folder.glob(f"{BUILDS}/*"):
        earlier = build / outcome.target / outcome.kernel
        for file in (file for pattern in (*_TO_RUN, CANDIDATE) for file in earlier.glob(pattern)):
            file.unlink()
    kept = [trial for ranking in outcome.rankings for trial in ranking.candidates if not trial.dropped]
    untuned = [("untuned", ranking.untuned) for ranking in outcome.rankings[:1]]
    for label, trial in untuned + [(f"c{number:03}", trial) for number, trial in enumerate(kept, 1)]:
        built = folder / BUILDS / label / outcome.target / outcome.kernel
        _copy(trial.attempt.path, _TO_RUN, built)
        tuning = trial.tuning.given()
        dispatch = trial.dispatch if tuning else None
        candidate = Candidate(
            format=FORMAT, kernel=outcome.kernel, sizes=outcome.sizes, dispatch=dispatch, tuning=tuning
        )
        (built / CANDIDATE).write_text(json.dumps(candidate))
    return len(kept)


def _copy(source: Path, patterns: tuple[str, ...], destination: Path) -> None:
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        copy = destination / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
