"""A step is a function that rewrites IR in place. A stage lists its steps with what to call each on:

    on_dispatch(flatten_accesses)           flatten_accesses(dispatch), for each dispatch
    on_function.with_target(lower_threads)  lower_threads(dispatch.function, job.target), for each dispatch
    on_module.with_job(lower_math)          lower_math(module, job), once

`gpucodegen steps` and `opt` know a step by its function's name.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.stages.watching import watched
from gpucodegen.formats.stage import Job
from gpucodegen.formats.target import Target

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Step:
    rewrite: Callable[..., None]
    scope: "Scope[Any]"
    call: Callable[[Any, Job], None] = field(compare=False)
    needs_target: bool = True

    @property
    def name(self) -> str:
        return self.rewrite.__name__

    def run_on(self, dispatch: Dispatch, job: Job) -> None:
        assert self.scope.subject_in, f"{self.name} takes the whole module"
        with dispatch.function.location, watched(self.name, lambda: dispatch.function, dispatch.name):
            self.call(self.scope.subject_in(dispatch), job)


@dataclass(frozen=True)
class Scope(Generic[Subject]):
    """What a step rewrites. Each method makes a step of a function with one signature."""

    subject_in: Callable[[Dispatch], Subject] | None  # None for the whole module.

    def __call__(self, rewrite: Callable[[Subject], None]) -> Step:
        return Step(rewrite, self, lambda subject, _: rewrite(subject), needs_target=False)

    def with_target(self, rewrite: Callable[[Subject, Target], None]) -> Step:
        return Step(rewrite, self, lambda subject, job: rewrite(subject, job.target))

    def with_job(self, rewrite: Callable[[Subject, Job], None]) -> Step:
        return Step(rewrite, self, rewrite)


on_module = Scope[ir.Module](None)
on_dispatch = Scope[Dispatch](lambda dispatch: dispatch)
on_function = Scope[ir.OpView](lambda dispatch: dispatch.function)


def run_on_module(steps: Iterable[Step], module: ir.Module, job: Job) -> None:
    """Each step is done with every dispatch before the next begins."""
    for step in steps:
        if step.scope is on_module:
            with watched(step.name, lambda: module):
                step.call(module, job)
        else:
            for function in list(filter(_is_dispatch, module.body.operations)):
                step.run_on(Dispatch(function), job)


def _is_dispatch(op: ir.OpView) -> bool:
    """Math expansion adds functions and globals that are not."""
    return attributes.CONFIG in op.attributes or attributes.LAUNCH in op.attributes
