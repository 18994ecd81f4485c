"""The work of one dispatch."""

from dataclasses import dataclass, field

from gpucodegen.compiler.frontend.graph.nodes import Computed, nodes_read_by
from gpucodegen.compiler.frontend.graph.scalars import Loop, Node, Scalar

LARGEST_BODY = 400  # Scalar ops in one kernel.


@dataclass(eq=False)
class Kernel:
    """Stores each of `bodies`, at every point of `loops`, to the node that it computes."""

    loops: tuple[Loop, ...]
    bodies: dict[Computed, Scalar]
    label: str = "elementwise"
    rows: frozenset[Loop] | None = None  # The loops that its reductions are indexed by.
    is_sealed: bool = False  # It holds a reduction that cannot share a dispatch with another.
    keeps_unit_loop: bool = False  # A contraction needs both its sides, however thin.
    roundings: dict[str, str] = field(default_factory=dict)  # Of all the nodes that it computes.
    is_reordered: bool = False  # Its loops are not in the source's order.
    is_merged: bool = False  # It has taken in kernels that had numbers of their own.
    is_packed: bool = False  # One of its loops joins all the queries that share keys.
    span: int | None = None  # From its number to the next kernel's, where its label does not say.

    @property
    def inputs(self) -> list[Node]:
        return list(dict.fromkeys(node for body in self.bodies.values() for node in nodes_read_by(body)))
