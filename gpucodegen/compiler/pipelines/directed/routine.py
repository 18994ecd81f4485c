"""Workgroup tiles that call a micro-kernel: a routine that the user supplies as LLVM IR."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.routine_call import parallel_loops, routine_op, routine_parameters
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import ROUTINE, ROUTINES
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.targets.routines import problem_with_call
from gpucodegen.compiler.transforms.distribute.mapping.nested_forall import map_nested_foralls
from gpucodegen.compiler.transforms.distribute.mapping.plain_accesses import to_plain_accesses
from gpucodegen.compiler.transforms.distribute.mapping.routines import call_routine
from gpucodegen.compiler.transforms.distribute.mapping.user_grid import map_to_grid
from gpucodegen.compiler.transforms.tile.destinations import write_to_outputs
from gpucodegen.compiler.transforms.tile.user_tiling import to_routine_tiles
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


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
    distribute = (call_routine, to_plain_accesses, map_to_grid, map_nested_foralls)
