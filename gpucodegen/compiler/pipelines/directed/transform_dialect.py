"""The user's own schedule, on the user's own ops."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import (
    mapped_loops,
    require_separate_writes,
    require_sound_nesting,
    threads_wanted,
)
from gpucodegen.compiler.ir.user_schedule import scheduled
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.transforms.distribute.mapping.nested_forall import map_nested_foralls
from gpucodegen.compiler.transforms.distribute.mapping.plain_accesses import to_plain_accesses
from gpucodegen.compiler.transforms.distribute.mapping.user_grid import map_to_grid
from gpucodegen.compiler.transforms.tile.destinations import write_to_outputs
from gpucodegen.compiler.transforms.tile.user_tiling import apply_schedule, guard_gathers
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_THREADS = 256  # Where the schedule does not say.


class TransformDialect(Pipeline):
    name = "transform_dialect"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        """Tries the schedule on a copy, to see what it asks for."""
        with scheduled(dispatch.function) as trial:
            require_sound_nesting(trial.function)
            require_separate_writes(trial.function)
            units = dict.fromkeys(mapping.unit for _, mapping in reversed(mapped_loops(trial.function)))
            wanted, unit = threads_wanted(trial.function, target.warp_size, _THREADS)
            threads = tuning.threads or trial.threads or wanted
        if threads % unit and units.keys() & {"warpgroup", "warp"}:
            return Rejection(f"its threads must be a multiple of {unit}, which is one unit of its mapping")
        reason = f"the user's schedule, which maps to {', '.join(units) or 'nothing'}"
        reason += "" if "block" in units else ", in a single workgroup"
        return LoweringConfig(pipeline=self.name, reason=reason, threads=threads, workgroup_tile=())

    tile = (apply_schedule, guard_gathers, write_to_outputs)
    distribute = (to_plain_accesses, map_to_grid, map_nested_foralls)
