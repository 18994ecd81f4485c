"""Drop a kernel's results, which are in the buffers that it was given.

    func.func @f(%x, %out) -> memref<8xf32>   ->   func.func @f(%x, %out)
      return %out                                    return

Needs each result to be the whole of its own output.
"""

from mlir import ir
from mlir.dialects import func

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import body_of, producer, terminator


def drop_results(dispatch: Dispatch) -> None:
    function = dispatch.function
    end = terminator(body_of(function))
    for number, (result, output) in enumerate(zip(end.operands, dispatch.outputs, strict=True)):
        need = f"must give as result {number} its own output, updated in place, not another tensor or a copy"
        require(_is_all_of(result, output), end, need)
    with before(end):
        func.return_([])
    end.operation.erase()
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get(function.type.inputs, []))
    erase_unused(function)


def _is_all_of(view: ir.Value, buffer: ir.Value) -> bool:
    while op := producer(view, "memref.collapse_shape", "memref.expand_shape", "memref.cast"):
        view = op.operands[0]
    return bool(view == buffer)
