"""Checks built kernels against a reference that shares no code with the compiler.

    api.py          starts a worker, in which folder.py takes each function of a built folder
    engines.py      runs its kernels from the binary, or where the emulator cannot, from kernel.ll
    case.py         is that function at one set of sizes (sizes.py, solver.py), with inputs (inputs.py)
    reference/      computes each element from the source, with the rounding error that it may have
    checks/         run all or part of the kernels, and hold their results to that (comparison.py)
    oracles/        stand in for the kernel, to check the lowering from StableHLO or TOSA
    verdict.py      says what was compared, and what failed, and where (source_lines.py, origins.py)

A large tensor is computed only in boxes (boxes.py), in memory that costs only the pages in use (memory.py).
"""
