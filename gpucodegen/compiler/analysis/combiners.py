"""The ops that a reduction may apply in any order. Floating-point sums count as such."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.ir.preconditions import required
from gpucodegen.compiler.ir.types import is_float


@dataclass(frozen=True)
class Combiner:
    op: str
    kind: str  # In the vector dialect.
    neutral: Callable[[int], float]  # Given the width in bits.

    @property
    def attribute(self) -> ir.Attribute:
        return ir.Attribute.parse(f"#vector.kind<{self.kind}>")


COMBINERS = {
    combiner.op: combiner
    for combiner in (
        Combiner("arith.addf", "add", lambda _: -0.0),
        Combiner("arith.mulf", "mul", lambda _: 1.0),
        Combiner("arith.maximumf", "maximumf", lambda _: -math.inf),
        Combiner("arith.minimumf", "minimumf", lambda _: math.inf),
        Combiner("arith.maxnumf", "maxnumf", lambda _: math.nan),
        Combiner("arith.minnumf", "minnumf", lambda _: math.nan),
        Combiner("arith.addi", "add", lambda _: 0),
        Combiner("arith.muli", "mul", lambda _: 1),
        Combiner("arith.maxsi", "maxsi", lambda bits: -(1 << bits - 1)),
        Combiner("arith.minsi", "minsi", lambda bits: (1 << bits - 1) - 1),
        Combiner("arith.maxui", "maxui", lambda _: 0),
        Combiner("arith.minui", "minui", lambda _: -1),
        Combiner("arith.andi", "and", lambda _: -1),
        Combiner("arith.ori", "or", lambda _: 0),
        Combiner("arith.xori", "xor", lambda _: 0),
    )
}


def combiner_of(reduction: ir.OpView) -> Combiner:
    """Of a vector.multi_reduction, scan or contract."""
    kind, on_floats = str(reduction.kind), is_float(reduction.results[0].type)
    fitting = (
        c for c in COMBINERS.values() if kind.endswith(f"<{c.kind}>") and c.op.endswith("f") == on_floats
    )
    return required(next(fitting, None), reduction, "must have a kind that suits its type")
