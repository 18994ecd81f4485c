"""The cost model of rematerialisation: computing a tensor's element again rather than storing it."""

import math
from collections.abc import Collection, Sequence

from gpucodegen.compiler.frontend.graph.formulas import WIDENINGS
from gpucodegen.compiler.frontend.graph.nodes import Computed, bytes_in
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
from gpucodegen.compiler.symbolic.shapes import estimate

_COSTLY = ("math.", "arith.div", "arith.rem", "arith.floordiv", "arith.ceildiv")
_COSTLY_OP = 10
_SECOND_STREAM = 20  # Reading two tensors of the full size where storing would leave one to read.
_BUDGET = 12
_HIDDEN_BY_MEMORY = 32  # A GPU does about so many ops in the time that it takes to store and load an element.
_BUDGET_IN_REDUCTION = 2  # Paid for every multiply-add of a contraction.


class Costs:
    def __init__(self, nodes: Sequence[Computed], stored: Collection[Node]) -> None:
        self._own = {node: sum(map(_cost, node.body.walk())) for node in nodes}
        self._stored, self._total = stored, dict[Node, float]()
        for node in nodes:
            streams = sum(operand.size == node.size for operand in node.operands)
            inherited = sum(self._total.get(operand, 0) for operand in node.operands if operand not in stored)
            self._total[node] = self._own[node] + inherited + _SECOND_STREAM * max(streams - 1, 0)
        self._moves_only = {node for node in nodes if _only_moves(node.body)}

    def saves_traffic(self, node: Computed) -> bool:
        """Whether its readers would load no more bytes to compute it, with work that memory hides."""
        behind, sources = [node], set[Node]()
        for each in behind:
            for operand in each.operands:
                is_large = estimate(operand.size) >= estimate(node.size)
                if (
                    not is_large
                    or not isinstance(operand, Computed)
                    or operand in self._stored
                    or operand.reductions
                ):
                    sources.update([operand] if is_large else [])
                elif operand not in behind:
                    behind.append(operand)
            if len(behind) > _HIDDEN_BY_MEMORY:
                return False
        loaded, stored = (
            sum(estimate(bytes_in(n.shape, n.type)) for n in each) for each in (sources, [node])
        )
        return loaded <= stored and sum(map(self._own.__getitem__, behind)) <= _HIDDEN_BY_MEMORY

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
