"""Refuse a kernel that needs more than the target has, or the options allow."""

import math

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.resources import exceeded_limit
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.formats.stage import Job


def check_resources(dispatch: Dispatch, job: Job) -> None:
    target = job.options.applied_to(job.target)
    launch = attributes.get(dispatch.function, attributes.LAUNCH)
    if limit := exceeded_limit(launch["grid"], math.prod(launch["block"]), launch["shared_bytes"], target):
        raise error_at(dispatch.function, f"{dispatch.name} needs {limit}; choose a smaller configuration")
