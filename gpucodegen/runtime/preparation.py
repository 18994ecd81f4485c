"""Runs the launches that depend on weights alone when a function is loaded, in place of on every call."""

from collections.abc import Collection
from typing import Any

from gpucodegen.runtime.device import Buffer, Device
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Function
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import resolve


def prepared(
    function: Function,
    weights: dict[str, Buffer],
    fixed: Collection[str],
    folder: BuiltFolder,
    device: Device[Any],
) -> Function:
    """What is left for each call. Their results join the `weights`, of which the `fixed` cannot change."""
    temporaries = {each["buffer"]: each for each in function["temporaries"]}
    known, steps = {*fixed, *temporaries}, []
    for step in function["steps"]:
        if not (step["kind"] == "launch" and step.get("once") and known.issuperset(step["buffers"])):
            steps.append(step)
            continue
        for name in filter(temporaries.__contains__, step["buffers"]):
            weights[name] = device.allocate(name, evaluate(temporaries.pop(name)["bytes"], {}))
        for launch in resolve([step], {}, folder):
            device.bind(launch.dispatch, launch.grid, [weights[name] for name in launch.buffers], [])()
            weights[launch.buffers[-1]].read(0)  # Waits, so that a call on any stream may use it.
    return function | {"steps": steps, "temporaries": list(temporaries.values())}
