"""Induction variable narrowing: count a loop in 32 bits, where its bounds allow.

scf.for %k = 0 to 16                     ->   scf.for %k = 0 to 16 : i32
  %n = arith.index_castui %k : to i32           %k in place of %n
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import integer, is_index
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace, users


def short_loops(dispatch: Dispatch) -> list[ir.OpView]:
    """Ask before the arithmetic is narrowed, which hides the bounds."""
    read = IndexReader(dispatch.function)

    def is_short(loop: ir.OpView) -> bool:
        start, end, step = (read(bound).bounds for bound in list(loop.operands)[:3])
        return start[0] >= 0 and end[0] >= 0 and max(start[1], end[1]) + step[1] < 2**31

    return [
        loop for loop in ops_in(dispatch.function, "scf.for") if is_index(loop.step.type) and is_short(loop)
    ]


def narrow_counter(loop: ir.OpView) -> None:
    counter, wide = loop.induction_variable, loop.step.type
    with before(loop):
        for position in range(3):
            loop.operands[position] = arith.index_castui(integer(32), loop.operands[position])
    counter.set_type(integer(32))
    with before(loop.body.operations[0]):
        widened = arith.index_castui(wide, counter)
    counter.replace_all_uses_except(widened, widened.owner.operation)
    for user in users(widened):
        if name_of(user) == "arith.index_castui" and user.result.type == counter.type:
            replace(user, counter)
