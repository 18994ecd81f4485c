"""Times the candidates in this folder, for `gpucodegen tune --timings` to read back."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.timing.results import CANDIDATE, Build, Results, identity_of

BUILDS = "builds"  # Holds <label>/<target>/<kernel>/, so each label is like a build's output folder.


def time_apart(folder: Path, sizes: Mapping[str, int], seconds: float, results: Results) -> Build:
    """In a process of its own, because a fault spoils a process's GPU for good. Notes the GPU's name."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "gpucodegen.runtime.timing.stopwatch",
        str(folder),
        json.dumps(sizes),
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    build = cast(Build, {"problem": None, "sizes": dict(sizes)} | identity_of(folder))
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        build["problem"] = f"it took over {seconds:g} s"
        return build
    if done.returncode:
        build["problem"] = (
            done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        )
    else:
        results.device, build["time"] = json.loads(done.stdout.splitlines()[-1])
    return build


def main(exported: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, default=Path("results.json"), help="where to write the results")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS", help="for one candidate")
    options = parser.parse_args()
    results = Results(target="")
    for file in sorted((exported / BUILDS).rglob(CANDIDATE)):
        candidate, label = json.loads(file.read_bytes()), file.relative_to(exported / BUILDS).parts[0]
        results.target = BuiltFolder(file.parent).plan["target"]
        build = time_apart(file.parent, candidate["sizes"], options.limit, results)
        results.kernels.setdefault(candidate["kernel"], {})[label] = build
        results.write(options.json)
        outcome = build["problem"] or f"{build['time']['microseconds']:.1f} us"
        print(f"{candidate['kernel']} [{label}]: {outcome}", flush=True)
    timed = [kernel for kernel in results.kernels if any(results.timed(kernel))]
    for kernel in timed:
        print(f"Take {options.json} back, and run: gpucodegen tune {kernel} --timings {options.json.name}")
    return 0 if timed else 1
