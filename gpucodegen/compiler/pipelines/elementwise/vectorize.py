"""Elementwise work as one long loop, so that accesses are 16 bytes wide whatever the shape."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import size_parameters
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, aligned
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import covering, stored_width, unfit_for_layouts
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.flatten import flatten_loops
from gpucodegen.compiler.transforms.tile.tiling import to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_THREADS = 256
_LARGE = 1 << 20


class Vectorize(Pipeline):
    name = "vectorize"
    has_loops = False

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if dispatch.reductions:
            return Rejection("it has a reduction")
        if op := dispatch.scalar_only_op(self.has_loops):
            return Rejection(f"{op} has no vector form")
        width = tuning.vector_width or _width(dispatch)
        threads = tuning.threads or min(_THREADS, target.max_threads)
        (tile,) = tuning.workgroup_tile or (covering(product(dispatch.row_extents), threads * width),)
        threads = tuning.threads or max(min(tile // width, threads), target.warp_size)
        if rejection := unfit_for_layouts(threads, [width, tile], target):
            return rejection
        is_static = not size_parameters(dispatch.function)
        return LoweringConfig(
            pipeline=self.name,
            reason="elementwise",
            threads=threads,
            workgroup_tile=(tile,),
            vector_width=width,
            realigns=is_static and (_is_large_copy(dispatch) if tuning.realigns is None else tuning.realigns),
        )

    tile = (flatten_loops, to_workgroups)
    vectorize = (to_vectors,)
    distribute = (map_to_workgroups, assign_layouts, distribute_vectors, insert_barriers)


class VectorizeLoops(Vectorize):
    """A tile goes through the loops in its body in lockstep, so their loads are as wide as any."""

    strategy = "loops"
    has_loops = is_refinement = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        config = super().configure(dispatch, target, tuning)
        if isinstance(config, Rejection):
            return config
        # For each loop, the warps agree on its number of trips.
        needed = len(ops_in(dispatch.function, "scf.for")) * aligned(config.threads // target.warp_size * 8)
        return config.model_copy(update={"shared_bytes": needed, "reason": "elementwise, with loops"})


def _width(dispatch: Dispatch) -> int:
    """An update's indices may be wide, but each serves a whole row."""
    if dispatch.updated and not dispatch.outputs:
        return ACCESS_BYTES // max(bytes_of(buffer.type) for buffer in dispatch.updated)
    return stored_width(dispatch)


def _is_large_copy(dispatch: Dispatch) -> bool:
    """Whether it gathers from one tensor only, as a pad or a slice does. A lookup also reads its indices."""
    is_copy = not dispatch.root.inputs and len(ops_in(dispatch.function, "tensor.extract")) == 1
    return is_copy and product(dispatch.row_extents).offset >= _LARGE
