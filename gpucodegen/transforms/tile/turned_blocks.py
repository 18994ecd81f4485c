"""Tiling a transposing op into blocks that a CPU turns in its registers."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.turning import turned_loops
from gpucodegen.symbolic.division import ceildiv
from gpucodegen.symbolic.index import Index
from gpucodegen.symbolic.shapes import Point
from gpucodegen.transforms.tile.nests import Tensors, in_turn
from gpucodegen.transforms.tile.pointwise import evaluated, filled, replace_by_workgroups


def to_turned_blocks(dispatch: Dispatch) -> None:
    root, turned, block = dispatch.root, turned_loops(dispatch.root), dispatch.config.thread_tile
    assert turned is not None and block is not None
    loops = root.outputs[0].loops
    tile = [block[loop] for loop in loops]

    def workgroup(origin: Point, sizes: Point, results: Tensors) -> Tensors:
        def turn(at: Point, results: Tensors) -> Tensors:
            place = [number * size for number, size in zip(at, tile, strict=True)]

            def elements(inside: Point) -> Tensors:
                point = {loop: origin[loop] + place[dim] + inside[dim] for dim, loop in enumerate(loops)}
                return evaluated(root, [point[loop] for loop in range(root.rank)], {})

            return filled(results, place, list(map(Index.of, tile)), tile, loops.index(turned[0]), elements)

        return in_turn([ceildiv(sizes[loop], block[loop]) for loop in loops], results, turn)

    replace_by_workgroups(dispatch, workgroup)
