"""Operands that are far larger than what they are made from, and so should never reach memory."""

from gpucodegen.compiler.frontend.graph.formulas import unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, bytes_in
from gpucodegen.compiler.frontend.graph.scalars import Data, Guarded, Load, Loop, Node, Scalar, rewrite, zero
from gpucodegen.compiler.ir.types import is_boolean, is_float, is_float8
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import estimate

_MOST_STEPS = 24
_FAR = 16  # More elements than one word has.


def is_dequantized(node: Node, from_floats: bool = True) -> bool:
    """Whether it is unpacked from codes of 2 to 8 bits, and from little else, such as their scales."""
    behind, sources = [node], []
    for each in behind:
        if len(behind) > _MOST_STEPS:
            return False
        if isinstance(each, Computed) and not (each.reductions or each.must_be_stored):
            behind += [operand for operand in each.operands if operand not in behind]
        else:
            sources.append(each)
    sizes, count = {each: estimate(bytes_in(each.shape, each.type)) for each in sources}, estimate(node.size)
    if node in sizes or not sizes:
        return False
    codes = max(sizes, key=sizes.__getitem__)
    are_codes = (from_floats and is_float8(codes.type)) or not (
        is_float(codes.type) or is_boolean(codes.type)
    )
    return are_codes and count / 4 <= sizes[codes] <= count and sum(sizes.values()) <= 1.5 * count


def reads_dequantized(factor: Scalar) -> bool:
    return isinstance(load := unwidened(factor), Load) and is_dequantized(load.node)


def is_packed_along(k: Loop, factor: Scalar) -> bool:
    """Whether it runs along k in memory, or its codes do if it is dequantised."""

    def expanded(part: Scalar) -> Scalar:
        node = part.node if isinstance(part, Load) else None
        if (
            isinstance(part, Load)
            and isinstance(node, Computed)
            and not (node.reductions or node.must_be_stored)
        ):
            return rewrite(node.at(part.point), replace=expanded)
        return part

    loads = [part for part in rewrite(factor, replace=expanded).walk() if isinstance(part, Load)]
    if not loads:
        return False
    codes = max(loads, key=lambda load: estimate(load.node.size)).flat

    def reach(loop: Loop) -> int:
        moved = codes.substitute(lambda each: Index.of(_FAR) if each is loop else ZERO)
        return estimate(moved - codes.substitute(lambda _: ZERO))

    return all(reach(k) < reach(loop) for loop in factor.free_loops - {k} if reach(loop))


def gathered_matrices(node: Computed) -> Node | None:
    """The tensor that it picks whole matrices from, as `weights[experts]` does."""
    body = node.body
    load = body.then if isinstance(body, Guarded) and body.otherwise is zero(body.type) else body
    data = [each.origin for each in load.variables if isinstance(each, Data)]
    if not isinstance(load, Load) or not data or len(node.loops) < 2:
        return None
    return None if any(loop in each.free_loops for each in data for loop in node.loops[-2:]) else load.node
