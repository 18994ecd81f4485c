"""Every step that can be run by name, found in the stages and the pipelines themselves."""

from collections import Counter
from dataclasses import dataclass, field
from importlib import import_module
from inspect import getdoc, getmodule

from gpucodegen.compiler.pipelines.directed.choice import DIRECTED
from gpucodegen.compiler.pipelines.selection import STRATEGIES
from gpucodegen.compiler.stages.steps import Step, step_name
from gpucodegen.compiler.stages.table import EVERY_STAGE


@dataclass
class Entry:
    step: Step
    stage: str
    pipelines: list[str] = field(default_factory=list)  # None, if the stage runs it for all.


def registered_steps() -> dict[str, Entry]:
    """In the order of the stages. Different steps of one name get that of a pipeline in front."""
    entries: dict[Step, Entry] = {}
    for stage in EVERY_STAGE:
        for pipeline in (*STRATEGIES, *DIRECTED):
            listed = getattr(pipeline, stage.name, ())
            for step in () if callable(listed) else listed:  # `configure` is a method.
                users = entries.setdefault(step, Entry(step, stage.name)).pipelines
                users += [] if pipeline.name in users else [pipeline.name]
        for step in getattr(import_module(f"gpucodegen.compiler.stages.{stage.module}"), "STEPS", ()):
            entries.setdefault(step, Entry(step, stage.name))
    counts = Counter(map(step_name, entries))
    prefixes = {step: f"{[*each.pipelines, each.stage][0]}." for step, each in entries.items()}
    return {
        prefixes[step] * (counts[step_name(step)] > 1) + step_name(step): each
        for step, each in entries.items()
    }


def described_steps() -> list[dict[str, object]]:
    return [
        {"stage": entry.stage, "step": name, "pipelines": entry.pipelines, "summary": _summary(entry.step)}
        for name, entry in registered_steps().items()
    ]


def _summary(step: Step) -> str:
    """Its docstring's first line, or else its module's."""
    function = getattr(step, "func", step)
    return (getdoc(function) or getdoc(getmodule(function)) or "").partition("\n")[0]
