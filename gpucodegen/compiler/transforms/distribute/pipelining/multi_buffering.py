"""Multi-buffering: an operand gets a slot in shared memory for each stage, and k steps take them in turn.

    %a = alloc : 128x32                   %a = alloc : 4x128x32
    for step:                       ->    for step:
      write(tile, %a)                       write(tile, %a[step % 4])
      multiply(read(%a))                    multiply(read(%a[step % 4]))

That changes no result. It frees a step's loads from waiting for the products before them, which software
pipelining and warp specialisation then use. Needs the main loop that coalesce_loops leaves, and buffers that
hold one tile each.
"""

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import tidy
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import set_yielded, with_carried
from gpucodegen.compiler.ir.walk import replace, terminator
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.transforms.distribute.form import require_one_tile
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import (
    LoadedOperand,
    MainLoop,
    has_main_loop,
)
from gpucodegen.formats.target import Target


def multi_buffer(dispatch: Dispatch, _: Target) -> None:
    """Give each loaded operand as many slots in shared memory as the configuration has stages."""
    if not has_main_loop(dispatch):
        return
    loop = MainLoop(dispatch)
    if loop.tile_loop and not loop.is_even:
        loop = _counting_its_steps(loop.tile_loop, dispatch)
    for operand in loop.operands:
        _give_slots(operand, dispatch, dispatch.config.stages, loop.slot(loop.earlier + loop.step))
    tidy(dispatch.function)


def _give_slots(operand: LoadedOperand, dispatch: Dispatch, count: int, slot: Index) -> None:
    write, read, last_two = operand.write, operand.read, ir.AffineMap.get_minor_identity(3, 2)
    require_one_tile(write.base, [write, read])
    tile = read.result.type
    slots = allocate(dispatch, [count, *tile.shape], tile.element_type)
    with before(write):
        corner = IndexWriter().all([slot, ZERO, ZERO])
        new = vector.TransferWriteOp(None, write.valueToStore, slots, corner, last_two, [True, True])
    if LAYOUT in write.attributes:
        new.attributes[LAYOUT] = write.attributes[LAYOUT]
    with before(read):
        again = vector.transfer_read(tile, slots, corner, last_two, read.padding, [True, True])
    replace(write)
    replace(read, again)


def _counting_its_steps(tile_loop: ir.OpView, dispatch: Dispatch) -> MainLoop:
    """Tiles of unequal lengths must carry the place in the ring from one to the next."""
    with before(tile_loop):
        new = with_carried(tile_loop, [IndexWriter()(ZERO)])
    tile_loop.operation.erase()
    loop = MainLoop(dispatch)
    with before(terminator(new.body)):
        steps = loop.steps_after(loop.earlier, loop.count)
    set_yielded(new, [steps])
    return loop
