"""Verifies a built folder, in this process. An abort in MLIR or LLVM ends it: see api.py."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.devices import open_device, runs_directly
from gpucodegen.emulator.binaries import LLVM_IR, binary_of, read_binary
from gpucodegen.emulator.faults import UnknownInstruction, UnsupportedKernel
from gpucodegen.errors import UserError
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.program import Program
from gpucodegen.verify.case import Case, GivenInputs, cases_of
from gpucodegen.verify.checks.control_flow import most_trips
from gpucodegen.verify.checks.direct import DeviceFault, WatchedDevice, check_corners
from gpucodegen.verify.checks.large import check_large
from gpucodegen.verify.checks.lowering import check_lowering
from gpucodegen.verify.checks.recording import check_whole_by_layers
from gpucodegen.verify.engines import Engines
from gpucodegen.verify.options import VerifyOptions
from gpucodegen.verify.sizes import dispatches_in
from gpucodegen.verify.source_lines import add_origin
from gpucodegen.verify.verdict import Check, Verdict

_WHOLE_UP_TO = 200_000_000  # In the reference's units of cost.
_THREAD_COST = 50
_DIRECT_BINARIES = {"cpu": "kernel.o", "vulkan": "kernel.spv"}


def check_folder(
    path: Path,
    options: VerifyOptions,
    inputs: GivenInputs = None,
    function: str | None = None,
    gpu: str | None = None,
    *,
    is_linked: bool = False,
) -> Verdict:
    """`is_linked` says that a build here would have made kernel.hsaco, so that kernel.o will not do."""
    folder, verdict = BuiltFolder(path), Verdict(device="emulator")
    check = partial(check_functions, folder, options, inputs, function)
    if runs_directly(folder):
        device = open_device(folder, gpu or (None if options.run_on == "emulator" else options.run_on))
        vendor = folder.plan["machine"]["vendor"]
        return check(WatchedDevice(device), Verdict(ran=[_DIRECT_BINARIES[vendor]], device=vendor))
    if options.run_on == LLVM_IR or not folder.dispatches:
        return check(Engines(folder, None, verdict), verdict)

    binary = binary_of(folder, is_linked=is_linked or bool(gpu))
    try:
        if gpu:
            read_binary(folder, binary)
            verdict.device, verdict.ran = "gpu", [binary]
            check(WatchedDevice(open_device(folder, gpu)), verdict)
        else:
            check(Engines(folder, binary, verdict, may_fall_back=options.run_on != "binary"), verdict)
    except UnknownInstruction:
        raise
    except (UnsupportedKernel, DeviceFault) as error:
        if LLVM_IR in verdict.ran:  # It may be the one that cannot be run.
            raise
        verdict.checks.append(Check("binary", binary, failure=str(error)))
    if verdict.failures and verdict.ran != [LLVM_IR]:
        try:
            verdict.llvm_outcome = check(Engines(folder, None, second := Verdict()), second).outcome
        except UserError as error:
            verdict.llvm_outcome = f"could not be run: {str(error).removeprefix(f'{path}: ')}"
    return verdict


def check_functions(
    folder: BuiltFolder,
    options: VerifyOptions,
    inputs: GivenInputs,
    function: str | None,
    device: Any,
    verdict: Verdict,
) -> Verdict:
    """Adds to `verdict`."""
    check_part = check_corners if isinstance(device, WatchedDevice) else check_large
    is_chosen = function is not None or inputs is not None
    for each in [Program(folder, device, function).function] if is_chosen else folder.plan["functions"]:
        for case in cases_of(folder, device, each, options.seed, inputs):
            earlier = len(verdict.checks)
            is_small = options.coverage == "auto" and _is_small(case)
            if is_whole := is_small or options.coverage == "whole" or not case.launches:
                verdict.checks += check_whole_by_layers(case)
            else:
                check_part(case, verdict)
            for check in verdict.checks[earlier:]:
                add_origin(case, check)
            check_lowering(case, verdict, is_whole=is_whole)
        ran = {name for check in verdict.checks for name in check.dispatches}
        for name in sorted(dispatches_in(each["steps"]) - ran):
            verdict.not_run.append(f"{name}, which none of the sizes or values launches")
    return verdict


def run_job(folder: Path, target: Target, options: VerifyOptions) -> dict[str, Any]:
    """For `snakemake verify`."""
    return check_folder(folder, options).to_json()


def _is_small(case: Case) -> bool:
    threads = sum(prod(launch.grid) * prod(launch.dispatch["block"]) for launch in case.launches)
    trips = most_trips(case.function["steps"], case.sizes)
    return (case.reference.cost() + _THREAD_COST * threads) * trips <= _WHOLE_UP_TO
