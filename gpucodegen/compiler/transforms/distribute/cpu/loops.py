"""Serialisation and loop normalisation. A CPU's workgroup has one thread, which runs its whole tile.

    forall i = 0 to 64 step 16: body(i)      ->      for n = 0 to 4: body(16 * n)

Counting from zero by one shows that each part is aligned. A loop whose step is not a constant keeps its
bounds.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import rebind, with_carried
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.types import is_index
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO
from gpucodegen.formats.target import Target


def to_serial_loops(dispatch: Dispatch, _: Target) -> None:
    """Make each parallel loop serial, counting from zero by one."""
    run_passes(dispatch.function, "scf-forall-to-for")
    write = IndexWriter()
    for old in ops_in(dispatch.function, "scf.for"):
        read = IndexReader(dispatch.function)
        start, end, step = map(read, list(old.operands)[:3])
        if is_index(old.step.type) and (step.constant or 0) > 1:
            with before(old):
                loop = with_carried(old, old.initArgs, write.all([ZERO, ceildiv(end - start, step), ONE]))
            with before(loop.body.operations[0]):
                position = write(start + read(loop.induction_variable) * step)
            rebind([old.induction_variable, *old.inner_iter_args], [position, *loop.inner_iter_args])
            replace(old, *loop.results)
