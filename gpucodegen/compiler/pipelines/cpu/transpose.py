"""On a CPU, elementwise work on transposed operands: square blocks are transposed in registers."""

import math

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.transposes import transposed_loops
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.mathlib.control import BRANCHING
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.targets.cpu.registers import vector_registers
from gpucodegen.compiler.transforms.distribute.cpu.accesses import to_register_accesses
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.tile.transposed_blocks import to_transposed_blocks
from gpucodegen.compiler.transforms.vectorize.panels import panels_to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_SIDE = 128  # Of a workgroup's tile, whose pages then all stay in the TLB.
_LEAST_BLOCK = 4


class CpuTranspose(Pipeline):
    name = "cpu_transpose"
    processor = "cpu"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if (
            dispatch.reductions
            or len(dispatch.root.outputs) > 1
            or not (transposed := transposed_loops(dispatch.root))
        ):
            return Rejection("it is not one result of transposed operands")
        if dispatch.scalar_only_op() or ops_in(dispatch.function, *BRANCHING):
            return Rejection("its body is scalar code")
        extents, lanes = dispatch.row_extents, vector_registers(target).bytes // 4
        block = [
            math.gcd(extent.content, lanes) if n in transposed else 1 for n, extent in enumerate(extents)
        ]
        if min(block[loop] for loop in transposed) < _LEAST_BLOCK:
            return Rejection(f"its sides are not multiples of {_LEAST_BLOCK}")
        tile = [
            min(_SIDE, -(-estimate(extent) // size) * size) if size > 1 else 1
            for extent, size in zip(extents, block, strict=True)
        ]
        return LoweringConfig(
            pipeline=self.name,
            reason="its operands run across its result",
            threads=1,
            workgroup_tile=tuple(tile),
            thread_tile=tuple(block),
        )

    tile = (to_transposed_blocks,)
    vectorize = (panels_to_vectors,)
    distribute = (map_to_workgroups, to_register_accesses)
