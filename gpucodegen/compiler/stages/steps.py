"""Running the steps that stages and pipelines list.

A step is a function that rewrites IR in place, and its annotations say what it wants. First comes a
`Dispatch`, its function as an `ir.OpView`, or the `ir.Module`. Then may come the `Target` or the `Job`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from inspect import Parameter, signature

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.stages.watching import watched
from gpucodegen.formats.stage import Job

Step = Callable[..., None]


def run_on_dispatch(steps: Iterable[Step], dispatch: Dispatch, job: Job) -> None:
    for step in steps:
        subject = dispatch.function if _wants(step)[0] is ir.OpView else dispatch
        with dispatch.function.location, watched(step_name(step), lambda: dispatch.function, dispatch.name):
            step(subject, *_further_arguments(step, job))


def run_on_module(steps: Iterable[Step], module: ir.Module, job: Job) -> None:
    """Each step is done with every dispatch before the next begins."""
    for step in steps:
        if wants_module(step):
            with watched(step_name(step), lambda: module):
                step(module, *_further_arguments(step, job))
        else:
            for function in list(filter(_is_dispatch, module.body.operations)):
                run_on_dispatch([step], Dispatch(function), job)


def step_name(step: Step) -> str:
    return str(getattr(step, "func", step).__name__)  # It may be a functools.partial.


def wants_module(step: Step) -> bool:
    return _wants(step)[0] is ir.Module


def needs_job(step: Step) -> bool:
    return len(_wants(step)) > 1


def _is_dispatch(op: ir.OpView) -> bool:
    """Math expansion adds functions and globals that are not."""
    return attributes.CONFIG in op.attributes or attributes.LAUNCH in op.attributes


def _further_arguments(step: Step, job: Job) -> list[object]:
    return [job if wanted is Job else job.target for wanted in _wants(step)[1:]]


@cache
def _wants(step: Step) -> list[object]:
    first, *others = signature(step).parameters.values()
    return [first.annotation, *(each.annotation for each in others if each.default is Parameter.empty)]
