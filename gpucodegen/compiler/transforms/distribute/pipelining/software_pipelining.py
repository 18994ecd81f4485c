"""Software pipelining: overlap the loads of a later k step with the products of this one.

`pipeline_loads` starts each step's loads `stages - 1` steps early. With three stages:

    for k:                          load(0); load(1)
      load(k)                 ->    for k:
      multiply(k)                     wait(k); barrier; load(k + 2); multiply(k)

A load by cp.async goes straight to its slot. One through registers is issued before the products, and stored
to its slot after them. `pipeline_products` is for wgmma, where another warpgroup loads and the products are
asynchronous:

    for k:                          for k:
      multiply(k); wait(k)    ->      multiply(k); wait(k - 1)
                                    wait(last)

Both need the main loop that multi_buffer leaves.
"""

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import is_zero, terminator
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.conditions import less, minimum
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.targets.nvidia import copies, hopper
from gpucodegen.compiler.transforms.distribute.marks import ASYNC, EARLY
from gpucodegen.compiler.transforms.distribute.operands import require_plain_sums
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import (
    MainLoop,
    contractions_in,
    has_main_loop,
)
from gpucodegen.formats.lowering import Load
from gpucodegen.formats.target import Target


def pipeline_loads(dispatch: Dispatch, target: Target) -> None:
    """Load the operands of a later k step while this step multiplies."""
    if not has_main_loop(dispatch):
        return
    config, loop = dispatch.config, MainLoop(dispatch)
    loop.require_multi_buffered()
    require(not loop.tile_loop, loop.op, "must not be repeated by a loop around it")
    loads = {"registers", "async"} if target.has_async_copy and config.stages > 1 else {"registers"}
    dispatch.require_config(loads >= set(config.loads), f"only loads by {' or '.join(sorted(loads))}")
    distance, has_async = max(config.stages - 1, 1), "async" in config.loads

    def fill(step: Index, load: Load) -> None:
        if load in config.loads and (exists := less(step, loop.count)) != 0:
            with when(exists):
                for operand, tile in loop.tiles(load, step):
                    operand.store(tile, loop.slot(step))

    def start_copies(step: Index) -> None:
        if has_async:
            fill(step, "async")
            copies.commit()  # Even if empty: a wait counts groups.

    with before(loop.op):
        for first in map(Index.of, range(distance)):
            start_copies(first)
            fill(first, "registers")
    # Each step refills the slot that the step before it has read, so one barrier a step is enough.
    with ir.InsertionPoint(loop.op.body.operations[0]), loop.op.location:
        if has_async:
            copies.wait(pending=distance - 1)
        gpu.BarrierOp()
        start_copies(ahead := loop.step + distance)
        # The last steps load a tile again. LLVM would sink the loads into a branch, behind the products.
        is_needed = less(ahead, loop.count) != 0
        loaded = loop.tiles("registers", minimum(ahead, loop.count - 1)) if is_needed else []
        for _, tile in loaded:
            attributes.mark(tile.owner, EARLY)
    with ir.InsertionPoint(terminator(loop.op.body)), loop.op.location:
        if loaded and config.stages == 1:
            gpu.BarrierOp()
        for operand, tile in loaded:
            operand.store(tile, loop.slot(ahead))
    loop.remove_own_loads()


def pipeline_products(dispatch: Dispatch, _: Target) -> None:
    """Leave a k step's wgmma running while the next is issued, unless the step itself reads the sums."""
    instruction = INSTRUCTIONS.get(dispatch.config.instruction or "")
    if not (instruction and instruction.is_async) or instruction.sums_coarsely or dispatch.is_attention:
        return
    loop, contractions = MainLoop(dispatch).op, contractions_in(dispatch)
    if all(is_zero(each.acc) for each in contractions):  # Each step scales its own sums.
        return
    require_plain_sums(contractions)
    for contraction in contractions:
        attributes.mark(contraction, ASYNC)
    with before(terminator(loop.body)):
        hopper.wait_for_products(pending=len(contractions))
    with ir.InsertionPoint.after(loop), loop.location:
        hopper.wait_for_products(pending=0)
