"""Warp specialisation: the last warpgroup, the producer, loads the operands, and the others multiply them.

    for k:                    if thread >= consumers:
      load(k)                   for k: wait(empty[k]); load(k); signal(full[k])
      multiply(k)       ->    else:
    store                       for k: wait(full[k]); multiply(k); signal(empty[k])
                                store

A matmul's operands share one channel, as channels.py calls these barriers. Attention has one for the keys and
one for the values, so that each is freed as soon as its product ends, and one for queries in shared memory.

Needs the main loop that multi_buffer leaves, with at least two slots, and no other use of shared memory.
"""

import math

from mlir import ir
from mlir.dialects import gpu, scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import size_parameters
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import backward_slice, body_of, name_of, ops_in, terminator
from gpucodegen.compiler.symbolic.conditions import at_least, less
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.compiler.transforms.distribute.marks import THREADS
from gpucodegen.compiler.transforms.distribute.pipelining.channels import Channel
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import (
    MainLoop,
    contractions_in,
    has_main_loop,
    loaded_queries,
)
from gpucodegen.compiler.transforms.distribute.pipelining.producer import Producer
from gpucodegen.formats.target import Target

_FOR_BOTH_ROLES = ("gpu.block_id", "memref.alloc", "func.return")
# Three warpgroups start with 168 registers a thread, and the producer gives up what it does not need.
_REGISTERS = {"tma": (24, 240), "async": (88, 208), "registers": (152, 176)}
_WITH_DYNAMIC_SIZES = (40, 232)  # Its indices then take 64 bits.


def specialize_warps(dispatch: Dispatch, _: Target) -> None:
    """Split the workgroup into a warpgroup that loads and others that multiply, joined by mbarriers."""
    if not (config := dispatch.config).instruction:
        return
    require(has_main_loop(dispatch), dispatch.function, "must have both of its products in one loop")
    loop, body, queries = MainLoop(dispatch), body_of(dispatch.function), loaded_queries(dispatch)
    _require_roles(dispatch, loop, [each.write for each in (*loop.operands, *queries)])
    searching = backward_slice([each for op in loop.searches for each in op.results], body)
    work = [op for op in body.operations if name_of(op) not in _FOR_BOTH_ROLES and op not in searching]
    groups = [[each] for each in loop.operands] if dispatch.is_attention else [loop.operands]
    channels = [Channel(dispatch, operands, config.stages, loop.read) for operands in groups]
    for_queries = Channel(dispatch, queries, 1, loop.read) if queries else None
    thread, consumers = thread_number(dispatch, loop.read), config.threads - hopper.WARPGROUP
    with before(terminator(body)):
        with when(less(thread, 1)):
            for channel in filter(None, (*channels, for_queries)):
                channel.initialize()
            hopper.publish_barriers()
        gpu.BarrierOp() if config.cluster == (1, 1) else hopper.synchronize_cluster()
        choice = scf.IfOp(IndexWriter().condition(at_least(thread, consumers)), has_else=True)
        attributes.put(choice, THREADS, [hopper.WARPGROUP, consumers])
        with ir.InsertionPoint(choice.then_block):
            _share_registers(dispatch, is_producer=True)
            Producer(dispatch, loop, channels, for_queries).produce(less(thread, consumers + 1))
            scf.yield_([])
        with ir.InsertionPoint(choice.else_block):
            _share_registers(dispatch, is_producer=False)
            for op in work:
                choice.else_block.append(op)
            scf.yield_([])
    if dispatch.is_attention:
        _consume_in_turn(contractions_in(dispatch), loop, channels, for_queries)
    else:
        _consume_together(dispatch, loop, *channels)
    loop.remove_own_loads(*queries)


def _require_roles(dispatch: Dispatch, loop: MainLoop, loads: list[ir.OpView]) -> None:
    config = dispatch.config
    consumers = math.prod(config.warps or ()) * hopper.WARPGROUP
    has_both = consumers <= 2 * hopper.WARPGROUP and config.threads == consumers + hopper.WARPGROUP
    dispatch.require_config(
        has_both, "1 or 2 warps, and a warpgroup of threads for each of them and one more,"
    )
    dispatch.require_config(config.stages > 1, "at least 2 stages")
    dispatch.require_config(config.shared_layout == "swizzled", "a swizzled shared_layout")
    is_by_tma, size = set(config.loads) == {"tma"}, math.prod(config.cluster)
    dispatch.require_config(is_by_tma or (loop.is_even and not dispatch.is_attention), "only loads by tma")
    can_share = size == 2 and is_by_tma and loop.is_even and not dispatch.is_attention
    dispatch.require_config(
        size == 1 or can_share, "no cluster, or one of two for a matmul that loads by tma,"
    )
    loop.require_multi_buffered()
    for write in ops_in(dispatch.function, "vector.transfer_write"):
        is_ordered = write in loads or not is_shared(write.base.type)
        require(is_ordered, write, "cannot use shared memory, which holds only the loaded operands here")


def _share_registers(dispatch: Dispatch, is_producer: bool) -> None:
    if (config := dispatch.config).threads > 2 * hopper.WARPGROUP:
        least = _WITH_DYNAMIC_SIZES if size_parameters(dispatch.function) else _REGISTERS["tma"]
        few, many = max(least, *(_REGISTERS[load] for load in config.loads))
        hopper.set_registers(few if is_producer else many, is_fewer=is_producer)


def _consume_together(dispatch: Dispatch, loop: MainLoop, channel: Channel) -> None:
    """A slot that a running product reads is freed a step later."""
    waits = ops_in(dispatch.function, hopper.WAIT_FOR_PRODUCTS)
    need = "must wait for its products as pipeline_products leaves it, or not at all"
    require([wait.group.value for wait in waits] in ([], [len(loop.operands) - 1, 0]), loop.op, need)
    running = 1 if waits else 0
    with ir.InsertionPoint(loop.op.body.operations[0]), loop.op.location:
        channel.wait(loop.earlier + loop.step)
    with ir.InsertionPoint(terminator(loop.op.body)), loop.op.location:
        channel.release(loop.earlier + loop.step - running, at_least(loop.step, running))
    if running:
        with ir.InsertionPoint.after(waits[-1]), loop.op.location:
            channel.release(loop.earlier + loop.count - 1, at_least(loop.count, 1))


def _consume_in_turn(
    contractions: list[ir.OpView], loop: MainLoop, channels: list[Channel], for_queries: Channel | None
) -> None:
    for channel in channels:
        read = channel.operands[0].read
        *_, last = (each for each in contractions if each.rhs == read.result)
        with before(read):
            channel.wait(loop.earlier + loop.step)
        with ir.InsertionPoint.after(last), last.location:
            channel.release(loop.earlier + loop.step)
    if for_queries:
        with before(for_queries.operands[0].read):
            for_queries.wait(loop.tile)
        with ir.InsertionPoint.after(loop.op), loop.op.location:
            for_queries.release(loop.tile)
