"""Blocked transpose for a CPU: tile a transposing op into blocks that fit in registers.

                               scf.forall over tiles of y
    y[i, j] = f(x[j, i])  ->     for each block of the tile:
                                   generic { f(tensor.extract x[j, i]) } {gcg.tile = [8, 8], gcg.along = 0}

`gcg.along` is the loop that is contiguous in x. Needs one op with one result, which the thread_tile divides.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.transposes import transposed_loops
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.tile.nests import Tensors, for_nest
from gpucodegen.compiler.transforms.tile.pointwise import evaluated, filled, replace_by_workgroups


def to_transposed_blocks(dispatch: Dispatch) -> None:
    root, block = dispatch.root, dispatch.config.thread_tile or ()
    need = "must be one op with one result, whose operands are all transposed, for cpu_transpose"
    require(len(dispatch.ops) == len(root.outputs) == 1, root.op, need)
    (contiguous, _), wholes = required(transposed_loops(root), root.op, need), dispatch.config.workgroup_tile
    divides = len(block) == len(wholes) == root.rank and all(
        extent.content % size == whole % size == 0
        for extent, whole, size in zip(dispatch.row_extents, wholes, block, strict=True)
    )
    dispatch.require_config(divides, "a thread_tile that divides both the workgroup_tile and the result")
    loops = root.outputs[0].loops
    tile = [block[loop] for loop in loops]

    def workgroup(origin: Point, sizes: Point, results: Tensors) -> Tensors:
        def transpose(at: Point, results: Tensors) -> Tensors:
            place = [number * size for number, size in zip(at, tile, strict=True)]

            def elements(inside: Point) -> Tensors:
                point = {loop: origin[loop] + place[dim] + inside[dim] for dim, loop in enumerate(loops)}
                return evaluated(root, [point[loop] for loop in range(root.rank)], {})

            return filled(results, place, list(map(Index.of, tile)), tile, loops.index(contiguous), elements)

        return for_nest([ceildiv(sizes[loop], block[loop]) for loop in loops], results, transpose)

    replace_by_workgroups(dispatch, workgroup)
