"""Micro-kernels: an op that names a routine of the user's becomes a call to it.

    linalg.matmul {gcg.routine = "mine"} ins(%a, %b) outs(%c)
        ->  llvm.call @mine(thread, threads, each operand's pointer and strides, each loop's start and size)

Every thread of the workgroup makes the call. analysis/routine_call.py lists the parameters.
"""

from mlir import ir
from mlir.dialects import arith, llvm

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.routine_call import indexing_maps, routine_op
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, create
from gpucodegen.compiler.ir.directions import ROUTINE
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import bytes_of, integer
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.targets.lowering import GLOBAL_SPACE
from gpucodegen.compiler.targets.routines import symbol_of
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.formats.target import Target

_DYNAMIC_INDEX = -(2**31)  # How llvm.getelementptr says that an index is an operand.


def call_routine(dispatch: Dispatch, _: Target) -> None:
    """Replace the op that names a routine by a call to that routine."""
    if not any(ROUTINE in op.attributes for op in ops_in(dispatch.function)):
        return
    load_dialects("llvm")
    op, read = routine_op(dispatch), IndexReader(dispatch.function)
    thread, pointer = thread_number(dispatch, read), llvm.PointerType.get(GLOBAL_SPACE)
    with before(op):
        arguments = [_number(each, 32) for each in (thread, Index.of(dispatch.config.threads))]
        for operand in op.operands:
            view = view_of(operand, read)
            base = create("builtin.unrealized_conversion_cast", [view.buffer], pointer)
            offset = _number(view.offset * bytes_of(operand.type), 64)
            arguments.append(llvm.getelementptr(pointer, base, [offset], [_DYNAMIC_INDEX], integer(8), None))
            arguments += [_number(stride, 64) for stride in view.strides[:-1]]
        starts, sizes = zip(*_ranges(op, read), strict=True) if indexing_maps(op)[0].n_dims else ((), ())
        arguments += [_number(each, 64) for each in (*starts, *sizes)]
        symbol = symbol_of(attributes.get(op, ROUTINE))
        llvm.CallOp(None, arguments, [], [], callee=ir.FlatSymbolRefAttr.get(symbol))
    op.operation.erase()
    if symbol not in ir.SymbolTable(dispatch.function.operation.parent):
        type_ = ir.Type.parse(f"!llvm.func<void ({', '.join(str(each.type) for each in arguments)})>")
        with before(dispatch.function):
            llvm.LLVMFuncOp(symbol, ir.TypeAttr.get(type_), convergent=True)


def _ranges(op: ir.OpView, read: IndexReader) -> list[tuple[Index, Index]]:
    """Where each loop starts in the whole op, and its length in this tile."""
    found: dict[int, tuple[Index, Index]] = {}
    for operand, map_ in zip(op.operands, indexing_maps(op), strict=True):
        while cast := producer(operand, "memref.cast"):
            operand = cast.operands[0]
        tile = producer(operand, "memref.subview")
        starts = read.mixed(tile.static_offsets, tile.offsets) if tile else [ZERO] * operand.type.rank
        for result, start, size in zip(map_.results, starts, read.shape(operand), strict=True):
            if isinstance(result, ir.AffineDimExpr):
                found[result.position] = start, size
    return [found[loop] for loop in range(len(found))]


def _number(index: Index, bits: int) -> ir.Value:
    return arith.index_cast(integer(bits), IndexWriter()(index))
