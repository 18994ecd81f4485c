"""The main loop: a contraction's loop over k, each step of which loads two tiles and multiplies them.

The loaded tiles are both operands of one contraction, or the right operands of attention's. Products that
share their left operand each add a right one. Each tile must come from global memory through a buffer of its
own, and must not depend on what the loop carries.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile, pairwise

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import tidy
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_vector
from gpucodegen.compiler.ir.walk import (
    body_of,
    captured,
    clone,
    enclosing,
    is_defined_in,
    name_of,
    ops_in,
    producer,
    recomputed,
    terminator,
    users,
)
from gpucodegen.compiler.symbolic.conditions import maximum, minimum
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.transforms.distribute.marks import ASYNC, ORDERED
from gpucodegen.compiler.transforms.distribute.operands import first_products, is_in_shared_memory
from gpucodegen.formats.lowering import Load

_SLOT = 2  # Among a write's operands: its first index.


@dataclass(frozen=True)
class LoadedOperand:
    write: ir.OpView  # Of its tile, to shared memory.
    read: ir.OpView  # From there.
    load: Load

    def store(self, tile: ir.Value, slot: Index) -> None:
        """Another write like its own, at the insertion point."""
        position = IndexWriter()(slot)
        copy = clone(self.write, {self.write.valueToStore: tile})
        copy.operands[_SLOT] = position
        if self.load == "async":
            attributes.mark(copy, ASYNC)


class MainLoop:
    """As coalesce_loops leaves it. A persistent workgroup repeats it in a `tile_loop`."""

    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch, self.read = dispatch, IndexReader(dispatch.function)
        self.operands, contraction = loaded_operands(dispatch), contractions_in(dispatch)[0]
        loops = summing_loops(contraction)
        need = "must be in one loop with its loads, from 0 in steps of 1, as coalesce_loops leaves it"
        is_beside = all(each.write.operation.block == contraction.operation.block for each in self.operands)
        require(len(loops) == 1 and self._counts_up(loops[0]) and is_beside, contraction, need)
        self.op = loops[0]
        self.step, self.count = self.read(self.op.induction_variable), self.read(self.op.upperBound)
        self.tile_loop = tile_loop = self._tile_loop()
        # Loops that only find its bounds. They run once, ahead of every role.
        self.searches = [op for op in body_of(dispatch.function).operations if _is_search(op)]
        self._found = {result: result for op in self.searches for result in op.results}
        self.tile = self.read(tile_loop.induction_variable) if tile_loop else ZERO
        # Whether each of a workgroup's tiles has as many steps.
        self.is_even = not (
            tile_loop and any(is_defined_in(v.origin, tile_loop) for v in self.count.variables)
        )
        # The steps before this tile's: slots are taken in turn from one tile to the next.
        self.earlier = self._earlier(tile_loop, self.count) if tile_loop else ZERO

    def steps_after(self, earlier: Index, count: Index) -> ir.Value:
        """What an uneven tile loop carries. A barrier's slot and phase repeat after twice the stages."""
        return IndexWriter()(mod(earlier + count, 2 * self._dispatch.config.stages))

    @contextmanager
    def tiles_anew(self) -> Iterator[tuple[Index, Index, Index]]:
        """Build inside another loop over the tiles. Gives the tile, its steps and those before them."""
        if not self.tile_loop:
            yield ZERO, self._anew(self.op.upperBound), ZERO
            return
        bounds = IndexWriter().all([ZERO, self._anew(self.tile_loop.upperBound), ONE])
        loop = scf.ForOp(*bounds, [] if self.is_even else bounds[:1])
        with ir.InsertionPoint(loop.body):
            mapping = {self.tile_loop.induction_variable: loop.induction_variable}
            count = self.read(recomputed(self.op.upperBound, mapping))
            yield self.read(loop.induction_variable), count, (earlier := self._earlier(loop, count))
            scf.yield_([] if self.is_even else [self.steps_after(earlier, count)])

    def steps_in_all(self) -> Index:
        """Of an even loop, computed anew."""
        tiles = maximum(self._anew(self.tile_loop.upperBound), ZERO) if self.tile_loop else ONE
        return tiles * self._anew(self.op.upperBound)

    def slot(self, number: Index) -> Index:
        return mod(number, self._dispatch.config.stages)

    def require_multi_buffered(self) -> None:
        stages = self._dispatch.config.stages
        need = f"must take the next of {stages} slots at each step, as multi_buffer leaves it"
        with before(terminator(self.op.body)):
            corner = [self.read(IndexWriter()(self.slot(self.earlier + self.step))), ZERO, ZERO]
        for op in (op for each in self.operands for op in (each.write, each.read)):
            require(op.base.type.shape[0] == stages and list(map(self.read, op.indices)) == corner, op, need)

    def tiles(
        self, load: Load, step: Index, tile: Index = ZERO, among: Sequence[LoadedOperand] = ()
    ) -> list[tuple[LoadedOperand, ir.Value]]:
        """Compute anew, for any step of any tile, the operands that are loaded in that way."""
        mapping = self._found | {self.op.induction_variable: IndexWriter()(step)}
        if self.tile_loop:
            mapping[self.tile_loop.induction_variable] = IndexWriter()(tile)
        wanted = (each for each in among or self.operands if each.load == load)
        return [(each, recomputed(each.write.valueToStore, mapping)) for each in wanted]

    def remove_own_loads(self, *others: LoadedOperand) -> None:
        """Once they are done elsewhere, with barriers."""
        for each in (*self.operands, *others):
            attributes.mark(each.write.base.owner, ORDERED)
            each.write.operation.erase()
        tidy(self._dispatch.function)

    def _anew(self, value: ir.Value) -> Index:
        return self.read(recomputed(value, dict(self._found)))

    def _earlier(self, tile_loop: ir.OpView, count: Index) -> Index:
        if not tile_loop.results:
            return self.read(tile_loop.induction_variable) * count
        carried, last = self.read(tile_loop.inner_iter_args[0]), 2 * self._dispatch.config.stages - 1
        return minimum(maximum(carried, ZERO), Index.of(last))  # Only to show its bounds.

    def _counts_up(self, loop: ir.OpView) -> bool:
        return (self.read(loop.lowerBound), self.read(loop.step)) == (ZERO, ONE)

    def _tile_loop(self) -> ir.OpView | None:
        loops = enclosing(self.op, "scf.for")
        for loop in loops:
            need = "must be the only loop around the steps of the product, and count from 0 by 1"
            require(len(loops) == 1 and self._counts_up(loop), loop, need)
        return loops[0] if loops else None


