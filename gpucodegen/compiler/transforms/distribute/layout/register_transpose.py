"""Transposing in registers: a thread that holds a square block can read it by rows and write it by columns.

    %tile = vector.transfer_read %in          ->    %tile = vector.transfer_read %in {gcg.layout = <blocked>}
    vector.transpose %tile, [1, 0]                  vector.transpose %tile, [1, 0]

Without that anchor, the read would follow its reader's rows, one element at a time. Needs a matrix whose
sides are at least the `vector_width`.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.compiler.layouts.layout import blocked
from gpucodegen.compiler.transforms.distribute.layout.attribute import put_layouts
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT
from gpucodegen.formats.target import Target


def transpose_in_registers(dispatch: Dispatch, _: Target) -> None:
    """Give each thread square blocks of a transposed operand."""
    threads, width = dispatch.config.threads, dispatch.config.vector_width
    for transpose in ops_in(dispatch.function, "vector.transpose"):
        if (read := producer(transpose.vector, "vector.transfer_read")) and LAYOUT not in read.attributes:
            shape = read.result.type.shape
            is_square = len(shape) == 2 and min(shape) >= width
            require(is_square, read, "must read a matrix with sides of at least the vector_width")
            put_layouts(read, [blocked(shape, threads, width)])
