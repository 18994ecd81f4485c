"""From tensors to memrefs."""

from mlir import ir
from mlir.dialects import func, memref

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.ir import schedule
from gpucodegen.compiler.ir.build import at_start, before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer, replace, terminator, users
from gpucodegen.compiler.symbolic.index import ONE, ZERO
from gpucodegen.compiler.symbolic.shapes import Shape

_PUT_BACK = "tensor.parallel_insert_slice"


def require_tiles_put_back(dispatch: Dispatch) -> None:
    """Upstream updates a tile of an scf.forall's output in place, even if the loop then puts it elsewhere."""
    if dispatch.config.pipeline == "transform_dialect":  # The index algebra does not reach all of its slices.
        return
    read = IndexReader(dispatch.function)

    def place(op: ir.OpView) -> list[Shape]:
        return [
            read.mixed(op.static_offsets, op.offsets),
            read.mixed(op.static_sizes, op.sizes),
            read.mixed(op.static_strides, op.strides),
        ]

    for loop in ops_in(dispatch.function, "scf.forall"):
        for output in (
            each for each, result in zip(loop.inner_iter_args, loop.results, strict=True) if users(result)
        ):
            places = [place(op) for op in users(output) if name_of(op) == _PUT_BACK and op.dest == output]
            shape = read.shape(output)
            whole = [(ZERO,) * len(shape), shape, (ONE,) * len(shape)]
            for op in (op for op in users(output) if name_of(op) not in (_PUT_BACK, "tensor.dim")):
                taken = place(op) if name_of(op) == "tensor.extract_slice" else whole
                require(
                    taken in places, op, f"must take just the part of the output that a {_PUT_BACK} puts back"
                )


def to_memrefs(module: ir.Module) -> None:
    for dispatch in dispatches_of(module):
        erase_unused(
            dispatch.function
        )  # An update of a tensor that nothing reads would be made in place too.
    script = """transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root
        {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} : ($) -> $"""
    schedule.apply(module.operation, script)
    # The copies of a tile onto itself go once CSE shows that both sides are one view.
    run_passes(module.operation, "canonicalize", "cse", "canonicalize")


def drop_results(dispatch: Dispatch) -> None:
    """A kernel returns nothing: its results are in the buffers that it was given."""
    function = dispatch.function
    end = terminator(body_of(function))
    for number, (result, output) in enumerate(zip(end.operands, dispatch.outputs, strict=True)):
        need = (
            f"must give as result {number} its own output, updated in place, and not another tensor or a copy"
        )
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


def hoist_allocations(dispatch: Dispatch) -> None:
    """A kernel cannot allocate as it runs. What is not shared is a thread's own."""
    if dispatch.config.pipeline == "transform_dialect":  # Where each stands says whose it will be.
        return
    for allocation in ops_in(dispatch.function, "memref.alloc"):
        type_ = allocation.result.type
        if type_.has_static_shape:  # Any other only gives a loop its extent, and is never read.
            with at_start(dispatch.function), allocation.location:
                replace(allocation, (memref.alloc if is_shared(type_) else memref.alloca)(type_, [], []))
