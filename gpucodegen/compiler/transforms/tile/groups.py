"""In a grouped product, a tile takes only the groups from the first that has rows in it to the last.

    for g in 0 to 8:                         first, end = those of the g whose range meets the tile
      sums += masked(x, g) @ w[g]      ->    for g in first to end: ...

Needs the loops that to_serial_steps leaves. Does nothing unless the dispatch is marked `gcg.grouped`, since
a NaN or an infinity in a skipped group's matrix no longer reaches the result.
"""

from functools import reduce

from mlir import ir
from mlir.dialects import arith, scf, tensor

from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.contraction import Contraction, products_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.groups import Groups, find_groups
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, index_constant
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import enclosing, ops_in, recomputed
from gpucodegen.compiler.symbolic.conditions import maximum, minimum
from gpucodegen.compiler.symbolic.index import ZERO, Index


def skip_other_groups(dispatch: Dispatch) -> None:
    """Limit a grouped product's loop over the groups to those that its tile has rows of."""
    if attributes.GROUPED not in dispatch.function.attributes:
        return
    (product, *others), read, write = products_of(dispatch), IndexReader(dispatch.function), IndexWriter()
    groups, loops = find_groups(product), enclosing(product.op.op, "scf.for")
    if others or not (groups and loops) or not _is_over_groups(loops, read):
        return
    loop, count = loops[0], read(loops[0].upperBound)
    with before(loop):
        search = scf.ForOp(*list(loop.operands)[:3], write.all([count, ZERO]))
        with ir.InsertionPoint(search.body):
            group, (first, end) = search.induction_variable, search.inner_iter_args
            meets = _meets_tile(groups, product, loops, group, read)
            bounds = arith.minsi(first, group), write(read(group) + 1)
            scf.yield_([arith.select(meets, *pair) for pair in zip(bounds, (first, end), strict=True)])
        first, end = (minimum(maximum(read(each), ZERO), count) for each in search.results)
        loop.operands[1] = write(maximum(end - first, ZERO))
    uses = list(loop.induction_variable.uses)
    with before(loop.body.operations[0]):
        moved = write(minimum(first + IndexReader(dispatch.function)(loop.induction_variable), count - 1))
    for use in uses:
        use.owner.operands[use.operand_number] = moved


def _is_over_groups(loops: list[ir.OpView], read: IndexReader) -> bool:
    """A step of k is never 1."""
    return (read(loops[0].lowerBound), read(loops[0].step)) == (ZERO, Index.of(1)) and len(loops) <= 2


def _meets_tile(
    groups: Groups, product: Contraction, loops: list[ir.OpView], group: ir.Value, read: IndexReader
) -> ir.Value:
    op, zero = product.op, index_constant(0)
    known = {each.induction_variable: zero for each in loops} | {loops[0].induction_variable: group}
    for number in inputs_behind(op, groups.tests):
        limits = recomputed(op.inputs[number].value, known)
        known[op.body.arguments[number]] = tensor.extract(limits, [zero] * limits.type.rank)

    def holds(test: ir.Value, row: int) -> ir.Value:
        indices = ops_in(op.op, "linalg.index")
        at = {each.result: index_constant(row * (each.dim.value == groups.rows)) for each in indices}
        return recomputed(test, known | at)

    last = attributes.get(op.op, attributes.TILE)[groups.rows] - 1
    return reduce(arith.andi, (arith.ori(holds(test, 0), holds(test, last)) for test in groups.tests))
