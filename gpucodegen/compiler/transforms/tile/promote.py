"""Operand promotion: compute a contraction's operand tiles into shared memory, with their casts and gathers.

                                     %a2 = generic ins(%a) outs(alloc_tensor in shared memory) { f(a) }
    generic ins(%a, %b) {      ->    %b2 = generic ins(%b) outs(alloc_tensor in shared memory) { g(b) }
      sum += f(a) * g(b) }           generic ins(%a2, %b2) { sum += a2 * b2 }

Needs one tiled contraction, or several in one loop that share their left operand, which is then staged once.
With scales for each block of k, a step's product starts from zero, and a second op scales it and adds it.
The configured instruction must take the operands without rounding them.
"""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith, bufferization, linalg

from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.contraction import Contraction, Side, products_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, constant, index_constant, multiplied_and_added
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.generic import Generic, Operand, build_generic, copy_body, filled, shape_only
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.reshape import empty, sliced
from gpucodegen.compiler.ir.types import WORKGROUP_MEMORY, is_float8
from gpucodegen.compiler.ir.walk import ops_in, recomputed, replace, users
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.index import ZERO
from gpucodegen.compiler.symbolic.shapes import Shape

Place = Callable[[Sequence[int], Shape, ir.Type], ir.Value]  # For a tile, with its sizes at an edge.


def promote_operands(dispatch: Dispatch) -> None:
    _take_out_operands(dispatch, shared_tile)


def separate_operands(dispatch: Dispatch) -> None:
    """Compute a contraction's operand tiles by ops of their own, which leave them in registers."""
    _take_out_operands(dispatch, lambda _, sizes, element: empty(sizes, element))


def _take_out_operands(dispatch: Dispatch, place: Place) -> None:
    contraction, *_ = products = products_of(dispatch)
    is_widened = INSTRUCTIONS[dispatch.config.instruction or ""].widens(str(contraction.operand_type))
    is_exact = not is_widened or is_float8(contraction.operand_type)
    need = f"multiplies {contraction.operand_type}, which {dispatch.config.instruction} does not take"
    require(is_exact, contraction.op.op, need)
    element = ir.F16Type.get() if is_widened else contraction.operand_type

    def multiply_add(elements: Sequence[ir.Value]) -> list[ir.Value]:
        return [multiplied_and_added(elements[:2], elements[-1])]

    def staged(product: Contraction, number: int) -> Operand:
        side = product.sides[number]
        return Operand(_staged(product.op, side, product.extents, element, place), side.loops)

    with before(products[-1].op.op):
        left, rights = staged(contraction, 0), [staged(product, 1) for product in products]
        plain = []
        for product, right in zip(products, rights, strict=True):
            op = product.op
            sums = [_zeros(product)] if product.unscaled else op.outputs
            inputs = [left, right, *shape_only([left, right, *sums], product.extents)]
            new = build_generic(op.rank, inputs, sums, multiply_add)
            new.attributes[attributes.TILE] = op.op.attributes[attributes.TILE]
            plain.append(_scaled_and_added(product, new.result) if product.unscaled else new)
    for product, new in zip(products, plain, strict=True):
        for user in users(product.op.op.result):  # Such as the slice that puts it back.
            if user.operation.block == new.operation.block and user.operation.is_before_in_block(
                new.operation
            ):
                user.move_after(new)
        replace(product.op.op, new.result)
    erase_unused(dispatch.function)
    fold(dispatch.function)


def _zeros(product: Contraction) -> Operand:
    (loops,), tile = (
        (each.loops for each in product.op.outputs),
        attributes.get(product.op.op, attributes.TILE),
    )
    sums = filled(
        empty(tuple(product.extents[n] for n in loops), product.total_type), constant(product.total_type, 0)
    )
    attributes.put(sums.owner, attributes.TILE, [tile[n] for n in loops])
    return Operand(sums, loops)


def _scaled_and_added(product: Contraction, block: ir.Value) -> ir.OpView:
    """The rest of its body, as elementwise work on the sums of one block."""
    op, rank = product.op, product.op.rank - 2
    tile, (total,) = attributes.get(op.op, attributes.TILE), op.outputs
    require(tile[rank] == 1, op.op, "must take its blocks one at a time")

    scales = {op.body.arguments[n]: each for n, each in enumerate(op.inputs) if product.k not in each.loops}

    def of_this_block(scale: Operand) -> Operand:
        sizes, dropped = (
            [product.extents[n] for n in scale.loops],
            [d for d, n in enumerate(scale.loops) if n == rank],
        )
        return Operand(
            sliced(scale.value, [ZERO] * len(sizes), sizes, dropped),
            tuple(n for n in scale.loops if n != rank),
        )

    def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
        at = [*(linalg.IndexOp(loop).result for loop in range(rank)), *[index_constant(0)] * 2]
        mapping = dict(zip((*scales, product.unscaled, op.body.arguments[-1]), elements, strict=False))
        mapping |= {index.result: at[index.dim.value] for index in ops_in(op.op, "linalg.index")}
        return [recomputed(op.yielded[0], mapping)]

    inputs = [*map(of_this_block, scales.values()), Operand(block, total.loops), total]
    new = build_generic(rank, inputs, [total], body)
    attributes.put(new, attributes.TILE, tile[:rank])
    return new


def _staged(op: Generic, side: Side, extents: Shape, element: ir.Type, place: Place) -> ir.Value:
    used = inputs_behind(op, [side.value])
    tile = [attributes.get(op.op, attributes.TILE)[loop] for loop in side.loops]

    def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
        positions = {loop: linalg.IndexOp(number).result for number, loop in enumerate(side.loops)}
        (value,) = copy_body(op, dict(zip(used, elements, strict=False)), positions, [side.value])
        return [value if value.type == element else arith.extf(element, value)]

    inputs = [Operand(op.inputs[n].value, tuple(map(side.loops.index, op.inputs[n].loops))) for n in used]
    room = place(tile, tuple(extents[loop] for loop in side.loops), element)
    copy = build_generic(len(tile), inputs, [Operand(room, tuple(range(len(tile))))], body)
    attributes.put(copy, attributes.TILE, tile)
    return copy.result


def shared_tile(tile: Sequence[int], sizes: Shape, element: ir.Type) -> ir.Value:
    """The part of a whole tile's allocation that lies inside the operand."""
    return sliced(shared_tensor(tile, element), [ZERO] * len(tile), sizes)


def shared_tensor(shape: Sequence[int], element: ir.Type) -> ir.Value:
    type_ = ir.RankedTensorType.get(list(shape), element)
    return bufferization.alloc_tensor(type_, [], memory_space=ir.Attribute.parse(WORKGROUP_MEMORY))
