"""wgmma: four warps multiply 64 rows of A by B, which is read from shared memory until they wait."""

from functools import lru_cache

import numpy as np

from gpucodegen.emulator.addresses import in_shared
from gpucodegen.emulator.batch import Array, Batch, Unit
from gpucodegen.emulator.faults import ThreadFault
from gpucodegen.emulator.instructions.fragments import accumulate, mma_a, mma_c, product, storage
from gpucodegen.emulator.instructions.swizzle import CHUNK, swizzled
from gpucodegen.emulator.operation import WARPGROUP_WARPS, Operation, OperationTable, Scope, Warps

_ROWS = 64
_K_BYTES = 32
_SWIZZLES = (0, 128, 64, 32)


class _Queues(Unit):
    """Groups count from 1, for each warp."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        shape = 5, batch.size * batch.launch.warps
        self.fences, self.started, self.committed, self.finished, self.last_site = np.zeros(shape, np.int64)

    def agent(self, warp: int) -> int:
        return self.batch.ordering.agent(("wgmma", warp % self.batch.launch.cluster_warps // WARPGROUP_WARPS))

    def finish(self) -> None:
        for warp in np.flatnonzero(self.started > self.finished).tolist():
            if self.batch.launch.sanitize:
                problem = "missing wait: it exits while this is in flight"
                raise ThreadFault(problem, warp * self.batch.launch.warp_size, self.last_site[warp])


@lru_cache(maxsize=1024)
def chunks_of(descriptor: int, side: int, is_k_major: bool) -> Array:
    """The addresses of an operand, as [side, chunk of K] or as [k, chunk of the side].

    The PTX manual's canonical layouts: `stride` steps between groups of eight rows, and `leading` along
    them, except that an MN-major operand with no swizzle has the two the other way round.
    """
    start, leading, stride = ((descriptor >> shift & 0x3FFF) * CHUNK for shift in (0, 16, 32))
    swizzle = _SWIZZLES[descriptor >> 62 & 3]
    width = swizzle or CHUNK
    row, chunk = np.indices((side, _K_BYTES // CHUNK) if is_k_major else (16, side // 8))
    if not (is_k_major or swizzle):
        leading, stride = stride, leading
    atom, within = divmod(chunk * CHUNK, width)
    return in_shared(swizzled(start + row // 8 * stride + row % 8 * width + atom * leading + within, swizzle))


class _Multiply:
    """The operands are D's registers, A's descriptor or four registers, B's descriptor, and the options."""

    def __init__(self, n: int, types: tuple[str, str], saturates: bool) -> None:
        self._n, self._types, self._saturates = n, types, saturates

    def __call__(self, warps: Warps) -> Array:
        queues, numbers = warps.batch.unit(_Queues), warps.numbers
        warps.require(queues.fences[numbers, None] > 0, "missing fence: no wgmma.fence comes before it")
        queues.started[numbers], queues.last_site[numbers] = queues.committed[numbers] + 1, warps.site

        a = self._n // 2
        in_registers = warps.operand_bytes(a) == 4
        b = a + (4 if in_registers else 1)
        options = [warps.immediate(operand) for operand in range(b + 2, warps.operand_count)]
        sign = options[0] * options[1] if options else 1
        a_is_k_major, b_is_k_major = (not transposed for transposed in [0, 0, *options[2:]][-2:])

        kind = storage(self._types[0])
        if in_registers:
            rows = mma_a(kind.itemsize).assemble(warps.vector(a, kind, 16 // kind.itemsize))
            left = rows.reshape(-1, _ROWS, rows.shape[2])
        else:
            left = self._read(warps, a, _ROWS, a_is_k_major)
        right = self._read(warps, b, self._n, b_is_k_major).swapaxes(1, 2)
        products = mma_c(self._n).distribute(product(left, right, *self._types).reshape(-1, 16, self._n), 32)

        start = warps.vector(0, np.int32 if self._types[0] in ("s8", "u8") else np.float32, a)
        if not (keeps := warps.integer(b + 1) != 0).all():
            start = np.where(keeps[:, :, None], start, 0)
        return accumulate(start, products if sign > 0 else -products, self._saturates)

    def _read(self, warps: Warps, operand: int, side: int, is_k_major: bool) -> Array:
        """Gives [warpgroup, side, k]."""
        batch, queues, descriptors = warps.batch, warps.batch.unit(_Queues), warps.integer(operand)
        leaders = descriptors[::WARPGROUP_WARPS, :1]
        warps.require(
            descriptors == leaders.repeat(WARPGROUP_WARPS, 0), "its descriptor differs in the warpgroup"
        )
        is_unswizzled = descriptors >> 62 == 0  # Then the base offset means nothing.
        warps.require(
            is_unswizzled | (descriptors >> 49 & 7 == 0),
            "the emulator does not know a descriptor's base offset",
        )
        matrices = []
        for group, descriptor in zip(warps.numbers.reshape(-1, WARPGROUP_WARPS), leaders[:, 0], strict=True):
            first, chunks = int(group[0]), chunks_of(int(descriptor), side, is_k_major)
            until = queues.agent(first), int(queues.started[first])
            data = batch.load_asynchronously(
                warps.site, first * 32, chunks, until, batch.ordering.fenced(group)
            )
            matrix = data.reshape(len(chunks), -1).view(storage(self._types[0]))
            matrices.append(matrix if is_k_major else matrix.T)
        return np.stack(matrices)


def _multiply(n: str, early: str | None, a: str, b: str, late: str | None) -> Operation:
    return Operation(_Multiply(int(n), (a, b), bool(early or late)), Scope.WARPGROUP, 32, has_agent=True)


def _fence(warps: Warps) -> None:
    warps.batch.unit(_Queues).fences[warps.numbers] += 1


def _commit(warps: Warps) -> None:
    warps.batch.unit(_Queues).committed[warps.numbers] += 1


def _wait(warps: Warps) -> None:
    queues, numbers = warps.batch.unit(_Queues), warps.numbers
    queues.finished[numbers] = np.maximum(
        queues.finished[numbers], queues.committed[numbers] - warps.immediate(0)
    )
    for warp in numbers.tolist():
        warps.batch.ordering.observe(warp, queues.agent(warp), queues.finished[warp])


def _shape(k: int, accumulator: str, types: str) -> str:
    saturates = r"(\.satfinite)?"
    opcode = rf"ptx\.wgmma\.mma_async\.sync\.aligned\.m64n(\d+)k{k}"
    return rf"{opcode}{saturates}\.{accumulator}\.({types})\.({types}){saturates}"


TABLE: OperationTable = {
    _shape(8, "f32", "tf32"): _multiply,
    _shape(16, "f32", "f16|bf16"): _multiply,
    _shape(32, "f32", "e4m3|e5m2"): _multiply,
    _shape(32, "s32", "s8|u8"): _multiply,
    r"(?:nvvm|ptx)\.wgmma\.fence\.sync\.aligned": lambda: Operation(_fence, warp_size=32),
    r"(?:nvvm|ptx)\.wgmma\.commit_group\.sync\.aligned": lambda: Operation(_commit, warp_size=32),
    r"(?:nvvm|ptx)\.wgmma\.wait_group\.sync\.aligned": lambda: Operation(_wait, warp_size=32, has_agent=True),
}
