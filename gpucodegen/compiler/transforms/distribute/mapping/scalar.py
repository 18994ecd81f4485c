"""Lowering linalg to scalar loops, by upstream's pass. Needs ops on memrefs.

    linalg.fill ins(%zero) outs(%row)      ->      for i: memref.store %zero, %row[i]

LLVM later keeps each private accumulator in a register.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.formats.target import Target


def to_loops(dispatch: Dispatch, _: Target) -> None:
    """Replace each linalg op by serial loops of scalar loads and stores."""
    run_passes(dispatch.function, "convert-linalg-to-loops", "canonicalize")
