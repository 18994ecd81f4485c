"""Writing a kernel as a function of linalg ops.

Each reduction is a linalg.generic over the kernel's rows and then its own loops. The last op is
always elementwise, and writes the results.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from gpucodegen.frontend.attention.formula import Attention
from gpucodegen.frontend.attention.write import write_attention
from gpucodegen.frontend.formulas import to_storage
from gpucodegen.frontend.generics import GenericWriter, Stored, extents_of
from gpucodegen.frontend.kernel import Kernel
from gpucodegen.frontend.scalars import Assertion, Reduce
from gpucodegen.frontend.signature import Signature
from gpucodegen.frontend.write_scalar import located
from gpucodegen.ir import attributes


def outline(kernel: Kernel, name: str, assertions: Sequence[Assertion]) -> Signature:
    rows = [loop for loop in kernel.loops if loop in (kernel.rows or ())]

    def write_reduction(reduce: Reduce) -> Stored:
        with located(reduce.source):
            if isinstance(reduce, Attention):
                attributes.mark(function, attributes.ATTENTION)
                return Stored(write_attention(reduce, rows, writer), rows)
            starts = [writer.elementwise(rows, start) for start in reduce.starts]
            results = writer.generic(
                [*rows, *reduce.loops], reduce.updates, starts, reduce.accumulators, rows
            )
            return Stored(results[0], rows)

    with located(next(iter(kernel.bodies)).source):
        function = func.FuncOp(name, ([], []))
        if kernel.roundings:
            attributes.put(function, attributes.ROUNDINGS, kernel.roundings)
        signature = Signature(function, assertions)
        writer = GenericWriter(signature, write_reduction)
        with ir.InsertionPoint(function.entry_block):
            destinations = [signature.output(node, extents_of(kernel.loops)) for node in kernel.bodies]
            results = writer.generic(
                kernel.loops, list(map(to_storage, kernel.bodies.values())), destinations
            )
            func.return_(results)
        signature.finish(results)
    return signature
