"""Partial reduction: accumulate a whole vector in the loop, and reduce across its lanes once, after it.

    scf.for iter_args(%t = %start)                  %all = scf.for iter_args(%t = neutral : vector<1024xf32>)
      yield multi_reduction <add>, %v, %t     ->      yield arith.addf %t, %v
                                                    multi_reduction <add>, %all, %start

That keeps the exchange between threads out of the loop. A loop that carries more than the total, or looks at
it, is left alone.
"""

from mlir import ir

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, constant, create
from gpucodegen.compiler.ir.loops import set_yielded, with_carried
from gpucodegen.compiler.ir.types import bits_of
from gpucodegen.compiler.ir.walk import clone, name_of, ops_in, replace, terminator, users


def reduce_after_loops(dispatch: Dispatch) -> None:
    for reduction in ops_in(dispatch.function, "vector.multi_reduction"):
        while _is_carried_alone(reduction):
            reduction = _moved_out(reduction, reduction.operation.parent.opview)


def _is_carried_alone(reduction: ir.OpView) -> bool:
    """Whether its loop carries the total and nothing else, and only the reduction looks at it."""
    loop = reduction.operation.parent.opview
    return (
        name_of(loop) == "scf.for"
        and list(loop.inner_iter_args) == [reduction.acc]
        and users(reduction.acc) == [reduction]
        and users(reduction.result) == [terminator(loop.body)]
    )


def _moved_out(reduction: ir.OpView, old: ir.OpView) -> ir.OpView:
    combiner, type_ = combiner_of(reduction), reduction.source.type
    with before(old):
        loop = with_carried(old, [constant(type_, combiner.neutral(bits_of(type_)))])
        after = clone(reduction, {reduction.source: loop.result, reduction.acc: old.initArgs[0]})
    with before(reduction):
        set_yielded(loop, [create(combiner.op, [loop.inner_iter_args[0], reduction.source], type_)])
    reduction.operation.erase()
    replace(old, after.result)
    return after
