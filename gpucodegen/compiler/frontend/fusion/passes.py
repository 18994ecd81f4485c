"""The rewrites and fusions in their order: from tensors to the kernels that compute them."""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.attention.recognize import fuse_attention
from gpucodegen.compiler.frontend.attention.rescoring import recompute_scores
from gpucodegen.compiler.frontend.attention.statistics import (
    with_stand_ins_after_attention,
    with_statistics_written,
)
from gpucodegen.compiler.frontend.fusion.check_kernels import with_accesses_asserted
from gpucodegen.compiler.frontend.fusion.flash_decoding import with_flash_decoding
from gpucodegen.compiler.frontend.fusion.horizontal import fuse_horizontally, with_filters_transposed_together
from gpucodegen.compiler.frontend.fusion.layout_propagation import propagate_layouts
from gpucodegen.compiler.frontend.fusion.ordering import with_products_together
from gpucodegen.compiler.frontend.fusion.producer_consumer import fuse_producers
from gpucodegen.compiler.frontend.fusion.shared_scores import with_gradients_joined
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import needed_for
from gpucodegen.compiler.frontend.graph.numbering import keep_numbers
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.frontend.read.preserved_ops import with_preserved_kernels
from gpucodegen.compiler.frontend.rewrite.block_scales import fuse_block_scales
from gpucodegen.compiler.frontend.rewrite.channels_last import with_channels_last
from gpucodegen.compiler.frontend.rewrite.fma import mark_fusable_products
from gpucodegen.compiler.frontend.rewrite.grouped_products import group_products
from gpucodegen.compiler.frontend.rewrite.operand_padding import with_operands_padded
from gpucodegen.compiler.frontend.rewrite.reduction_simplification import simplify_reductions
from gpucodegen.compiler.frontend.rewrite.split_k import with_split_k
from gpucodegen.compiler.frontend.rewrite.split_reduction import (
    with_long_reductions_split,
)
from gpucodegen.compiler.frontend.rewrite.thin_windows import with_thin_windows_packed
from gpucodegen.compiler.frontend.rewrite.winograd import with_winograd
from gpucodegen.formats.options import Options


def kernels_for(results: Sequence[Node], options: Options) -> list[Kernel]:
    if options.fuse_attention:
        fuse_attention(results, options)
    if options.fuse_attention and options.recompute_scores:
        recompute_scores(results, options)
    if options.fuse_block_scales:
        fuse_block_scales(results)
    if options.group_products:
        group_products(results)
    simplify_reductions(results)
    nodes = needed_for(results)
    if options.winograd:
        nodes = with_winograd(nodes)
    if options.pack_thin_windows:
        nodes = with_thin_windows_packed(nodes)
    nodes = with_channels_last(nodes)
    nodes = with_long_reductions_split(nodes)
    nodes = with_operands_padded(nodes, results)
    nodes = with_split_k(nodes)

    kernels = with_stand_ins_after_attention(fuse_producers(nodes, results, options))
    kernels = fuse_horizontally(kernels)
    kernels = with_preserved_kernels(kernels)
    numbered, kernels = kernels, propagate_layouts(kernels, results)
    kernels = with_products_together(with_gradients_joined(with_statistics_written(kernels)))
    keep_numbers(numbered, kernels)
    kernels = with_flash_decoding(kernels)
    if options.multi_output_fusion:
        kernels = with_filters_transposed_together(kernels)
    mark_fusable_products(kernels)
    return with_accesses_asserted(kernels)
