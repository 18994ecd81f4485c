"""Kernels in Gluon, Triton's lower-level language, for what Triton would not choose by itself."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import cluster, mbarrier, tma

SIDE = gl.constexpr(64)
LOADED = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))
SUMS = gl.constexpr(gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16]))

SWIZZLED = gl.NVMMASharedLayout(128, 16)
# Tiles of 8x8 elements, one after another along the rows. A is then K-major, and B is N-major.
UNSWIZZLED = gl.SharedLinearLayout(
    [[0, 1], [0, 2], [0, 4], [1, 0], [2, 0], [4, 0], [0, 8], [0, 16], [0, 32], [8, 0], [16, 0], [32, 0]]
)


@gluon.jit
def _square(layout: gl.constexpr):
    rows = gl.arange(0, SIDE, gl.SliceLayout(1, layout))
    return rows[:, None] * SIDE + gl.arange(0, SIDE, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def _produce(a, b, left, right, full, empty, steps):
    for step in range(steps):
        mbarrier.wait(empty, (step & 1) ^ 1)
        left.store(gl.load(a + step * SIDE * SIDE + _square(LOADED)))
        right.store(gl.load(b + step * SIDE * SIDE + _square(LOADED)))
        hopper.fence_async_shared()
        mbarrier.arrive(full)


@gluon.jit
def _consume(out, left, right, full, empty, steps):
    total = gl.zeros((SIDE, SIDE), gl.float32, SUMS)
    for step in range(steps):
        mbarrier.wait(full, step & 1)
        total = hopper.warpgroup_mma(left, right, total)
        mbarrier.arrive(empty)
    gl.store(out + _square(SUMS), total)


@gluon.jit
def specialised_matmul(a, b, out, steps, LAYOUT: gl.constexpr):
    """One warpgroup fills shared memory, and another sums the products of what it finds there."""
    left = gl.allocate_shared_memory(gl.float16, [SIDE, SIDE], LAYOUT)
    right = gl.allocate_shared_memory(gl.float16, [SIDE, SIDE], LAYOUT)
    full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(full, count=1)
    mbarrier.init(empty, count=1)
    gl.warp_specialize(
        [
            (_consume, (out, left, right, full, empty, steps)),
            (_produce, (a, b, left, right, full, empty, steps)),
        ],
        [4],
        [96],
    )


# In a cluster of two: both workgroups hold the same tile, or each its own of two.
SHARED_BY_BOTH = gl.NVMMASharedLayout(128, 16, cga_layout=[[0, 0]])
ONE_EACH = gl.constexpr(gl.BlockedLayout([1, 1, 8], [1, 4, 8], [1, 4, 1], [2, 1, 0], cga_layout=[[1, 0, 0]]))


@gluon.jit
def multicast_sums(x, out, steps):
    """The first workgroup loads every tile for both. Each sums the tiles, times its own number."""
    tile = gl.allocate_shared_memory(x.dtype, x.block_shape, x.layout)
    full = mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    within: gl.constexpr = gl.SliceLayout(0, ONE_EACH)
    rank = gl.arange(0, 2, gl.SliceLayout(1, gl.SliceLayout(2, ONE_EACH)))[:, None][:, :, None]
    total = gl.zeros((2, SIDE, SIDE), gl.float32, ONE_EACH)
    for step in range(steps):
        cluster.barrier()
        mbarrier.expect(full, x.nbytes_per_cta)
        tma.async_load(x, [step * SIDE, 0], full, tile, multicast=True)
        mbarrier.wait(full, step & 1)
        total += tile.load(within)[None, :, :] * (rank + 1)
    gl.store(out + rank * SIDE * SIDE + _square(within)[None, :, :], total)


@gluon.jit
def windows(image, out, corner: gl.constexpr, offsets: gl.constexpr):
    """One box of TMA's im2col mode."""
    tile = gl.allocate_shared_memory(gl.float16, [SIDE, SIDE], image.layout)
    full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(full, count=1)
    mbarrier.expect(full, 2 * SIDE * SIDE)
    tma.async_load_im2col(image, corner, offsets, full, tile)
    mbarrier.wait(full, 0)
    gl.store(out + _square(LOADED), tile.load(LOADED))