def has_main_loop(dispatch: Dispatch) -> bool:
    """Attention has none if its keys fit in one step, or if each step loops over a long head."""
    if not dispatch.is_attention:
        return bool(dispatch.config.instruction)
    bodies = [loop.body for loop in ops_in(dispatch.function, "scf.for") if _carries_tiles(loop)]
    blocks = [op.operation.block for op in ops_in(dispatch.function, "vector.contract")]
    return len(bodies) == 1 and blocks == bodies * (max(len(blocks), 1) if dispatch.is_rescored else 2)


def _is_search(op: ir.OpView) -> bool:
    """An outermost loop that works out scalars."""
    is_outermost = name_of(op) == "scf.for" and op.operation.parent.name == "func.func"
    return (
        is_outermost
        and bool(op.results)
        and not any(is_vector(each.type) for inner in ops_in(op) for each in inner.results)
    )


def _carries_tiles(loop: ir.OpView) -> bool:
    return any(is_vector(each.type) for each in loop.results)


def contractions_in(dispatch: Dispatch) -> list[ir.OpView]:
    found = ops_in(dispatch.function, "vector.contract")
    if dispatch.is_rescored and found:
        return found
    wanted = 2 if dispatch.is_attention else max(len(dispatch.config.serial_tiles), 1)
    require(
        len(found) == wanted, dispatch.function, f"must have just {wanted} vector.contract for its pipeline"
    )
    return found


def summing_loops(contraction: ir.OpView) -> list[ir.OpView]:
    """The loops around it that carry values, outermost first. Each must hand all of those to the next."""
    require(not enclosing(contraction, "scf.if"), contraction, "must not be inside an scf.if")
    loops = list(dropwhile(lambda loop: not _carries_tiles(loop), enclosing(contraction, "scf.for")))
    for outer, inner in pairwise(loops):
        end = terminator(outer.body)
        is_passed_on = (
            list(inner.initArgs) == list(outer.inner_iter_args)
            and list(inner.results) == list(end.operands)
            and all(len(users(each)) == 1 for each in (*inner.initArgs, *inner.results))
        )
        require(
            is_passed_on, inner, "must be the only op that uses and updates what the loop around it carries"
        )
    return loops


def loaded_operands(dispatch: Dispatch) -> list[LoadedOperand]:
    contractions, (left, right) = contractions_in(dispatch), dispatch.config.loads
    if dispatch.is_attention:
        tiles = dict.fromkeys(op.rhs for op in contractions)
        return [
            _loaded_operand([op for op in contractions if op.rhs == tile], tile, right if number else left)
            for number, tile in enumerate(tiles)
        ]
    shared = _loaded_operand(contractions, contractions[0].lhs, left)
    return [shared, *(_loaded_operand([op], op.rhs, right) for op in contractions)]


def loaded_queries(dispatch: Dispatch) -> list[LoadedOperand]:
    """Attention's, if they are in shared memory. They are loaded once for each tile."""
    products = first_products(dispatch) if dispatch.is_attention else []
    return [_loaded_operand([op], op.lhs, "tma") for op in products if is_in_shared_memory(op.lhs)]


def _loaded_operand(readers: list[ir.OpView], operand: ir.Value, load: Load) -> LoadedOperand:
    need = "must be the only user of operands that are each read once from shared memory of their own"
    contraction, found = readers[0], users(operand)
    is_theirs = len(found) == len(readers) and all(each in found for each in readers)
    require(is_in_shared_memory(operand) and is_theirs, contraction, need)
    accesses = users(operand.owner.base)
    writes = [op for op in accesses if name_of(op) == "vector.transfer_write"]
    require((len(accesses), len(writes)) == (2, 1), contraction, need)
    _require_loadable(writes[0].valueToStore, writes[0], set())
    return LoadedOperand(writes[0], operand.owner, load)


def _require_loadable(value: ir.Value, write: ir.OpView, seen: set[ir.Value]) -> None:
    """It must be possible to compute it steps ahead, from counters and arguments alone."""
    if value in seen:
        return
    seen.add(value)
    need = "must write a tile that depends on no sum, no shared memory and nothing that a loop carries"
    if (op := producer(value)) is None:
        require(name_of(value.owner.owner) != "scf.for" or value.arg_number == 0, write, need)
        return
    if _is_search(op):
        return
    require(
        name_of(op) not in ("scf.for", "vector.contract", "vector.multi_reduction", "memref.alloc"),
        write,
        need,
    )
    for operand in (*op.operands, *captured(op)):
        _require_loadable(operand, write, seen)
