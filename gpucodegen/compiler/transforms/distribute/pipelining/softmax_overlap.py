"""Software pipelining of flash attention on wgmma, as in FlashAttention-3: no product waits for a softmax.

    for j in 0 to n:                   s = q . k[0]; p = softmax(s)
      s = q . k[j]                     for j in 1 to n:
      p = softmax(s)           ->        start s = q . k[j]
      o = o * c + p . v[j]               start o = o * c + p . v[j - 1]
                                         wait(s); next = softmax(s); wait(o); p = next
                                       o = o * c + p . v[n - 1]

With `ping_pong`, two named barriers let the two warpgroups start their products strictly in turn. One then
does its softmax while the tensor cores work for the other.

Needs the main loop that specialize_warps leaves, in which only the second product uses the sums it carries.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import tidy
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_vector
from gpucodegen.compiler.ir.walk import (
    backward_slice,
    block_of,
    body_of,
    captured,
    clone_all,
    enclosing,
    producer,
    replace,
    terminator,
)
from gpucodegen.compiler.symbolic.conditions import at_least, less, minimum
from gpucodegen.compiler.symbolic.division import floordiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.compiler.transforms.distribute.marks import ASYNC
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import contractions_in
from gpucodegen.compiler.transforms.distribute.vector_ops import MOVES
from gpucodegen.formats.target import Target

Values = Sequence[ir.Value]


def overlap_softmax(dispatch: Dispatch, _: Target) -> None:
    """Do each step's softmax while the tensor cores multiply the last step's weights and values."""
    config = dispatch.config
    can_take_turns = config.overlaps_softmax and config.warps == (2, 1)
    dispatch.require_config(
        can_take_turns or not config.ping_pong, "overlaps_softmax and 2 warps for ping_pong,"
    )
    if not (config.overlaps_softmax and dispatch.is_attention):
        return
    read = IndexReader(dispatch.function)
    halves = _Halves(*contractions_in(dispatch))
    old, count = halves.loop, read(halves.loop.upperBound)
    turns = (
        _Turns(floordiv(thread_number(dispatch, read), hopper.WARPGROUP), old) if config.ping_pong else None
    )
    with before(old):
        if count.bounds[0] > 0:
            results = _rotated(halves, count, turns, read)
        else:  # A loop of one trip or none stands for an scf.if with several tiles.
            guard = scf.ForOp(*IndexWriter().all([ZERO, minimum(count, ONE), ONE]), list(old.initArgs))
            with ir.InsertionPoint(guard.body):
                scf.yield_(_rotated(halves, count, turns, read))
            results = list(guard.results)
    replace(old, *results)
    tidy(dispatch.function)


class _Step:
    """Copies what is asked for of one step of a loop, with all that it needs from that step."""

    def __init__(self, loop: ir.OpView, number: Index) -> None:
        self._body, self.known = loop.body, {loop.induction_variable: IndexWriter()(number)}

    def value(self, value: ir.Value) -> ir.Value:
        if value not in self.known and block_of(value) == self._body:
            self.do(value.owner)
        return self.known.get(value, value)

    def do(self, op: ir.OpView) -> None:
        for operand in (*op.operands, *captured(op)):
            self.value(operand)
        clone_all([op], self.known)


class _Halves:
    """A step's softmax has a `state`, and hands its second product the weights and their corrections."""

    def __init__(self, scores: ir.OpView, sums: ir.OpView) -> None:
        self.loop = loop = scores.operation.parent.opview
        self.scores, self.sums, body = scores, sums, loop.body
        *ops, end = body.operations
        signals = [op for op in ops if not op.results]
        need = "must wait for and release its keys and its values, as specialize_warps leaves it"
        require(len(signals) == 4 and sums.result in list(end.operands), loop, need)
        self.wait_for_keys, self.release_keys, self.wait_for_values, self.release_values = signals
        self.place = list(end.operands).index(sums.result)
        self.state, self.next_state = list(loop.inner_iter_args), list(end.operands)
        self.total = self.state.pop(self.place)
        del self.next_state[self.place]

        late, self.handed = {self.total}, [sums.lhs]
        for op in backward_slice([sums.acc], body):
            if not late.isdisjoint(op.operands):
                late.update(op.results)
                factors = (_unmoved(each) for each in op.operands if each not in late)
                self.handed += [
                    each for each in factors if block_of(each) == body and each not in self.handed
                ]
        early = backward_slice([*self.next_state, *self.handed], body)
        is_apart = sums.acc in late and all(late.isdisjoint((*op.operands, *captured(op))) for op in early)
        is_apart &= sums not in early and all(is_vector(each.type) for each in self.handed)
        first = [each for op in backward_slice([scores.result], body) for each in op.operands]
        need = "must carry sums that only its second product uses, and nothing that its first uses"
        require(is_apart and set(first).isdisjoint(loop.inner_iter_args), loop, need)

    def start_scores(self, step: _Step) -> ir.OpView:
        return step.value(self.scores.result).owner

    def softmax(self, step: _Step, state: Values) -> list[ir.Value]:
        """The next state, and then what is handed on."""
        step.do(self.release_keys)
        step.known.update(zip(self.state, state, strict=False))
        results = list(map(step.value, (*self.next_state, *self.handed)))
        # It spins, and so ends a basic block. ptxas would else hoist the wait for the sums above the softmax.
        step.do(self.wait_for_values)
        return results

    def start_sums(self, step: _Step, total: ir.Value, carried: Values) -> ir.OpView:
        step.known.update(zip((self.total, *self.handed), (total, *carried[len(self.state) :]), strict=True))
        return step.value(self.sums.result).owner


