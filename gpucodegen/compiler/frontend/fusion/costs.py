"""The cost model of rematerialisation: computing a tensor's element again rather than storing it."""

import math
from collections.abc import Collection, Sequence

from gpucodegen.compiler.frontend.graph.formulas import WIDENINGS
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.scalars import (
    Apply,
    Checked,
    Guarded,
    Load,
    Node,
    Reduce,
    Scalar,
    Verbatim,
)

_COSTLY = ("math.", "arith.div", "arith.rem", "arith.floordiv", "arith.ceildiv")
_COSTLY_OP = 10
_SECOND_STREAM = 20  # Reading two tensors of the full size where storing would leave one to read.
_BUDGET = 12
_BUDGET_IN_REDUCTION = 2  # Paid for every multiply-add of a contraction.


class Costs:
    def __init__(self, nodes: Sequence[Computed], stored: Collection[Node]) -> None:
        self._own = {node: sum(map(_cost, node.body.walk())) for node in nodes}
        self._total: dict[Node, float] = {}
        for node in nodes:
            streams = sum(operand.size == node.size for operand in node.operands)
            inherited = sum(self._total.get(operand, 0) for operand in node.operands if operand not in stored)
            self._total[node] = self._own[node] + inherited + _SECOND_STREAM * max(streams - 1, 0)
        self._moves_only = {node for node in nodes if _only_moves(node.body)}

    def is_cheap_to_repeat(self, node: Computed, in_reduction: bool) -> bool:
        """Counts everything back to memory, or the costly part would be stored in its place."""
        return node in self._moves_only or self._total[node] <= (
            _BUDGET_IN_REDUCTION if in_reduction else _BUDGET
        )


def _cost(part: Scalar) -> float:
    match part:
        case Reduce() | Verbatim() | Checked():
            return math.inf
        case Apply() if part.operands and part.name not in WIDENINGS:
            return _COSTLY_OP if part.name.startswith(_COSTLY) else 1
    return isinstance(part, Guarded)


def _only_moves(body: Scalar) -> bool:
    """A pad: one element of one tensor, or a constant."""
    parts = body.walk()
    computes = any(_cost(part) and not isinstance(part, Guarded) for part in parts)
    loads = [part for part in parts if isinstance(part, Load)]
    return not computes and len(loads) == 1 and not loads[0].children
