"""The numbers that the hardware gives a thread and a workgroup."""

import math

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import at_start
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.symbolic.index import ZERO, Index


def thread_number(dispatch: Dispatch, read: IndexReader) -> Index:
    with at_start(dispatch.function):
        return read(hardware_id(gpu.thread_id, "x", dispatch.config.threads))


def cluster_rank(dispatch: Dispatch, read: IndexReader) -> Index:
    size = math.prod(dispatch.config.cluster)
    return read(hardware_id(gpu.cluster_block_id, "x", size)) if size > 1 else ZERO


def hardware_id(build: ir.OpView, axis: str, count: int) -> ir.Value:
    return build(gpu.Dimension[axis], upper_bound=ir.IntegerAttr.get(ir.IndexType.get(), count))
