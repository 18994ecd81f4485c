"""Vectorising the reductions of a scan's block, with no vector that spans both i and k.

    y[i] = sum(k: k <= i ? x[k] : 0)      ->      vector.scan <add>, %x
    c[i] = sum(k: totals[k])              ->      vector.broadcast (vector.multi_reduction <add>, %totals)

Needs the form that the step to_blocks leaves.
"""

import math

from mlir import ir
from mlir.dialects import vector
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.analysis.all_pairs import choice_in
from gpucodegen.compiler.analysis.combiners import Combiner
from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bits_of, element_of, vector_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.transforms.vectorize.body import BodyVectorizer
from gpucodegen.compiler.transforms.vectorize.space import LoopVector, Space


def scanned(op: Generic, body: BodyVectorizer, combiner: Combiner, space: Space) -> LoopVector | None:
    choice, k = choice_in(op), op.rank - 1
    test = choice and producer(choice.condition, "arith.cmpi")
    if not (choice and test and test.predicate.value == CmpIPredicate.sle):
        return None
    first, along = (index.dim.value if (index := producer(v, "linalg.index")) else k for v in test.operands)
    terms, is_square = body[choice.true_value], space.tile[along] == space.tile[k] > 1
    if not (producer(test.lhs, "linalg.index") and first == k != along and is_square) or along in terms.loops:
        return None
    kept = space.wide(op.outputs[0].loops)
    source = space.along(
        _inside(terms, op, combiner, space), tuple(k if loop == along else loop for loop in kept)
    )
    rest = ir.VectorType.get(space.shape(tuple(n for n in kept if n != along)), element_of(source.type))
    running, _ = vector.scan(combiner.attribute, source, constant(rest, 0), kept.index(along), True)
    return LoopVector(running, kept)


def reduced_once(terms: LoopVector, op: Generic, combiner: Combiner, space: Space) -> LoopVector:
    """For all the results that have the same terms."""
    element, terms = element_of(terms.value.type), _inside(terms, op, combiner, space)
    loops = tuple(loop for loop in space.order if loop in (*terms.loops, *op.reduced))
    need = "must be a scan, or have the same terms throughout a block; edit 0-import.mlir instead"
    require(math.prod(space.shape(loops)) <= math.prod(space.shape(op.outputs[0].loops)), op.op, need)
    kept = tuple(loop for loop in loops if loop not in op.reduced)
    start = constant(vector_of(space.shape(kept), element), combiner.neutral(bits_of(element)))
    dims = [dim for dim, loop in enumerate(loops) if loop in op.reduced]
    return LoopVector(
        vector.multi_reduction(combiner.attribute, space.along(terms, loops), start, dims), kept
    )


def _inside(terms: LoopVector, op: Generic, combiner: Combiner, space: Space) -> LoopVector:
    if (mask := space.mask(space.wide(op.reduced))) is None:
        return terms
    element = element_of(terms.value.type)
    nothing = LoopVector(constant(element, combiner.neutral(bits_of(element))), ())
    return space.apply("arith.select", mask, terms, nothing)
