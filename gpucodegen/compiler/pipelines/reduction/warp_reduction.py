"""Threads share a row: each reduces its own elements, then shuffles, then shared memory."""

import itertools
import math
from collections.abc import Sequence

from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.pipeline import Pipeline, TargetRewrite
from gpucodegen.compiler.pipelines.reduction.row_sharing import RowSharing
from gpucodegen.compiler.pipelines.sizing import unfit_for_layouts
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.tiling import to_serial_steps, to_workgroups
from gpucodegen.compiler.transforms.vectorize.partial_sums import reduce_after_loops
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


class WarpReduction(Pipeline):
    name = "warp_reduction"
    is_refinement = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if rejection := _unsuitable(dispatch):
            return rejection
        rows, steps, threads, across, width = RowSharing(dispatch, target, tuning).sizes()
        sizes = [width, across or 1, *rows, *itertools.chain(*steps)]
        if rejection := unfit_for_layouts(threads, sizes, target):
            return rejection

        # Each reduction exchanges a value for each warp, and each reader may need it laid out anew.
        copies = threads // target.warp_size + len(dispatch.ops)
        results = (math.prod(rows) * bytes_of(op.outputs[0].value.type) for op in dispatch.reductions)
        return LoweringConfig(
            pipeline=self.name,
            reason="reductions that may be taken in any order",
            threads=threads,
            workgroup_tile=rows,
            serial_tiles=steps,
            threads_across=across,
            vector_width=width,
            shared_bytes=sum(aligned(size) * copies for size in results),
        )

    def held_at_once(self, config: LoweringConfig) -> int:
        return math.prod(config.workgroup_tile) * max(map(math.prod, config.serial_tiles), default=1)

    tile = (to_workgroups, to_serial_steps)
    vectorize = (to_vectors, reduce_after_loops)
    distribute: Sequence[TargetRewrite] = (
        map_to_workgroups,
        assign_layouts,
        distribute_vectors,
        insert_barriers,
    )


def _unsuitable(dispatch: Dispatch) -> Rejection | None:
    if not dispatch.reductions:
        return Rejection("it has no reduction")
    if not all(map(combination, dispatch.reductions)):
        return Rejection("its reduction must be taken in order")
    if op := dispatch.scalar_only_op():
        return Rejection(f"{op} has no vector form")
    contraction = find_contraction(dispatch) if product(dispatch.row_extents) != 1 else None
    if contraction and min(contraction.extents[n].bounds[1] for n in (contraction.m, contraction.n)) > 3:
        return Rejection("it is a contraction, whose operands neighbouring threads can share")
    return None
