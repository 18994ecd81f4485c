"""Block-scaled products, as for fp8: the scales go to the accumulators, and no partial sum is stored.

    p[g, i, j] = sum(k < 128: a[i, g, k] * b[j, g, k])
    y[i, j] = sum(g: p[g, i, j] * s[i, g] * t[j, g])
        ->      y[i, j] = sum(g, k: a * b * s[i, g] * t[j, g])

The dispatch is marked, and its pipeline sums each block before it scales it, as the source does. Needs
floats of 8 or 16 bits, sums in f32, and partial sums that nothing else reads or rounds.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from gpucodegen.compiler.frontend.graph.formulas import applied, operands_of, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops, needed_for
from gpucodegen.compiler.frontend.graph.reductions import (
    combined_value,
    combiner_name,
    factors,
    is_contraction,
    is_row_reduction,
    own_loops,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Apply,
    BlockScaled,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    zero,
)
from gpucodegen.compiler.ir.types import bits_of

_BLOCKS = range(32, 129)  # One k step must cover a block, or an infinite scale could make NaN of its parts.
_NARROWEST = 4


def fuse_block_scales(results: Sequence[Node]) -> None:
    nodes = needed_for(results)
    readers = Counter([*results, *(operand for node in nodes for operand in node.operands)])
    for node in nodes:
        match node.reductions:
            case [outer] if is_row_reduction(node) and len(outer.loops) == 1 and bits_of(outer.type) == 32:
                term = combined_value(outer) if combiner_name(outer) == "arith.addf" else None
                found = term and _scaled_product(term, (*node.loops, *outer.loops), readers)
                if found and any(found[0] not in each.free_loops for each in found[1].children):
                    (k, product), (total,) = found, outer.accumulators
                    update = applied("arith.addf", total, product)
                    loops, node.label = (*outer.loops, k), "matmul"
                    node.replace(outer, BlockScaled(loops, (total,), outer.starts, (update,), outer.source))


def _scaled_product(
    term: Scalar, loops: Sequence[Loop], readers: Mapping[Node, int]
) -> tuple[Loop, Scalar] | None:
    """The loop of the partial sum that the term is a multiple of, and the term for one of its products."""
    sides = operands_of(term, "arith.mulf")
    for inner, scale in zip(sides, sides[::-1], strict=True):
        if inner is not scale and (found := _scaled_product(inner, loops, readers)):
            assert isinstance(term, Apply)
            return found[0], Apply(term.name, (found[1], scale), term.type, term.attributes, term.source)
    if not (isinstance(term, Load) and isinstance(node := term.node, Computed)):
        return None
    if readers[node] > 1 or node.must_be_stored or covering_loops(term, loops) is None:
        return None
    if not node.reductions:
        return _scaled_product(node.at(term.point), loops, readers)
    partial = node.at(term.point)
    if not (is_contraction(node) and isinstance(partial, Reduce) and partial.starts[0] is zero(partial.type)):
        return None
    (k, *others), product = partial.loops, combined_value(partial)
    is_narrow = all(bits_of(unwidened(each).type) <= 16 and k in each.free_loops for each in factors(partial))
    is_a_step = not others and k.extent.constant in _BLOCKS
    has_tiles = all(max(loop.extent.bounds[1] for loop in own) >= _NARROWEST for own in own_loops(node))
    return (k, product) if product and is_narrow and is_a_step and has_tiles else None
