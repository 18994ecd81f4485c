"""Floating-point contraction: marking the products that may go into an FMA unrounded.

    total + a * b      ->   total + (a * b, fastmath<contract>)      in a sum of products
    a * a - b * b      ->   the same, unless the source has the flag on all three ops

The sum must be its only reader: a product with any other is rounded for all of them. Otherwise
`x * c - max(x * c)` would not be zero at the maximum. Fusion copies a product to each of its readers, so the
copies are known by their source op.
"""

from collections import defaultdict
from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph.formulas import may_contract, operands_of, with_contraction
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.reductions import factors
from gpucodegen.compiler.frontend.graph.scalars import Apply, Reduce, Scalar, rewrite


def mark_fusable_products(kernels: Sequence[Kernel]) -> None:
    readers: dict[object, set[object]] = defaultdict(set)  # Has None for a reader that needs it rounded.
    for body in (body for kernel in kernels for body in kernel.bodies.values()):
        parts = body.walk()
        sums = {part.updates[0] for part in parts if isinstance(part, Reduce) and factors(part)}
        readers[_origin(body)].add(None)
        for part in parts:
            for product in filter(_is_product, part.children):
                may_fuse = part in sums or _is_allowed(part, product)
                readers[_origin(product)].add(_origin(part) if may_fuse else None)

    def marked(part: Scalar) -> Scalar:
        if not _is_product(part):
            return part
        own = readers[_origin(part)]
        return with_contraction(part, len(own) == 1 and None not in own)

    for kernel in kernels:
        kernel.bodies = {node: rewrite(body, replace=marked) for node, body in kernel.bodies.items()}


def _is_product(part: Scalar) -> bool:
    return bool(operands_of(part, "arith.mulf"))


def _is_allowed(reader: Scalar, product: Scalar) -> bool:
    return (
        bool(operands_of(reader, "arith.addf", "arith.subf"))
        and may_contract(reader)
        and may_contract(product)
    )


def _origin(part: Scalar) -> object:
    return (part.name, part.source) if isinstance(part, Apply) and part.source else part
