"""A CPU's matmul: pack both operands into panels that fit its caches, and multiply those in registers."""

import math

from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import bits_of, bytes_of, is_float8, is_index
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import is_power_of_two, tiles_in
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.targets.cpu.registers import vector_registers
from gpucodegen.compiler.transforms.distribute.cpu.accesses import to_register_accesses
from gpucodegen.compiler.transforms.distribute.cpu.loop_peeling import peel_masked_steps
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.tile.mmt4d import to_packed_products
from gpucodegen.compiler.transforms.vectorize.panels import panels_to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_SIDE_BYTES = 1024  # Of each side of a tile, and of a step of k. Three such squares fit an L2 cache.
_LEAST_SIDE = 64  # Below this, packing takes longer than multiplying.
_WORTH_A_THREAD = 1 << 22  # Products.
_THIN = 3


class CpuMmt4d(Pipeline):
    name = "cpu_mmt4d"
    processor = "cpu"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if (contraction := find_contraction(dispatch)) is None:
            return Rejection("it is not a contraction")
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        total, extents, spanned = contraction.total_type, contraction.extents, (contraction.m, contraction.n)
        if bits_of(total) % 8 or is_float8(total) or is_index(total):
            return Rejection(f"it adds up in {total}")
        if min(extents[loop].bounds[1] for loop in spanned) <= _THIN:
            return Rejection("it is too thin for packing to pay")

        def for_rows(sizes: tuple[int, int]) -> tuple[int, ...]:
            return tuple(dict(zip(spanned, sizes, strict=True)).get(n, 1) for n in range(len(dispatch.rows)))

        # Half of the registers hold sums, two for each row.
        registers, size = vector_registers(target), max(bytes_of(total), 4)
        block = tuning.thread_tile or for_rows((registers.count // 4, 2 * registers.bytes // size))
        if len(block) != len(dispatch.rows):
            return Rejection(f"its thread_tile needs {len(dispatch.rows)} sizes")
        m0, n0 = (block[loop] for loop in spanned)
        if block != for_rows((m0, n0)) or not all(is_power_of_two(n) and 2 <= n <= 64 for n in (m0, n0)):
            return Rejection("its thread_tile must span m and n alone, by powers of two from 2 to 64")

        depth = product(extents[loop] for loop in contraction.op.reduced)
        most = _SIDE_BYTES // size
        while True:
            tile = tuning.workgroup_tile or for_rows(
                (_share(extents[contraction.m], most, m0), _share(extents[contraction.n], most, n0))
            )
            ((step,),) = tuning.serial_tiles or ((_share(depth, most, n0),),)
            m, n = (tile[loop] for loop in spanned)
            scratch = sum(aligned(size * count) for count in (m * n, m * step, n * step))
            is_few = tiles_in(dispatch.row_extents, tile) < target.compute_units
            may_split = most > _LEAST_SIDE and math.prod(tile) * estimate(depth) > 2 * _WORTH_A_THREAD
            if most <= n0 or not (scratch > target.max_shared_bytes or (is_few and may_split)):
                break
            most //= 2
        if tile != for_rows((m, n)) or m % m0 or n % n0 or step % n0:
            return Rejection(f"its tile must span m and n alone in blocks of {m0} x {n0}, and k by {n0}s")
        return LoweringConfig(
            pipeline=self.name,
            reason="a contraction, whose packed operands stay in the caches",
            threads=1,
            workgroup_tile=tile,
            thread_tile=block,
            serial_tiles=((step,),),
            shared_bytes=scratch,
        )

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        """The reduced loops count as one."""
        return len(dispatch.rows), [1]

    tile = (to_packed_products,)
    vectorize = (panels_to_vectors,)
    distribute = (map_to_workgroups, peel_masked_steps, to_register_accesses)


def _share(extent: Index, most: int, multiple: int) -> int:
    """The multiple, near `most` at the largest, that covers the extent in the fewest and most even tiles."""
    size = most if extent.constant is None else math.ceil(extent.offset / math.ceil(extent.offset / most))
    return math.ceil(size / multiple) * multiple
