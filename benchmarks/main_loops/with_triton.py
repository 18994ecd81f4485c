"""Compiles each of Triton's candidates with no GPU, and keeps the one that compares best."""

import os

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from benchmarks.main_loops.compiled import Compiled, from_amd_assembly, from_cubin
from benchmarks.main_loops.problems import TILINGS, Problem, Tiling
from benchmarks.main_loops.triton_matmuls import with_pointers, with_tensor_maps
from gpucodegen.formats.target import Target

os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # Its default, which it warns of.

# What a launcher would find out about arrays from PyTorch. The second allows AMD's buffer loads.
_POINTER_FACTS = [["tt.divisibility", 16], ["tt.pointer_range", 32]]


def compile_problem(problem: Problem, target: Target) -> Compiled:
    tilings = TILINGS[problem.tilings][target.vendor == "amd"]
    if "wgmma" not in target.matrix_units:  # Only that instruction is worth padding a tile for.
        tilings = [each for each in tilings if each.m <= problem.m]
    candidates = [_compile(problem, target, each) for each in tilings]
    fitting = [each for each in candidates if each.shared_bytes <= target.max_shared_bytes]
    return min(fitting, key=lambda each: each.cost)  # Spills in the loop are part of the cost.


def _compile(problem: Problem, target: Target, tiling: Tiling) -> Compiled:
    element, m, n, k = problem.element, tiling.m, tiling.n, tiling.k
    signature = {"a": f"*{element}", "b": f"*{element}", "c": f"*{problem.result}", "bias": f"*{element}"}
    uses_tma = "wgmma" in target.matrix_units and element != "fp32" and problem.k % 16 == problem.n % 16 == 0
    if uses_tma:
        signature |= {
            "a": f"tensordesc<{element}[{m},{k}]>",
            "b": f"tensordesc<{element}[{f'{n},{k}' if problem.b_is_transposed else f'{k},{n}'}]>",
            "c": f"tensordesc<{problem.result}[{m},{n}]>",
        }
    facts = {(place,): _POINTER_FACTS for place, kind in enumerate(signature.values()) if kind[0] == "*"}
    constants = {"M": problem.m, "N": problem.n, "K": problem.k, "BM": m, "BN": n, "BK": k} | {
        "TRANSPOSED": problem.b_is_transposed,
        "GELU": problem.has_bias_and_gelu,
        "SUM": tl.int32 if element == "i8" else tl.float32,
    }
    kernel = with_tensor_maps if uses_tma else with_pointers
    source = ASTSource(kernel, signature | dict.fromkeys(constants, "constexpr"), constants, facts)
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}

    if target.vendor == "amd":
        options |= {"matrix_instr_nonkdim": 16, "kpack": 2 if k >= 64 else 1}
        made = triton.compile(source, GPUTarget("hip", target.name, target.warp_size), options)
        return from_amd_assembly(made.asm["amdgcn"], str(tiling), made.metadata.shared)
    made = triton.compile(source, GPUTarget("cuda", int(target.name[3:]), target.warp_size), options)
    threads = made.metadata.num_warps * target.warp_size
    return from_cubin(made.asm["cubin"], f"{tiling}{', TMA' * uses_tma}", threads, made.metadata.shared)
