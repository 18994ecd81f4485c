"""Induction variable recognition: finding the scf.while loops that merely count.

    while i < n: ...; i += 2      ->      for i in range(first, n, 2)

Needs a signed comparison with a loop invariant, and a constant step above 0.
"""

from dataclasses import dataclass

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.frontend.graph.formulas import operands_of
from gpucodegen.compiler.frontend.graph.nodes import Computed, nodes_read_by
from gpucodegen.compiler.frontend.graph.scalars import Apply, Load, Node, Scalar, as_index, rewrite
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.block import Block, Meaning
from gpucodegen.compiler.frontend.read.scope import signless
from gpucodegen.compiler.ir.walk import backward_slice, body_of, captured, name_of, terminator
from gpucodegen.compiler.symbolic.index import Index


@dataclass(frozen=True)
class Counting:
    """The carried value at `place` goes up by `step` while it is less than `stop`."""

    place: int
    step: Index
    stop: Index


def counting_in(op: ir.OpView, block: Block) -> Counting | None:
    before, after = body_of(op, 0), body_of(op, 1)
    condition, *forwarded = terminator(before).operands
    passed = dict(zip(after.arguments, forwarded, strict=True))
    yielded = list(terminator(after).operands)
    known: dict[ir.Value, Meaning] = {}
    places: dict[Node, int] = {}
    for place, (first, argument) in enumerate(zip(op.operands, before.arguments, strict=True)):
        if passed.get(yielded[place], yielded[place]) == argument:
            known[argument] = block.scope.values[first]
        elif _is_one_value(argument):
            known[argument] = stand_in = Node((), signless(argument.type))
            places[stand_in] = place
    known |= {new: known[old] for new, old in passed.items() if old in known}

    match _formula(condition, before, known, block):
        case Apply("arith.cmpi", (Load(node) as variable, stop), _, attributes) if (
            node in places
            and dict(attributes)["predicate"].value == CmpIPredicate.slt
            and places.keys().isdisjoint(nodes_read_by(stop))
        ):
            following = _formula(yielded[places[node]], after, known, block)
            terms = operands_of(following, "arith.addi") if following else ()
            steps = [as_index(term) for term in terms if term is not variable]
            if len(steps) == 1 and (steps[0].constant or 0) > 0:
                return Counting(places[node], steps[0], as_index(stop))
    return None


def _is_one_value(value: ir.Value) -> bool:
    return not isinstance(value.type, ir.ShapedType) or value.type.rank == 0


def _formula(value: ir.Value, body: ir.Block, known: dict[ir.Value, Meaning], outer: Block) -> Scalar | None:
    """The value in terms of the known ones, if simple ops on single values lead to it."""
    ops = backward_slice([value], body)
    used = {value, *(operand for op in ops for operand in (*op.operands, *captured(op)))}
    if used.intersection(body.arguments) - known.keys():
        return None
    if not all(all(map(_is_one_value, op.results)) and not name_of(op).startswith("scf.") for op in ops):
        return None
    trial, oldest = outer.nested(SizeChecks()), Node((), signless(value.type)).serial
    for argument, meaning in known.items():
        trial.bind(argument, meaning)
    for op in ops:
        trial.read_op(op, trial)

    def inlined(part: Scalar) -> Scalar:
        if isinstance(part, Load) and isinstance(part.node, Computed) and part.node.serial > oldest:
            return rewrite(part.node.body, replace=inlined)
        return part

    if any(isinstance(each, Computed) and each.reductions for each in trial.scope.values.maps[0].values()):
        return None
    meaning = trial.scope.values[value]
    return rewrite(meaning.load(()) if isinstance(meaning, Node) else meaning, replace=inlined)
