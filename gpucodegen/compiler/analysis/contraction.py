"""Recognising a matrix multiplication by its structure, however it was spelt."""

from dataclasses import dataclass
from typing import TypeVar

from mlir import ir

from gpucodegen.compiler.analysis.bodies import (
    addresses_behind,
    combination,
    contiguous_loop,
    inputs_behind,
    loop_of,
    loops_behind,
)
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.generic import Generic, Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.walk import ops_in, producer, users
from gpucodegen.compiler.symbolic.division import Quotient, Remainder
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.compiler.symbolic.shapes import Shape, estimate

Found = TypeVar("Found")

_WIDENINGS = ("arith.extf", "arith.extsi")


@dataclass(frozen=True)
class Side:
    value: ir.Value  # In the body, before any widening that both sides share.
    loops: Loops  # With the two that its tile spans last, in the order that memory has them.


@dataclass(frozen=True)
class Contraction:
    """Of several loops of a kind, the longest is `m`, `n` or `k`; the others are taken one at a time."""

    op: Generic
    extents: Shape
    m: int
    n: int  # Comes after `m` in the result.
    k: int
    sides: tuple[Side, Side]
    unscaled: ir.Value | None = (
        None  # The product of the sides, if scales for each block of k then multiply it.
    )

    @property
    def operand_type(self) -> ir.Type:
        return self.sides[0].value.type

    @property
    def total_type(self) -> ir.Type:
        return self.op.yielded[0].type


def find_contraction(dispatch: Dispatch) -> Contraction | None:
    if len(dispatch.reductions) != 1 or len(dispatch.rows) != dispatch.root.rank:
        return None
    return _as_contraction(dispatch.reductions[0], dispatch)


def find_products(dispatch: Dispatch) -> list[Contraction]:
    """Its one contraction, or several of one shape that share their left operand, as gate and up do."""
    if len(dispatch.rows) != dispatch.root.rank:
        return []
    found = [_as_contraction(op, dispatch) or _as_block_scaled(op, dispatch) for op in dispatch.reductions]
    products = [each for each in found if each]
    are_alike = len(products) < 2 or all(_is_partner(products[0], each) for each in products)
    return products if len(products) == len(found) and are_alike else []


def _is_partner(first: Contraction, other: Contraction) -> bool:
    def form(each: Contraction) -> tuple[object, ...]:
        operands = dict(zip(each.op.body.arguments, each.op.inputs, strict=False))
        left, right = (operands.get(side.value) for side in each.sides)
        if left is None or right is None or len(each.op.reduced) > 1:
            return (object(),)
        return left, right.loops, right.value.type, each.m, each.n, each.total_type

    return form(first) == form(other)


def multiplication_in(op: Generic) -> ir.OpView | None:
    """Its term, if the op is a sum of products."""
    combiner, term = combination(op) or (None, None)
    is_sum = combiner is not None and combiner.kind == "add" and not ops_in(op.op, "memref.store")
    return producer(term, "arith.mulf", "arith.muli") if is_sum else None


def _as_block_scaled(op: Generic, dispatch: Dispatch) -> Contraction | None:
    """Its last loop is k, within a block."""
    is_marked = attributes.BLOCK_SCALED in dispatch.function.attributes
    multiply = multiplication_in(op) if is_marked and len(op.reduced) == 2 else None
    while (
        multiply and len(inner := [v for v in multiply.operands if op.rank - 1 in loops_behind(op, v)]) == 1
    ):
        multiply = producer(inner[0], "arith.mulf") if len(users(inner[0])) == 1 else None
    return _as_contraction(op, dispatch, multiply) if multiply else None


