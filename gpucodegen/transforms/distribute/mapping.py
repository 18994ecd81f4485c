"""Replacing each scf.forall by the ids of the workgroups or threads that run it."""

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir import attributes
from gpucodegen.ir.build import at_start, before
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.index_writer import IndexWriter, when
from gpucodegen.ir.loops import counting, rebind
from gpucodegen.ir.module import run_passes
from gpucodegen.ir.walk import body_of, ops_in
from gpucodegen.model.target import Target
from gpucodegen.symbolic.conditions import less, minimum
from gpucodegen.symbolic.division import ceildiv
from gpucodegen.symbolic.index import ZERO, Index, product
from gpucodegen.symbolic.shapes import Point, Shape, delinearize
from gpucodegen.transforms.distribute.workgroup_order import tile_of


def map_to_workgroups(dispatch: Dispatch, target: Target) -> None:
    """Number the tiles along the grid's x axis. The address stage folds one that is too long."""
    config, read = dispatch.config, IndexReader(dispatch.function)
    loop = _mapped_to("block", dispatch)
    counts = _counts(loop, read) if loop else ()
    tiles = product(counts)
    workgroups = minimum(tiles, Index.of(target.compute_units)) if config.persistent else tiles
    launch = {"grid": [workgroups.as_size(), 1, 1], "block": [config.threads, 1, 1]}
    attributes.put(dispatch.function, attributes.LAUNCH, launch)
    if not loop:
        return
    with at_start(dispatch.function):
        most = min(workgroups.bounds[1], target.max_grid[0] * target.max_grid[1])
        number = ZERO if workgroups == 1 else read(_id(gpu.block_id, "x", most))
    with before(loop):
        if workgroups == tiles:
            _inline(loop, tile_of(number, counts, config, target))
        else:
            with counting(ceildiv(tiles - number, target.compute_units), read) as turn:
                _inline(loop, tile_of(number + turn * target.compute_units, counts, config, target))
    loop.operation.erase()


def map_to_threads(dispatch: Dispatch, _: Target) -> None:
    """Threads beyond the edge of a tile sit out."""
    config, read = dispatch.config, IndexReader(dispatch.function)
    loop = _mapped_to("thread", dispatch)
    assert loop is not None
    parts = config.thread_tile or [1] * len(config.workgroup_tile)
    tile = [Index.of(size // part) for size, part in zip(config.workgroup_tile, parts, strict=True)]
    point = delinearize(thread_number(dispatch, read), tile)
    with before(loop), when(product(map(less, point, _counts(loop, read)))):
        _inline(loop, point)
    loop.operation.erase()


def map_to_one_thread(dispatch: Dispatch, target: Target) -> None:
    run_passes(dispatch.function, "scf-forall-to-for")
    map_to_workgroups(dispatch, target)


def thread_number(dispatch: Dispatch, read: IndexReader) -> Index:
    with at_start(dispatch.function):
        return read(_id(gpu.thread_id, "x", dispatch.config.threads))


def _id(build: ir.OpView, axis: str, count: int) -> ir.Value:
    return build(gpu.Dimension[axis], upper_bound=ir.IntegerAttr.get(ir.IndexType.get(), count))


def _mapped_to(unit: str, dispatch: Dispatch) -> ir.OpView | None:
    loops = ops_in(dispatch.function, "scf.forall")
    return next((loop for loop in loops if f"#gpu.{unit}<" in str(loop.mapping)), None)


def _counts(loop: ir.OpView, read: IndexReader) -> Shape:
    """Tiling starts every loop at zero."""
    return tuple(map(ceildiv, read.mixed(loop.staticUpperBound, loop.dynamicUpperBound), loop.staticStep))


def _inline(loop: ir.OpView, iteration: Point) -> None:
    """Move its body to the insertion point."""
    rebind(body_of(loop).arguments, IndexWriter().all(list(map(Index.__mul__, iteration, loop.staticStep))))
    for op in list(body_of(loop).operations)[:-1]:
        ir.InsertionPoint.current.insert(op.operation.detach_from_parent())
