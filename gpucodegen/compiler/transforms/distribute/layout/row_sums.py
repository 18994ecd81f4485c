"""Flash attention's row sums stay spread over the lanes that hold a row, and are shuffled once at the end.

    for step:                                 for step:
      l = l * c + sum(p[m, keys])      ->       parts = parts * c + sum(p[m, groups, lanes, run]) over 1 and 3
                                              l = sum(parts[m, lanes])

Applies to each sum over the keys that starts from zero, and that nothing but the next step's sum uses.
"""

from dataclasses import replace as with_fields

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.loops import rebind, set_yielded, with_carried
from gpucodegen.compiler.ir.types import vector_of
from gpucodegen.compiler.ir.walk import is_zero, ops_in, producer, replace, terminator, users
from gpucodegen.compiler.layouts.layout import Digit, Layout
from gpucodegen.compiler.transforms.distribute.layout.attribute import put_layouts
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT
from gpucodegen.compiler.transforms.distribute.operands import accumulator_layout
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import contractions_in, has_main_loop
from gpucodegen.formats.target import Target

_KEYS = 1


def defer_row_sums(dispatch: Dispatch, _: Target) -> None:
    """Keep a part of each row's sum in each lane, and add the parts after the loop."""
    if not (dispatch.is_attention and has_main_loop(dispatch)):
        return
    scores = contractions_in(dispatch)[0]
    layout = accumulator_layout(scores, dispatch.config)
    lanes = [digit for digit in layout.threads if digit.dim == _KEYS]
    for op in ops_in(scores.operation.parent, "vector.multi_reduction") if len(lanes) == 1 else ():
        loop = scores.operation.parent.opview
        is_plain = op.source.type == scores.result.type and list(op.reduction_dims) == [_KEYS]
        is_free = LAYOUT not in op.attributes and LAYOUT not in loop.attributes
        if is_plain and is_free and (place := _place_of_running_sum(op, loop)) is not None:
            _defer(op, loop, place, layout, *lanes)


def _place_of_running_sum(op: ir.OpView, loop: ir.OpView) -> int | None:
    end, rescaling = terminator(loop.body), producer(op.acc, "arith.mulf")
    if not (str(op.kind).endswith("<add>") and rescaling and users(op.result) == [end]):
        return None
    place = list(end.operands).index(op.result)
    carried = loop.inner_iter_args[place]
    is_alone = users(carried) == [rescaling] and rescaling.lhs == carried and users(op.acc) == [op]
    return place if is_alone and is_zero(loop.initArgs[place]) else None


def _defer(op: ir.OpView, old: ir.OpView, place: int, layout: Layout, lanes: Digit) -> None:
    (rows, keys), element, rescaling = op.source.type.shape, op.source.type.element_type, op.acc.owner
    parts, starts = vector_of([rows, lanes.size], element), list(old.initArgs)
    with before(old):
        zeros, starts[place] = starts[place], constant(parts, 0)
        loop = with_carried(old, starts)
    with before(op):
        repeated = vector.broadcast(vector_of([lanes.size, rows], element), rescaling.rhs)
        correction = vector.transpose(parts, repeated, [1, 0])
        rescaled = arith.mulf(loop.inner_iter_args[place], correction, fastmath=rescaling.fastmath)
        shape = [rows, keys // (lanes.size * lanes.stride), lanes.size, lanes.stride]
        terms = vector.shape_cast(vector_of(shape, element), op.source)
        sums = vector.MultiDimReductionOp(op.kind, terms, rescaled, [1, 3])
    put_layouts(sums, [_split(layout, lanes)])
    set_yielded(loop, [sums.result if each == op.result else each for each in terminator(loop.body).operands])
    results = list(loop.results)
    with before(old):
        results[place] = vector.MultiDimReductionOp(op.kind, results[place], zeros, [1]).result
    op.operation.erase()
    rescaling.operation.erase()
    rebind(old.inner_iter_args, loop.inner_iter_args)
    replace(old, *results)


def _split(layout: Layout, lanes: Digit) -> Layout:
    """The same registers, of a tile whose keys are split into groups, lanes and runs."""
    group = lanes.size * lanes.stride

    def moved(digit: Digit) -> Digit:
        if digit.dim != _KEYS:
            return digit
        if digit.stride >= group:
            return Digit(digit.size, 1, digit.stride // group)
        return Digit(digit.size, 2) if digit == lanes else digit._replace(dim=3)

    registers, threads = (tuple(map(moved, digits)) for digits in (layout.registers, layout.threads))
    return with_fields(layout, rank=4, registers=registers, threads=threads)