def _as_contraction(op: Generic, dispatch: Dispatch, unscaled: ir.OpView | None = None) -> Contraction | None:
    root = dispatch.root
    elements = zip(root.inputs, root.body.arguments, strict=False)
    if any(each.value == op.op.results[0] and not users(element) for each, element in elements):
        return None  # The root has folded it away, as in c - c.
    if (multiply := unscaled or multiplication_in(op)) is None:
        return None

    read = IndexReader(dispatch.function)
    extents = op.extents(read)
    values = unwidened_factors(list(multiply.operands))
    first, second = (loops_behind(op, value) for value in values)
    idle = set(op.outputs[0].loops) - first - second  # The unit loop of a thin product.
    is_tiled = attributes.TILE in op.op.attributes
    lengths = attributes.get(op.op, attributes.TILE) if is_tiled else list(map(estimate, extents))
    # Tiling folds away the index of a loop that is taken one at a time, so that one side seems not to use it.
    unspanned = {*op.reduced, *(loop for loop in range(op.rank) if is_tiled and lengths[loop] == 1)}
    own = [mine - theirs - unspanned or idle for mine, theirs in ((first, second), (second, first))]
    if not all(own) or own[0] == own[1]:
        return None

    def longest(loops: set[int]) -> int:
        return max(loops, key=lambda loop: (lengths[loop], loop))

    k = op.rank - 1 if unscaled else longest(set(op.reduced))

    (m, left), (n, right) = sorted(zip(map(longest, own), values, strict=True), key=lambda pair: pair[0])
    sides = side_of(op, left, m, k, read), side_of(op, right, n, k, read)
    return Contraction(op, extents, m, n, k, sides, unscaled.result if unscaled else None)


def contraction_of(dispatch: Dispatch) -> Contraction:
    """For a pipeline that was chosen because the dispatch is one."""
    return _required(find_contraction(dispatch), dispatch)


def products_of(dispatch: Dispatch) -> list[Contraction]:
    return _required(find_products(dispatch) or None, dispatch)


def _required(found: Found | None, dispatch: Dispatch) -> Found:
    need = (
        f"must be the one sum of products that {dispatch.config.pipeline} needs; edit 0-import.mlir instead"
    )
    return required(found, (dispatch.reductions or dispatch.ops)[-1].op, need)


def require_sums_used(root: Generic) -> None:
    """Or the loop that multiplies would be erased as dead, and the one that loads for it would wait."""
    if not ops_in(root.op, "memref.store"):
        sums = {number for number, each in enumerate(root.inputs) if producer(each.value, "linalg.generic")}
        is_used = not sums or not sums.isdisjoint(inputs_behind(root, root.yielded))
        require(is_used, root.op, "must use the sums; edit 0-import.mlir instead")


def side_of(op: Generic, value: ir.Value, loop: int, k: int, read: IndexReader) -> Side:
    fastest = contiguous_loop(op, value, read)
    spanned = (
        (k, loop) if (_densest_loop(op, value, read) if fastest is None else fastest) == loop else (loop, k)
    )
    return Side(value, (*sorted(loops_behind(op, value) - {loop, k}), *spanned))


def _densest_loop(op: Generic, value: ir.Value, read: IndexReader) -> int | None:
    """For a gather with strides or merged loops: the one that stays longest among close neighbours."""
    runs: list[tuple[float, int | None]] = []
    for address in addresses_behind(op, value, read):
        for atoms, stride in address.terms.items():
            match atoms:
                case (Remainder(dividend=Index(atom=Variable() as variable), divisor=period),):
                    runs.append((estimate(period) / stride**2, loop_of(variable)))
                case (Variable() as variable,) if (loop := loop_of(variable)) is not None:
                    runs.append((estimate(op.extents(read)[loop]) / stride**2, loop))
                case (Quotient(dividend=dividend),):  # Packed elements, or a scale for each group.
                    loops = (loop_of(each) for each in dividend.variables if dividend.terms.get((each,)) == 1)
                    runs += [(estimate(op.extents(read)[n]) / stride**2, n) for n in loops if n is not None]
    return max(runs, key=lambda run: run[0], default=(0, None))[1]


def unwidened_factors(factors: list[ir.Value]) -> list[ir.Value]:
    """As narrow as both can be in one type. Booleans and i4 are never staged as such."""
    narrow = [op.operands[0] for factor in factors if (op := producer(factor, *_WIDENINGS))]
    is_shared = len(narrow) == 2 and narrow[0].type == narrow[1].type and narrow[0].type.width % 8 == 0
    return unwidened_factors(narrow) if is_shared else factors
