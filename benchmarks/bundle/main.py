"""Checks each kernel of the bundle against PyTorch, and times it beside PyTorch's best."""

import argparse
import contextlib
import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.bundle.manifest import MANIFEST, Manifest, select
from benchmarks.bundle.process import Child, Failed
from benchmarks.bundle.report import HEADING, Report
from gpucodegen import UserError

_PROCESS_BYTES = 4 * 2**30  # of the GPU's memory for each waiting process, leaving room for the running one
_ENVIRONMENT = {
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # The usual check starts CUDA, which a forked process then lacks.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # There is a process for each core already.
    "OMP_NUM_THREADS": "1",
}


def main(bundle: Path, arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(bundle, _parse(arguments))
    except (UserError, Failed, OSError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", help="parts of names, or globs; by default all")
    add("--check-only", action="store_true", help="time nothing")
    add("--no-compile", action="store_true", help="leave out torch.compile and Triton")
    add("--budget", type=float, default=540, metavar="SECONDS", help="after which no more kernels start")
    add("--resume", action="store_true", help="keep the results in the file, and run only what it lacks")
    add("--on", choices=["gpu", "emulator"], default="gpu", help="the emulator only checks")
    add("--json", type=Path, default=Path("results.json"), help="where to write the results")
    add("--limit", type=float, default=10, metavar="SECONDS", help="for one run of one of our kernels")
    add("--peer-limit", type=float, default=120, metavar="SECONDS", help="for PyTorch's work on a kernel")
    add("--processes", type=int, help="how many get ready at once; by default one for each core")
    add("--seed", type=int, default=0)
    return parser.parse_args(arguments)


def _run(bundle: Path, options: argparse.Namespace) -> int:
    started = time.monotonic()
    manifest: Manifest = json.loads((bundle / MANIFEST).read_text())
    labels = {name: manifest["kernels"][name] for name in select(manifest["kernels"], options.kernels)}
    timed = options.on == "gpu" and not options.check_only
    compiled = timed and not options.no_compile

    # PyTorch reads the environment as it loads. It is imported here once, for all the processes.
    os.environ.update(_ENVIRONMENT)
    import torch

    from benchmarks.bundle.schedule import Limits, run_jobs
    from benchmarks.bundle.trial import Job

    machine: dict[str, Any] = {"device": "emulator", "target": manifest["target"], "torch": torch.__version__}
    processes = len(os.sched_getaffinity(0))
    if options.on == "gpu":
        machine |= _look_at_gpu(timed, compiled, options.peer_limit)
        processes = min(processes, machine["memory_bytes"] // _PROCESS_BYTES)
    report = Report(machine | {"seed": options.seed}, labels, options.json, options.resume)
    print(_describe(machine), HEADING, sep="\n", flush=True)

    jobs = [
        Job(name, bundle / "kernels" / name, each, options.on, timed, compiled, options.seed)
        for name, each in report.not_run().items()
    ]
    limits = Limits(
        max(options.processes or processes, 1), options.limit, options.peer_limit, started + options.budget
    )
    with contextlib.closing(run_jobs(jobs, limits)) as outcomes:
        for job, outcome in outcomes:
            print(*report.add(job.name, outcome), sep="\n", flush=True)
    print(*report.headlines(), f"{report.summary()} Took {time.monotonic() - started:.0f} s.", sep="\n")
    if left := report.not_run():
        print(f"{len(left)} kernels did not start within --budget: add --resume to go on with them.")
    return 1 if report.failures() else 0


def _look_at_gpu(timed: bool, compiled: bool, seconds: float) -> dict[str, Any]:
    from benchmarks.bundle.machine import describe_gpu

    started, child = time.monotonic(), Child(lambda connection: connection.send(describe_gpu(timed)))
    try:
        if compiled:  # Slow to import, and it leaves CUDA alone.
            importlib.import_module("torch._dynamo")
        return dict(child.receive(seconds, started))
    finally:
        child.end()


def _describe(machine: dict[str, Any]) -> str:
    text = f"{machine['target']} kernels on {machine['device']}, against PyTorch {machine['torch']}."
    if "copy_bytes_per_second" in machine:
        text += (
            f" A copy moves {machine['copy_bytes_per_second'] / 1e9:.0f} GB/s."
            f" Timing nothing gives {machine['empty_microseconds']:.1f} us."
        )
    return text
