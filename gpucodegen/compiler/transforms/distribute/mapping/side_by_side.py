"""Horizontal fusion of launches: the parts of a dispatch get a range of the grid's workgroups each.

    func @q {grid = 18}  { q(block_id) }            func @f {grid = 24}
    func @k {grid = 6}   { k(block_id) }     ->       if block_id < 18: q(block_id)
                                                      else:             k(block_id - 18)

Each part keeps its own main loop, tensor maps and epilogue. Needs a pipeline that maps each part to a grid
along x.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from mlir import ir
from mlir.dialects import gpu, scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import trip_counts
from gpucodegen.compiler.analysis.resources import DEVICE_UNITS, parse_grid_size
from gpucodegen.compiler.analysis.side_by_side import Part, shares_of, split_into_parts
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import body_of, ops_in, replace
from gpucodegen.compiler.symbolic.conditions import less, maximum, minimum
from gpucodegen.compiler.symbolic.division import floordiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product, total
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.transforms.distribute.ids import hardware_id
from gpucodegen.compiler.transforms.side_by_side import emptied, move_into
from gpucodegen.formats.target import Target

_LARGE = 1 << 16  # Stands for a dynamic size, so that rounding it up to whole tiles does not count.


def distribute_parts(
    steps: Sequence[Callable[[Dispatch, Target], None]], dispatch: Dispatch, target: Target
) -> None:
    """Take each part that runs side by side through the steps, and give it a range of the workgroups."""
    parts = split_into_parts(dispatch)
    for part, share in zip(parts, shares_of(target, list(map(_tile_count, parts))), strict=True):
        for step in steps:
            step(part, share)
    _join_grids(dispatch, parts, target)


def _tile_count(part: Part) -> int:
    """About how many tiles a bufferised part has."""
    loop = ops_in(part.function, "scf.forall")[-1]
    return estimate(product(trip_counts(loop, IndexReader(part.function))), _LARGE)


class _Shares:
    """Persistent parts share what the others leave of the grid, by their numbers of tiles."""

    def __init__(self, grids: Sequence[Index], dispatch: Dispatch) -> None:
        self._cluster = math.prod(dispatch.config.cluster)
        self._grids = [floordiv(each, self._cluster) for each in grids]  # In clusters, as all here is.
        most = {DEVICE_UNITS.atom: Index.of(DEVICE_UNITS.bounds[1])}
        self.tiles = {
            number: each.substitute(most.get)
            for number, each in enumerate(self._grids)
            if DEVICE_UNITS.atom in each.variables
        }
        self._fixed = total(each for number, each in enumerate(self._grids) if number not in self.tiles)

    def grid(self) -> Index:
        free = minimum(total(self.tiles.values()), floordiv(DEVICE_UNITS, self._cluster) - self._fixed)
        shared = maximum(free, Index.of(len(self.tiles))) if self.tiles else ZERO
        return (self._fixed + shared) * self._cluster

    def borders(self, grid: Index) -> list[Index]:
        """Each part's first workgroup, and then the grid's end. A persistent part gets at least one."""
        shared = floordiv(grid, self._cluster) - self._fixed
        weights = [max(estimate(each, _LARGE), 1) for each in self.tiles.values()]
        counts, taken = list(self._grids), ZERO
        for done, number in enumerate(self.tiles, 1):
            fair = floordiv(shared * sum(weights[:done]), sum(weights))
            end = maximum(minimum(fair, shared - (len(weights) - done)), taken + 1)
            end = shared if done == len(weights) else end
            counts[number], taken = end - taken, end
        return [total(counts[:number]) * self._cluster for number in range(len(counts) + 1)]


def _join_grids(dispatch: Dispatch, parts: Sequence[Part], target: Target) -> None:
    function, read = dispatch.function, IndexReader(dispatch.function)
    launches = [attributes.get(part.function, attributes.LAUNCH) for part in parts]
    shares = _Shares([parse_grid_size(each["grid"][0], read.sizes) for each in launches], dispatch)
    grid = shares.grid()
    launch = launches[0] | {"grid": [grid.as_size(), 1, 1]}
    launch["parts"] = [
        {"workgroups": (end - start).as_size(), "buffers": _buffers_of(part)}
        for part, (start, end) in zip(parts, pairwise(shares.borders(grid)), strict=True)
    ]
    if tensor_maps := [
        each | {"buffer": part.positions[each["buffer"]]}
        for part, own in zip(parts, launches, strict=True)
        for each in own.get("tensor_maps", ())
    ]:
        launch["tensor_maps"] = tensor_maps
    attributes.put(function, attributes.LAUNCH, launch)
    _add_parameters(function, parts)

    def along_x(build: ir.OpView, limit: Index) -> Index:
        most = min(limit.bounds[1], grid.bounds[1], target.max_grid[0] * target.max_grid[1])
        return read(hardware_id(build, "x", most))

    blocks = [emptied(dispatch)]
    with ir.InsertionPoint(blocks[0]):
        borders = shares.borders(along_x(gpu.grid_dim, grid) if shares.tiles else grid)
    for part, (start, end) in zip(parts, pairwise(borders), strict=True):
        block = blocks[-1]
        if part is not parts[-1]:
            with ir.InsertionPoint(block):
                is_mine = IndexWriter().condition(less(along_x(gpu.block_id, grid), end))
                choice = scf.IfOp(is_mine, has_else=True)
            attributes.mark(choice, attributes.EXCLUSIVE)
            block = choice.then_block
            blocks += [block, choice.else_block]
        ids, sizes = (ops_in(part.function, name) for name in ("gpu.block_id", "gpu.grid_dim"))
        move_into(block, part, dispatch)
        for op in ids:
            with before(op):
                replace(op, IndexWriter()(maximum(along_x(gpu.block_id, end) - start, ZERO)))
        for op in sizes:
            with before(op):
                replace(op, IndexWriter()(maximum(end - start, ONE)))
    for block in blocks:
        with ir.InsertionPoint(block):
            ir.Operation.create("func.return" if block is blocks[0] else "scf.yield")


def _buffers_of(part: Part) -> list[int]:
    pairs = zip(part.positions, body_of(part.function).arguments, strict=False)
    return [position for position, argument in pairs if isinstance(argument.type, ir.MemRefType)]


def _add_parameters(function: ir.OpView, parts: Sequence[Part]) -> None:
    """Those that the parts have gained: their tensor maps."""
    block, facts = body_of(function), list(function.arg_attrs)
    for part in parts:
        for gained in list(body_of(part.function).arguments)[len(part.positions) :]:
            part.positions.append(block.add_argument(gained.type, function.location).arg_number)
            facts.append(ir.DictAttr.get({}))
    function.arg_attrs = ir.ArrayAttr.get(facts)
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get(block.arguments.types, []))
