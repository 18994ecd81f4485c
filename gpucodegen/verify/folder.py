"""Verifies a built folder, in this process. An abort in MLIR or LLVM ends it: see api.py."""

from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.devices import open_device, runs_directly
from gpucodegen.emulator.device import EmulatedDevice
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.program import Program
from gpucodegen.verify.case import Case, GivenInputs, cases_of
from gpucodegen.verify.checks.control_flow import most_trips
from gpucodegen.verify.checks.direct import WatchedDevice, check_corners
from gpucodegen.verify.checks.large import check_large
from gpucodegen.verify.checks.lowering import check_lowering
from gpucodegen.verify.checks.whole import check_whole
from gpucodegen.verify.options import VerifyOptions
from gpucodegen.verify.sizes import dispatches_in
from gpucodegen.verify.verdict import Verdict

_WHOLE_UP_TO = 200_000_000  # In the reference's units of cost.
_THREAD_COST = 50


def check_folder(
    path: Path, options: VerifyOptions, inputs: GivenInputs = None, function: str | None = None
) -> Verdict:
    folder = BuiltFolder(path)
    device, check_part = _device(folder), check_corners if runs_directly(folder) else check_large
    is_chosen = function is not None or inputs is not None
    verdict = Verdict()
    for each in [Program(folder, device, function).function] if is_chosen else folder.plan["functions"]:
        for case in cases_of(folder, device, each, options.seed, inputs):
            is_small = options.coverage == "auto" and _is_small(case)
            if is_whole := is_small or options.coverage == "whole" or not case.launches:
                verdict.checks.append(check_whole(case))
            else:
                check_part(case, verdict)
            check_lowering(case, verdict, is_whole=is_whole)
        ran = {name for check in verdict.checks for name in check.dispatches}
        for name in sorted(dispatches_in(each["steps"]) - ran):
            verdict.not_run.append(f"{name}, which none of the sizes or values launches")
    return verdict


def run_job(folder: Path, target: Target, options: VerifyOptions) -> dict[str, Any]:
    """For `snakemake verify`."""
    return check_folder(folder, options).to_json()


def _device(folder: BuiltFolder) -> Any:
    if runs_directly(folder):
        return WatchedDevice(open_device(folder))
    return EmulatedDevice(folder.read_text("kernel.ll"), folder.plan["target"], sanitize=True)


def _is_small(case: Case) -> bool:
    threads = sum(prod(launch.grid) * prod(launch.dispatch["block"]) for launch in case.launches)
    trips = most_trips(case.function["steps"], case.sizes)
    return (case.reference.cost() + _THREAD_COST * threads) * trips <= _WHOLE_UP_TO
