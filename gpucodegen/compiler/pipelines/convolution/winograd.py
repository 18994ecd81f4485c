"""The transforms around a Winograd convolution's products. A thread loads each of its blocks once."""

import math

from gpucodegen.compiler.analysis.bodies import address_of, loop_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import covering, vector_width
from gpucodegen.compiler.symbolic.division import Division, ceildiv
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_threads, map_to_workgroups
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.tiling import to_threads, to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_THREADS = 128
_FACTORS, _BLOCK = 4, 2  # Along each of a block's two axes.


class Winograd(Pipeline):
    name = "winograd"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if attributes.ROUNDINGS not in dispatch.function.attributes or dispatch.reductions:
            return Rejection("it is not a Winograd transform")
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        extents, halved = dispatch.row_extents, _halved_loops(dispatch)
        block = [_BLOCK if loop in halved else 1 for loop in range(len(extents))]
        if [extent.constant for extent in extents[:2]] == [_FACTORS] * 2 and not halved:
            block[:2] = _FACTORS, _FACTORS
        width = math.gcd(vector_width(dispatch.element_bytes), extents[-1].content)
        block[-1] = max(block[-1], width)
        counts: list[int] = []
        for extent, size in zip(extents[::-1], block[::-1], strict=True):
            counts.insert(0, covering(ceildiv(extent, size), _THREADS // math.prod(counts)))
        return LoweringConfig(
            pipeline=self.name,
            reason="a transform of a Winograd convolution",
            threads=aligned(math.prod(counts), target.warp_size),
            workgroup_tile=tuple(count * size for count, size in zip(counts, block, strict=True)),
            thread_tile=tuple(block),
            vector_width=width,
        )

    tile = (to_workgroups, to_threads)
    vectorize = (to_vectors,)
    distribute = (map_to_workgroups, map_to_threads, assign_layouts, distribute_vectors)


def _halved_loops(dispatch: Dispatch) -> set[int | None]:
    """Those along which two neighbouring results come from one block of products."""
    read = IndexReader(dispatch.function)
    atoms = (
        atom for load in ops_in(dispatch.root.op, "tensor.extract") for atom in address_of(load, read).atoms()
    )
    halves = (atom.dividend for atom in atoms if isinstance(atom, Division) and atom.divisor == _BLOCK)
    return {loop_of(variable) for half in halves for variable in half.variables} - {None}