class _Turns:
    """Warpgroup w waits for its turn at barrier 1 + w. Barrier 0 is the whole workgroup's."""

    def __init__(self, warpgroup: Index, loop: ir.OpView) -> None:
        self._warpgroup, consumers = warpgroup, body_of(enclosing(loop, "scf.if")[-1], 1)
        with ir.InsertionPoint.at_block_begin(consumers), loop.location, when(at_least(warpgroup, 1)):
            self.pass_on()
        with before(terminator(consumers)), when(less(warpgroup, 1)):
            self.take()  # So that no barrier is left half passed.

    def take(self) -> None:
        hopper.wait_at_named(IndexWriter()(1 + self._warpgroup), 2 * hopper.WARPGROUP)

    def pass_on(self) -> None:
        hopper.arrive_at_named(IndexWriter()(2 - self._warpgroup), 2 * hopper.WARPGROUP)


def _rotated(halves: _Halves, count: Index, turns: _Turns | None, read: IndexReader) -> list[ir.Value]:
    """Gives what the old loop gave."""
    old, state = halves.loop, list(halves.loop.initArgs)
    total, first = state.pop(halves.place), _Step(old, ZERO)
    first.do(halves.wait_for_keys)
    halves.start_scores(first)
    starts = [total, *halves.softmax(first, state)]

    loop = scf.ForOp(*IndexWriter().all([ZERO, count - 1, ONE]), starts)
    loop.attributes["loop_annotation"] = old.attributes["loop_annotation"]
    with ir.InsertionPoint(loop.body):
        (total, *carried), number = loop.inner_iter_args, read(loop.induction_variable)
        earlier, later = _Step(old, number), _Step(old, number + 1)
        later.do(halves.wait_for_keys)
        if turns:
            turns.take()
        attributes.mark(halves.start_scores(later), ASYNC)
        attributes.mark(sums := halves.start_sums(earlier, total, carried), ASYNC)
        if turns:
            turns.pass_on()
        hopper.wait_for_products(pending=1)
        carried = halves.softmax(later, carried)
        hopper.wait_for_products(pending=0)
        earlier.do(halves.release_values)
        scf.yield_([sums.result, *carried])

    (total, *carried), last = loop.results, _Step(old, count - 1)
    results: list[ir.Value] = carried[: len(state)]
    results.insert(halves.place, halves.start_sums(last, total, carried).result)
    last.do(halves.release_values)
    return results


def _unmoved(value: ir.Value) -> ir.Value:
    """A correction is one number for each row, however often it is repeated."""
    while (op := producer(value, *MOVES)) and is_vector(op.operands[0].type):
        value = op.operands[0]
    return value
