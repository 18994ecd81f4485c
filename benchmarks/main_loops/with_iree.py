"""IREE compiles the very same file, with its own heuristics at their highest level."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.main_loops.compiled import Compiled, from_amd_assembly, from_cubin
from benchmarks.main_loops.problems import Problem
from gpucodegen.compiler.targets.tools import ptxas, run_tool
from gpucodegen.formats.target import Target

# Its Python bindings and MLIR's own cannot be loaded into one process.
_PROGRAM = Path(sys.executable).with_name("iree-compile")
# IREE refuses sm_90, so on an H100 the driver would assemble the PTX for this chip.
_NEWEST_NVIDIA = "sm_80"


def compile_problem(problem: Problem, target: Target) -> Compiled:
    if target.vendor == "amd":
        flags = ["--iree-hal-target-device=hip", f"--iree-rocm-target={target.name}"]
    else:
        flags = ["--iree-hal-target-device=cuda", f"--iree-cuda-target={_NEWEST_NVIDIA}"]
    with TemporaryDirectory() as scratch:
        flags += [f"--iree-hal-dump-executable-files-to={scratch}", f"--dump-compilation-phases-to={scratch}"]
        subprocess.run(
            [_PROGRAM, problem.source, *flags, "--iree-opt-level=O3", "-o", f"{scratch}/out"], check=True
        )

        def dumped(pattern: str) -> str:
            [file] = Path(scratch).glob(pattern)
            return file.read_text()

        if target.vendor == "amd":
            return from_amd_assembly(dumped("*.rocmasm"), "O3")
        ptx, exports = dumped("*.ptx"), dumped("*.executable-targets.mlir")
    cubin = run_tool(ptxas(), [f"-arch={target.chip}"], "kernel.ptx", ptx.encode()).binary
    shared_bytes = max(map(int, re.findall(r"workgroup_local_memory = (\d+)", exports)), default=0)
    threads = int(re.findall(r"\.maxntid (\d+)", ptx)[0])
    configuration = "O3" if target.name == _NEWEST_NVIDIA else f"O3, for {_NEWEST_NVIDIA}"
    return from_cubin(cubin, configuration, threads, shared_bytes)
