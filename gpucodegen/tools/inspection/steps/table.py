"""What `gpucodegen steps` prints."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpucodegen.tools.inspection.steps.replay import StageRun, StepRun
from gpucodegen.tools.inspection.terminal import table


def stage_json(run: StageRun, *, with_hunks: bool) -> dict[str, Any]:
    steps = [
        {"step": step.step, "dispatch": step.dispatch, "seconds": step.seconds, **_sizes(step)}
        | (step.patch.to_json(context=3) if with_hunks and step.patch is not None else {})
        for step in run.steps
    ]
    outcome = {"seconds": run.seconds, "failure": run.failure, "is_as_built": run.is_as_built}
    return {"stage": run.stage.name, **outcome, "steps": steps}


def stage_lines(runs: Sequence[StageRun]) -> Iterator[str]:
    rows: list[Sequence[object]] = [("stage", "step", "dispatch", "ms", "lines", "removed", "added")]
    for run in runs:
        rows += [
            (run.stage.name, step.step, step.dispatch or "", _ms(step.seconds), *_sizes(step).values())
            for step in run.steps
        ]
        if run.seconds and (rest := run.seconds - sum(step.seconds for step in run.steps)) > 0:
            rows.append((run.stage.name, "(outside its steps)", "", _ms(rest)))
    rows.append(("total", "", "", _ms(sum(run.seconds or 0 for run in runs))))
    yield from table(rows, numeric=range(3, 7))
    if differing := [run.stage.name for run in runs if not run.is_as_built]:
        yield (
            f"note: the built files of {', '.join(differing)} are not what was made here: they are edited, "
            "overridden, out of date, or from other settings"
        )


def _sizes(step: StepRun) -> dict[str, int]:
    return {} if step.patch is None else {"lines": step.patch.new.text.count("\n"), **step.patch.counts}


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:.1f}"
