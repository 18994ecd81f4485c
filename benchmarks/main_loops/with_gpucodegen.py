"""Our own kernel, as the heuristics configure it."""

import json
from math import prod

from benchmarks.main_loops.compiled import Compiled, from_amd_assembly, from_cubin
from benchmarks.main_loops.problems import Problem
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.formats.target import Target


def compile_problem(problem: Problem, target: Target) -> Compiled:
    files = compile_in_process(problem.source.read_bytes(), target)
    dispatches = json.loads(files["launch.json"])["dispatches"]
    [product] = [each for each in dispatches if each["pipeline"].startswith(("matmul_", "vector_distribute"))]
    name, others = product["name"], len(dispatches) - 1
    configuration = product["pipeline"] + (f", one of {1 + others} dispatches" if others else "")
    if target.vendor == "amd":
        return from_amd_assembly(files["kernel.s"].decode(), configuration, kernel=name)
    threads = prod(product["block"])
    return from_cubin(files["kernel.cubin"], configuration, threads, product["shared_bytes"], name)
