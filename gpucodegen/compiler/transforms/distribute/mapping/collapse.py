"""Loop collapsing and unrolling: one flat loop in place of a dispatch's parallel ones, tiled for the GPU.

    forall (i, j) in (M, N):          forall block in ceil(M * N / 1024):
      body(i, j)                ->      forall thread in 256:
                                          n = 1024 * block + 4 * thread
                                          if n < M * N: body(n / N, n % N)     and so for n + 1 to n + 3

Needs every write to be inside the scf.forall. A dispatch that has none counts as one iteration.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import trip_counts
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.walk import body_of, clone_all, ops_in
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import delinearize
from gpucodegen.compiler.transforms.distribute.mapping.cyclic_distribution import counters_at
from gpucodegen.compiler.transforms.distribute.mapping.forall import require_all_work
from gpucodegen.formats.target import Target


def collapse_and_tile(dispatch: Dispatch, _: Target) -> None:
    """Collapse the parallel loops into one, and give each thread a few adjacent iterations, unrolled."""
    threads, (tile, *others) = dispatch.config.threads, dispatch.config.workgroup_tile
    dispatch.require_config(
        not others and tile % threads == 0, "a workgroup_tile that is a multiple of the threads"
    )
    read, loop = IndexReader(dispatch.function), next(iter(ops_in(dispatch.function, "scf.forall")), None)
    if loop:
        require_all_work(loop, dispatch)
    *body, end = body_of(loop or dispatch.function).operations
    extents = trip_counts(loop, read) if loop else []
    count, counters = product(extents), list(body_of(loop).arguments) if loop else []
    with (
        before(loop or end),
        _mapped("block", ceildiv(count, tile)) as workgroup,
        _mapped("thread", Index.of(threads)) as thread,
    ):
        for step in range(tile // threads):
            number = workgroup * tile + thread * (tile // threads) + step
            with when(less(number, count)):
                point = IndexWriter().all(
                    counters_at(loop, delinearize(number, extents), read) if loop else []
                )
                clone_all(body, dict(zip(counters, point, strict=True)))
    for op in [loop] if loop else reversed(body):
        op.operation.erase()


@contextmanager
def _mapped(unit: str, count: Index) -> Iterator[Index]:
    mapping = ir.Attribute.parse(f"[#gpu.{unit}<linear_dim_0>]")
    loop = scf.ForallOp([0], [IndexWriter()(count) if count.constant is None else count.constant], [1])
    loop.mapping = mapping
    with ir.InsertionPoint(loop.body):
        yield unknown(loop.body.arguments[0], (0, max(count.bounds[1] - 1, 0)))
        scf.InParallelOp()
