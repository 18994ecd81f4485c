"""Grid folding: spread a count of workgroups that may be too large for the x axis over x and y.

    grid = [n, 1, 1]                 grid = [min(n, most), ceildiv(n, most), 1]
    body(block_id x)          ->     %number = block_id x + most * block_id y
                                     scf.if %number < n { body(%number) }

It comes last, because earlier steps would take that test for one that parts a workgroup's threads.
A grid that already uses y or z is left alone.
"""

from mlir import ir
from mlir.dialects import gpu, scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.resources import grid_for, parse_grid_size
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start, before, index_constant
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace, terminator
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.transforms.address.licm import HoistingWriter
from gpucodegen.formats.target import Target

_UNGUARDED = ("arith.constant", "memref.alloca")  # A private array outside the entry block stays in memory.


def fold_grid(dispatch: Dispatch, target: Target) -> None:
    function, read = dispatch.function, IndexReader(dispatch.function)
    launch = attributes.get(function, attributes.LAUNCH)
    count = parse_grid_size(launch["grid"][0], read.sizes)
    grid = grid_for(count, target.max_threads, target)  # A plan has one limit for blocks of every size.
    if grid[1] == 1 or launch["grid"][1:] != [1, 1]:
        return
    attributes.put(function, attributes.LAUNCH, launch | {"grid": [size.as_size() for size in grid]})

    old_ids = ops_in(function, "gpu.block_id")
    *ops, end = body_of(function).operations
    with at_start(function):
        x, y = (
            read(gpu.block_id(gpu.Dimension[axis], upper_bound=_bound(min(size.bounds[1], most))))
            for axis, size, most in zip("xy", grid, target.max_grid, strict=False)
        )
    number, write = x + y * grid[0].bounds[1], HoistingWriter(function)
    with before(end):
        guard = scf.IfOp(write.condition(less(number, count), end))
        with ir.InsertionPoint(guard.then_block):
            scf.yield_([])
        new_id = write.index(number, guard)
    last = terminator(guard.then_block)
    for op in ops:
        if name_of(op) not in _UNGUARDED:
            op.move_before(last)
    for op in old_ids:
        with before(op):
            replace(op, new_id if op.dimension == ir.Attribute.parse("#gpu<dim x>") else index_constant(0))


def _bound(count: int) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IndexType.get(), count)
