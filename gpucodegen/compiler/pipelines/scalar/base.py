"""Serial loops on one thread. Takes anything."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_one_thread
from gpucodegen.compiler.transforms.distribute.mapping.scalar import to_loops
from gpucodegen.compiler.transforms.tile.recompute import recompute_scores
from gpucodegen.compiler.transforms.tile.tiling import to_serial_rows
from gpucodegen.formats.lowering import LoweringConfig
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


class Base(Pipeline):
    name = "base"
    takes_attention = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig:
        rows = (1,) * len(dispatch.rows)
        return LoweringConfig(
            pipeline=self.name, reason="nothing else took it", threads=1, workgroup_tile=rows
        )

    tile = (recompute_scores, to_serial_rows)
    distribute = (to_loops, map_to_one_thread)
