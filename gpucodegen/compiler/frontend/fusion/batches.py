"""A stretch of work as kernels, and the copies that follow them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpucodegen.compiler.frontend.fusion.check_kernels import with_accesses_asserted
from gpucodegen.compiler.frontend.fusion.producers import fuse
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops
from gpucodegen.compiler.frontend.graph.regions import Store, Work
from gpucodegen.compiler.frontend.graph.scalars import Load, Node
from gpucodegen.compiler.frontend.read.preserved_ops import with_written_apart
from gpucodegen.compiler.frontend.rewrite.fma import mark_fusable_products
from gpucodegen.formats.options import Options


@dataclass(frozen=True)
class Batch:
    kernels: list[Kernel]
    homes: dict[Node, Node]  # The tensors that a kernel writes straight to where they are stored.
    copies: list[Store]


def batch_for(work: Work, options: Options, results: Sequence[Node] = ()) -> Batch:
    stores = [replace(store, value=underlying(store.value)) for store in work.stores if store.value.size != 0]
    # The values that a loop carries may change places, so each of those goes by way of a temporary.
    targets = {store.target for store in stores}
    stores = [replace(each, value=_copy_of(each.value)) if each.value in targets else each for each in stores]
    kernels = with_written_apart(fuse([*(store.value for store in stores), *results, *work.kept], options))
    mark_fusable_products(kernels)
    kernels = with_accesses_asserted(kernels)
    homes: dict[Node, Node] = {}
    copies = []
    for store in stores:
        if store.value not in homes and _may_go_straight(store, kernels):
            homes[store.value] = store.target
        else:
            copies.append(store)
    return Batch(kernels, homes, copies)


def underlying(node: Node) -> Node:
    """The tensor with the same bytes, if `node` only reshapes one."""
    if not (isinstance(node, Computed) and isinstance(node.body, Load)):
        return node
    is_in_order = covering_loops(node.body, node.loops) == [loop for loop in node.loops if loop.extent != 1]
    return node.body.node if is_in_order else node


def _copy_of(node: Node) -> Node:
    return Computed.of(node.shape, node.load, None)


def _may_go_straight(store: Store, kernels: Sequence[Kernel]) -> bool:
    writer = next((number for number, kernel in enumerate(kernels) if store.value in kernel.bodies), None)
    if writer is None or store.offset != 0:
        return False
    return not any(store.target in kernel.inputs for kernel in kernels[writer:])
