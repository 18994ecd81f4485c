"""Changing what an scf.for carries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import terminator
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index


def with_carried(loop: ir.OpView, initial: Sequence[ir.Value], bounds: Sequence[ir.Value] = ()) -> ir.OpView:
    """A loop at the insertion point that takes over `loop`'s body, and carries `initial`.

    Its terminator still yields the old values. The caller rebinds those, and erases `loop`.
    """
    new = scf.ForOp(*(bounds or list(loop.operands)[:3]), list(initial))
    for name in loop.attributes:
        new.attributes[name] = loop.attributes[name]
    for op in list(loop.body.operations):
        new.body.append(op)
    if not bounds:
        loop.induction_variable.replace_all_uses_with(new.induction_variable)
    return new


@contextmanager
def counting(count: Index, read: IndexReader) -> Iterator[Index]:
    """Build inside a new loop from zero, and give its counter."""
    loop = scf.ForOp(*IndexWriter().all([ZERO, count, ONE]))
    with ir.InsertionPoint(loop.body):
        yield read(loop.induction_variable)
        scf.yield_([])


def set_yielded(loop: ir.OpView, values: Sequence[ir.Value]) -> None:
    old = terminator(loop.body)
    with ir.InsertionPoint(old), old.location:
        scf.YieldOp(list(values))
    old.operation.erase()


def rebind(old: Sequence[ir.Value], new: Sequence[ir.Value]) -> None:
    for before, after in zip(old, new, strict=True):
        before.replace_all_uses_with(after)
