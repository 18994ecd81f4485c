"""Reductions that relate each element of a row to every other, and that a workgroup can do in far less work.

    a scan:     y[i] = sum(k: k <= i % block ? x[k] : 0)       by shuffles
    a count:    y[i] = sum(k: keys[k] < queries[i])            by sorting the keys, and binary search

In both, `x` and `keys` are the same for all the i of a tile.
"""

from dataclasses import dataclass

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.analysis.bodies import combination, inputs_behind, loops_behind
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader, is_symbolic
from gpucodegen.compiler.ir.types import bits_of, is_boolean, is_index
from gpucodegen.compiler.ir.walk import backward_slice, ops_in, producer
from gpucodegen.compiler.symbolic.conditions import at_least
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable
from gpucodegen.compiler.symbolic.shapes import estimate


@dataclass(frozen=True)
class AllPairs:
    op: Generic
    along: int  # The loop i. Its last loop is k.
    length: Index  # Of k.
    terms: ir.Value  # In the body: an element of `x`, or of the keys.


def choice_in(op: Generic) -> ir.OpView | None:
    """Its term, if that is a select of a value or else of what its combiner ignores."""
    combiner, term = combination(op) or (None, None)
    choice = producer(term, "arith.select") if combiner and len(op.reduced) == 1 else None
    other = choice and producer(choice.false_value, "arith.constant")
    if not (combiner and other):
        return None
    return choice if str(other.value.value) == str(combiner.neutral(bits_of(other.result.type))) else None


def find_scan(dispatch: Dispatch) -> AllPairs | None:
    """Its other reductions must be the same throughout a block, as the total of the earlier blocks is."""
    for op in dispatch.reductions if len(dispatch.rows) == dispatch.root.rank else ():
        if (choice := choice_in(op)) is None:
            continue
        for along in loops_behind(op, choice.condition) - {*op.reduced}:
            scan = AllPairs(op, along, dispatch.extents(op, op.reduced)[0], choice.true_value)
            others = [each for each in dispatch.ops[:-1] if each.op != op.op]
            if _is_scan(scan, choice.condition, dispatch) and all(
                _is_uniform(each, scan, dispatch) for each in others
            ):
                return scan
    return None


def find_count(dispatch: Dispatch) -> AllPairs | None:
    if len(dispatch.reductions) != 1 or len(dispatch.rows) != dispatch.root.rank:
        return None
    (op,) = dispatch.reductions
    combiner, term = combination(op) or (None, None)
    widening = combiner and combiner.op == "arith.addi" and producer(term, "arith.extui")
    less = widening and len(op.reduced) == 1 and producer(widening.operands[0], "arith.cmpi")
    if not less or less.predicate.value != CmpIPredicate.slt or bits_of(less.lhs.type) < 8:
        return None
    of_keys, of_queries = (loops_behind(op, side) for side in less.operands)
    own, extents = of_queries - of_keys, op.extents(IndexReader(dispatch.function))
    if not own or op.rank - 1 not in of_keys - of_queries or is_index(less.lhs.type):
        return None
    return AllPairs(op, max(own, key=lambda loop: (estimate(extents[loop]), loop)), extents[-1], less.lhs)


def _is_scan(scan: AllPairs, condition: ir.Value, dispatch: Dispatch) -> bool:
    block = _Block(scan.op, scan, dispatch)
    return block.read(condition) == at_least(block.step, block.last_loop) and block.is_uniform(scan.terms)


def _is_uniform(op: Generic, scan: AllPairs, dispatch: Dispatch) -> bool:
    if not op.reduced:
        return True
    found = combination(op)
    return found is not None and _Block(op, scan, dispatch).is_uniform(found[1])


class _Block:
    """Reads an op's indices with the scan's loop as a block's start plus a `step`."""

    def __init__(self, op: Generic, scan: AllPairs, dispatch: Dispatch) -> None:
        self._op, self._along, self.read = op, scan.along, IndexReader(dispatch.function)
        extents = op.extents(self.read)
        point = [Variable("loop", (0, max(each.bounds[1] - 1, 0)), below=each).index for each in extents]
        size, most = scan.length.bounds[1], extents[scan.along].bounds[1]
        self._step = Variable("step", (0, min(size, most) - 1))
        start = ZERO if most <= size else Variable("block", (0, (most - 1) // size)).index * size
        self.step, self.last_loop = self._step.index, point[-1]
        point[scan.along] = start + self.step
        self.read.known |= {index.result: point[index.dim.value] for index in ops_in(op.op, "linalg.index")}

    def is_uniform(self, value: ir.Value) -> bool:
        op = self._op
        if any(self._along in op.inputs[number].loops for number in inputs_behind(op, [value])):
            return False
        ops = [inner for outer in backward_slice([value], op.body) for inner in (outer, *ops_in(outer))]
        used = [value, *(each for inner in ops if not is_symbolic(inner) for each in inner.operands)]
        indices = (self.read(each) for each in used if _is_position(each))
        return not ops_in(op.op, "memref.store") and not any(map(self._varies, indices))

    def _varies(self, index: Index) -> bool:
        """The reader gives up on some arithmetic, which might hide the step."""
        hidden = (producer(each.origin) for each in index.variables if each.origin is not None)
        return self._step in index.variables or any(op and is_symbolic(op) for op in hidden)


def _is_position(value: ir.Value) -> bool:
    return not isinstance(value.type, ir.ShapedType) and (is_index(value.type) or is_boolean(value.type))
