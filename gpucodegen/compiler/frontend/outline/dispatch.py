"""Writing a kernel as a function of linalg ops.

Each reduction is a linalg.generic over the kernel's rows and then its own loops. The last op is
always elementwise, and writes the results.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from gpucodegen.compiler.frontend.graph.attention import Attention, Rescored
from gpucodegen.compiler.frontend.graph.formulas import to_storage
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.scalars import Assertion, BlockScaled, Grouped, Reduce
from gpucodegen.compiler.frontend.graph.updates import Written
from gpucodegen.compiler.frontend.outline.attention import write_attention, write_rescored
from gpucodegen.compiler.frontend.outline.generics import GenericWriter, Stored, extents_of
from gpucodegen.compiler.frontend.outline.scalar_body import located
from gpucodegen.compiler.frontend.outline.signature import Signature
from gpucodegen.compiler.ir import attributes


def outline(kernel: Kernel, name: str, assertions: Sequence[Assertion]) -> Signature:
    rows = [loop for loop in kernel.loops if loop in (kernel.rows or ())]

    def write_reduction(reduce: Reduce) -> Stored:
        with located(reduce.source):
            if isinstance(reduce, Attention):
                attributes.mark(function, attributes.ATTENTION)
                return write_attention(reduce, rows, writer)
            if isinstance(reduce, Rescored):
                attributes.mark(function, attributes.ATTENTION)
                attributes.mark(function, attributes.RESCORED)
                return write_rescored(reduce, rows, writer)
            if isinstance(reduce, BlockScaled):
                attributes.mark(function, attributes.BLOCK_SCALED)
            if isinstance(reduce, Grouped):
                attributes.mark(function, attributes.GROUPED)
            starts = [writer.elementwise(rows, start) for start in reduce.starts]
            loops, is_thin = [*rows, *reduce.loops], kernel.keeps_unit_loop and rows[0].extent == 1
            results = writer.generic(
                loops, reduce.updates, starts, reduce.accumulators, rows, is_thin=is_thin
            )
            return Stored(results[0], rows)

    with located(next(iter(kernel.bodies)).source):
        function = func.FuncOp(name, ([], []))
        if kernel.roundings:
            attributes.put(function, attributes.ROUNDINGS, kernel.roundings)
        if kernel.is_reordered:
            attributes.mark(function, attributes.REORDERED)
        if kernel.is_merged:
            attributes.mark(function, attributes.MERGED)
        signature = Signature(function, assertions)
        writer = GenericWriter(signature, write_reduction)
        with ir.InsertionPoint(function.entry_block):
            dense = [node for node, body in kernel.bodies.items() if not isinstance(body, Written)]
            bodies = sorted(kernel.bodies.values(), key=lambda body: isinstance(body, Written))
            shape, bodies = extents_of(kernel.loops), list(map(to_storage, bodies))
            outputs = [signature.output(node, shape) for node in dense] or [
                signature.empty(shape, bodies[0].type)
            ]
            results = writer.generic(kernel.loops, bodies, outputs)[: len(dense)]
            func.return_(results)
        signature.finish(results)
    return signature
