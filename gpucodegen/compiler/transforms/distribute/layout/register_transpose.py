"""Transposing in registers."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.formats.target import Target


def read_in_blocks(dispatch: Dispatch, _: Target) -> None:
    """Anchor each transposed operand, so that it is read along its own rows and not along its reader's."""
    for transpose in ops_in(dispatch.function, "vector.transpose"):
        if read := producer(transpose.vector, "vector.transfer_read"):
            attributes.mark(read, attributes.BLOCKS)
            attributes.mark(read, attributes.EARLY)
