"""Sizes such as (n - 2) divui 3, which the algebra takes once a check says that n - 2 is not negative."""

from mlir import ir

from gpucodegen.compiler.frontend.graph.scalars import Apply, Data, Scalar, as_index
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.ir.index.ops import formula_of
from gpucodegen.compiler.ir.types import bits_of
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable


def with_signs_checked(op: ir.OpView, size: Index, checks: SizeChecks) -> Index:
    def known(variable: Variable) -> Index | None:
        return _understood(op, variable.origin, checks) if isinstance(variable, Data) else None

    return size.substitute(known)


def _understood(op: ir.OpView, scalar: Scalar, checks: SizeChecks) -> Index | None:
    if not (isinstance(scalar, Apply) and (found := formula_of(scalar.name))):
        return None
    if any(bits_of(each.type) < 64 for each in (scalar, *scalar.operands)):
        return None
    formula, unsigned = found
    operands = [with_signs_checked(op, as_index(each), checks) for each in scalar.operands]
    if any(isinstance(variable, Data) for each in operands for variable in each.variables):
        return None
    for operand in operands[unsigned]:
        checks.at_most(op, f"an operand of {scalar.name} that is not negative", ZERO, operand)
    return formula(*operands)
