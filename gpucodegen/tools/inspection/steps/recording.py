"""Runs a stage and records each of its steps. It loads MLIR, so it runs in a worker."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from gpucodegen.build.in_process import run_stage
from gpucodegen.compiler.stages.table import Stage
from gpucodegen.compiler.stages.watching import Snapshot, watching
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import Files
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning
from gpucodegen.tools.inspection.steps.snapshots import text_of


class _Recorder:
    """Writes as it goes, so that after an abort the folder still tells how far the stage got.

    Step N has N.json from its start, with `seconds` once it ends, and then its IR in N.ir.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = 0
        self.own_seconds = 0.0

    @contextmanager
    def __call__(self, step: str, dispatch: str | None, snapshot: Snapshot) -> Iterator[None]:
        entered, entry = time.perf_counter(), self._folder / f"{self._count}.json"
        self._count += 1
        entry.write_text(json.dumps({"step": step, "dispatch": dispatch}))
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        entry.with_suffix(".ir").write_bytes(text_of(snapshot()))
        entry.write_text(json.dumps({"step": step, "dispatch": dispatch, "seconds": seconds}))
        self.own_seconds += time.perf_counter() - entered - seconds


def record_stage(
    stage: Stage, inputs: Files, target: Target, options: Options, tuning: Mapping[str, Tuning], folder: Path
) -> tuple[Files, float]:
    """The stage's files, and the seconds that it would have taken unwatched."""
    import_module(f"gpucodegen.compiler.stages.{stage.module}")
    recorder, start = _Recorder(folder), time.perf_counter()
    with watching(recorder):
        files = run_stage(stage, inputs, target, options, tuning)
    return files, time.perf_counter() - start - recorder.own_seconds
