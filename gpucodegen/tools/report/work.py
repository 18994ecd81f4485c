"""The arithmetic that a dispatch asks for, whatever its pipeline makes of it."""

from collections import defaultdict

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.runtime.plan import Size

_FREE = ("arith.constant", "arith.ext", "arith.trunc", "arith.bitcast", "arith.index_cast")
_NARROW = {"f16": "f16", "bf16": "f16", "i8": "i8"}


def operations_of(dispatch: Dispatch) -> dict[str, Size]:
    """By the name of the target's peak that bounds them. Each op of arith or math counts as one."""
    read, totals = IndexReader(dispatch.function), defaultdict[str, Index](lambda: ZERO)
    for generic in dispatch.ops:
        names = [
            name_of(op) for op in ops_in(generic.op) if op.results and str(op.results[0].type) != "index"
        ]
        names = [
            name for name in names if name.startswith(("arith.", "math.")) and not name.startswith(_FREE)
        ]
        totals[_peak_for(generic, names)] += product(generic.extents(read)) * len(names)
    return {peak: total.as_size() for peak, total in totals.items() if total != ZERO}


def _peak_for(generic: Generic, names: list[str]) -> str:
    """Only a sum of products can have the rate of a narrow type."""
    gathered = (op.results[0].type for op in ops_in(generic.op, "tensor.extract"))
    types = [*(element_of(operand.value.type) for operand in generic.operands), *gathered]
    found = list(map(str, types))
    if generic.reduced and any(name.startswith("arith.mul") for name in names):
        for name in found:
            if name in _NARROW or name.startswith("f8"):
                return _NARROW.get(name, "f8")
    return "f64" if "f64" in found else "f32"
