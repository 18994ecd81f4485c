"""From a segment to its kernels, and the copies among them."""

from collections.abc import Sequence
from dataclasses import replace

from gpucodegen.compiler.frontend.fusion.multi_output import with_outputs_fused
from gpucodegen.compiler.frontend.fusion.passes import kernels_for
from gpucodegen.compiler.frontend.fusion.placement import PlacedSegment, place
from gpucodegen.compiler.frontend.fusion.small_updates import with_small_updates_merged
from gpucodegen.compiler.frontend.fusion.update_kernels import updates_in, with_updates_last
from gpucodegen.compiler.frontend.graph.host_program import Segment
from gpucodegen.compiler.frontend.graph.nodes import Computed, underlying
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.formats.options import Options


def fuse_segment(segment: Segment, options: Options, results: Sequence[Node] = ()) -> PlacedSegment:
    stores = [replace(store, value=underlying(store.value)) for store in segment.stores]
    stores = [store for store in stores if store.value.size != 0 and store.value is not store.target]
    # The values that a loop carries may change places, so each of those goes by way of a temporary.
    targets = {store.target for store in stores}
    stores = [replace(each, value=_copy_of(each.value)) if each.value in targets else each for each in stores]
    needed = [*(store.value for store in stores), *results, *segment.kept]
    kernels = with_updates_last(kernels_for(needed, options), targets)
    if options.multi_output_fusion:
        kernels = with_outputs_fused(kernels, {*needed, *(u.base for k in kernels for u in updates_in(k))})
    kernels = with_small_updates_merged(kernels, targets)
    return place(kernels, stores, results)


def _copy_of(node: Node) -> Node:
    return Computed.of(node.shape, node.load, None)
