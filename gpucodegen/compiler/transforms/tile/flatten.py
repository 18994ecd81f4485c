"""Loop coalescing: one loop in place of an elementwise op's many.

    generic (i, j)                       generic (n), on collapsed %x and %y
      y[i, j] = x[i, j] + bias[j]   ->     y[n] = x[n] + bias[n mod 4096]

An operand that is indexed as the result is gets collapsed. One that is broadcast or transposed is gathered.
Needs a dispatch of one op.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.generic import Operand, build_generic, copy_body
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.reshape import flattened, unflattened
from gpucodegen.compiler.ir.walk import replace
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.symbolic.shapes import delinearize


def flatten_loops(dispatch: Dispatch) -> None:
    root, write = dispatch.root, IndexWriter()
    require(len(dispatch.ops) == 1, dispatch.ops[0].op, "must be part of the last op, for this pipeline")
    if root.rank == 1:
        return
    extents = root.extents(IndexReader(dispatch.function))
    streamed = [n for n, operand in enumerate(root.inputs) if operand.loops == root.outputs[0].loops]

    def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
        position = unknown(linalg.IndexOp(0).result, (0, product(extents).bounds[1]))
        point = write.all(delinearize(position, extents))
        inputs = {
            n: elements[streamed.index(n)]
            if n in streamed
            else tensor.extract(o.value, [point[i] for i in o.loops])
            for n, o in enumerate(root.inputs)
        }
        return copy_body(root, inputs, dict(enumerate(point)))

    with before(root.op):
        inputs = [Operand(flattened(root.inputs[n].value), (0,)) for n in streamed]
        outputs = [Operand(flattened(output.value), (0,)) for output in root.outputs]
        results = build_generic(1, inputs, outputs, body).results
        replace(root.op, *[unflattened(result, extents) for result in results])
