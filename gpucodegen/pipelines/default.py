"""Workgroup tiles that call a micro-kernel: a routine that the user supplies as LLVM IR."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.routine_call import parallel_loops, routine_op, routine_parameters
from gpucodegen.ir import attributes
from gpucodegen.ir.directions import ROUTINE, ROUTINES
from gpucodegen.ir.module import error_at
from gpucodegen.model.lowering import LoweringConfig, Rejection
from gpucodegen.model.target import Target
from gpucodegen.model.tuning import Tuning
from gpucodegen.pipelines.pipeline import Pipeline
from gpucodegen.targets.routines import problem_with_call
from gpucodegen.transforms.distribute.plain_accesses import to_plain_accesses
from gpucodegen.transforms.distribute.routines import call_routine
from gpucodegen.transforms.distribute.teams import map_to_teams
from gpucodegen.transforms.distribute.user_grid import map_to_grid
from gpucodegen.transforms.tile.destinations import write_to_outputs
from gpucodegen.transforms.tile.user_tiling import to_routine_tiles


class Default(Pipeline):
    name = "default"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        op = routine_op(dispatch)
        name, text = attributes.get(op, ROUTINE), attributes.get(dispatch.function.operation.parent, ROUTINES)
        if problem := problem_with_call(text, name, routine_parameters(op), target):
            raise error_at(op, problem)
        loops = len(parallel_loops(op))
        tile, threads = tuning.workgroup_tile or (1,) * loops, tuning.threads or target.warp_size
        if len(tile) != loops:
            return Rejection(f"its workgroup_tile needs {loops} sizes")
        if threads % target.warp_size:
            return Rejection(f"its threads must be a multiple of {target.warp_size}")
        reason = f"its op names the routine {name}"
        return LoweringConfig(pipeline=self.name, reason=reason, threads=threads, workgroup_tile=tile)

    tile = (to_routine_tiles, write_to_outputs)
    distribute = (call_routine, to_plain_accesses, map_to_grid, map_to_teams)
