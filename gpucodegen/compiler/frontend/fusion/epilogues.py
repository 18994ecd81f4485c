"""Epilogue fusion: elementwise work follows a contraction without a trip through memory.

    t[i, j] = sum(k: a[i, k] * b[k, j])
    y[i, j] = max(t[i, j] + bias[j], 0)      ->      y[i, j] = max(sum(k: a[i, k] * b[k, j]) + bias[j], 0)

Their elements must pair off one to one, and nothing else may need the tensors in between.
"""

from collections.abc import Collection, Mapping, Sequence

from gpucodegen.compiler.frontend.attention.statistics import keeps_statistics
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import is_widened_load, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops
from gpucodegen.compiler.frontend.graph.scalars import Load, Node, Scalar, Verbatim, rewrite
from gpucodegen.compiler.frontend.graph.uses import uses_in
from gpucodegen.compiler.symbolic.division import count_divisions

_LONGEST = 64


def epilogue(
    anchor: Computed,
    users: Mapping[Node, Sequence[Computed]],
    results: Collection[Node],
    taken: Collection[Node],
) -> list[Computed]:
    """`anchor` and the nodes after it, up to the last through which all uses of the others pass."""
    reads: dict[Node, Scalar] = {anchor: Load(anchor, tuple(loop.position for loop in anchor.loops))}
    members = closed = [anchor]
    waiting = set(users[anchor])
    while waiting and members[-1] not in results and len(members) < _LONGEST:
        node = min(waiting, key=lambda user: user.serial)
        if node in taken or node.reductions or not (read := _read_of_anchor(node, reads)):
            break
        if anchor.label in labels.ALL_PAIRS and not _keeps_blocks(node, read):
            break
        if keeps_statistics(anchor.body) and not reads.keys() >= set(node.operands):
            break  # Another operand might wait for them.
        reads[node] = read
        members = [*members, node]
        waiting.remove(node)
        # A widening is better left to the next reader: less to store, and f16 stays f16 for a matmul.
        is_widening = is_widened_load(node.body) and unwidened(node.body) is not node.body
        if not waiting and (node in results or not is_widening):
            closed = members
        waiting.update(users[node])
    return closed


def _keeps_blocks(node: Computed, read: Scalar) -> bool:
    """Whether a scan or a sort would still be one to its pipeline, and not quadratic work for another."""
    assert isinstance(read, Load)
    own, its = (
        [each for each in point if each != 0] for point in ([n.position for n in node.loops], read.point)
    )
    return own == its and not any(isinstance(part, Verbatim) for part in node.body.walk())


def _read_of_anchor(node: Computed, reads: Mapping[Node, Scalar]) -> Scalar | None:
    """The one element of the anchor that an element of `node` needs, if they pair off one to one."""
    found = set()
    for use in uses_in(node.body):
        if isinstance(use.node, Computed) and use.node in reads:
            if use.load is None or use.is_guarded:
                return None
            found.add(rewrite(reads[use.node], dict(zip(use.node.loops, use.load.point, strict=True))))
    match list(found):
        case [Load() as read] if read.node.size == node.size and not any(map(count_divisions, read.point)):
            return read if covering_loops(read, node.loops) is not None else None
    return None
