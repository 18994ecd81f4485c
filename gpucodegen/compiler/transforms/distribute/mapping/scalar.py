"""Scalar code."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.formats.target import Target


def to_loops(dispatch: Dispatch, _: Target) -> None:
    """LLVM later keeps each private accumulator in a register."""
    run_passes(dispatch.function, "convert-linalg-to-loops", "canonicalize")
