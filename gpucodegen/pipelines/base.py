"""Serial loops on one thread. Takes anything."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.model.lowering import LoweringConfig
from gpucodegen.model.target import Target
from gpucodegen.model.tuning import Tuning
from gpucodegen.pipelines.pipeline import Pipeline
from gpucodegen.transforms.distribute.mapping import map_to_one_thread
from gpucodegen.transforms.distribute.scalar import to_loops
from gpucodegen.transforms.tile.recompute import recompute_scores
from gpucodegen.transforms.tile.tiling import to_serial_rows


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
