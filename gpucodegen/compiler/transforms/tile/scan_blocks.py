"""Tiling a scan by its blocks, after which only the choice of terms depends on the position in the block.

    y[i] = sum(k: k <= i % 4096 ? x[i - i % 4096 + k] : 0)
        ->      scf.forall (b): y[4096 b + j] = sum(k: k <= j ? x[4096 b + k] : 0)

Needs the scan of analysis/all_pairs.py, and tiles that are one block long.
"""

from mlir.dialects import linalg

from gpucodegen.compiler.analysis.all_pairs import choice_in, find_scan
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, compare, index_constant
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.preconditions import required
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.transforms.tile.tiling import to_workgroups


def to_blocks(dispatch: Dispatch) -> None:
    """Give each workgroup one block of a scan, and take what is uniform in it from its first position."""
    need = "must be part of the scan that its pipeline needs; edit 0-import.mlir instead"
    scan = required(find_scan(dispatch), (dispatch.reductions or dispatch.ops)[-1].op, need)
    place, config = [op.op for op in dispatch.reductions].index(scan.op.op), dispatch.config
    size, most = scan.length.bounds[1], dispatch.row_extents[scan.along].bounds[1]
    tile = dict(enumerate(config.workgroup_tile)).get(scan.along, 0)
    is_square = config.serial_tiles[place : place + 1] == ((tile,),)
    is_a_block = is_square and (tile == size or most <= size <= tile)
    dispatch.require_config(is_a_block, f"tiles of one block of the scan, which has {size} elements,")
    to_workgroups(dispatch)
    for op in dispatch.reductions:
        for index in ops_in(op.op, "linalg.index"):
            if index.dim.value == scan.along:
                with before(index):
                    replace(index, index_constant(0))
    op = dispatch.reductions[place]
    choice = required(choice_in(op), op.op, need)
    with before(choice):
        choice.operands[0] = compare("sle", *(linalg.IndexOp(n).result for n in (op.rank - 1, scan.along)))
    erase_unused(dispatch.function)
    fold(dispatch.function)
