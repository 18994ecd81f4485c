"""Hopper's barriers in shared memory, its copy engine (TMA) and its fences, as nvvm ops."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, llvm, nvvm

from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import integer

WARP = 32
WARPGROUP = 4 * WARP
WAIT_FOR_PRODUCTS = "nvvm.wgmma.wait.group.sync.aligned"
NAMED_BARRIER = "llvm.nvvm.barrier.cta.sync.aligned.count"

_CLUSTER_SPACE = 7  # Shared memory of any workgroup in the cluster.
_PATIENCE = 10_000_000  # Nanoseconds that one try may sleep for. The wait goes on after that.


def initialize(barrier: ir.Value, arrivals: int) -> None:
    load_dialects("nvvm")
    nvvm.MBarrierInitOp(barrier, _word(arrivals))


def publish_barriers() -> None:
    nvvm.FenceMbarrierInitOp()


def arrive(barrier: ir.Value) -> None:
    nvvm.MBarrierArriveOp(None, barrier)


def arrive_in_cluster(barrier: ir.Value, rank: ir.Value) -> None:
    """At the barrier that has this address in the workgroup of that rank."""
    remote = nvvm.MapaOp(llvm.PointerType.get(_CLUSTER_SPACE), barrier, arith.index_cast(integer(32), rank))
    nvvm.MBarrierArriveOp(None, remote.result)


def synchronize_cluster() -> None:
    """It orders no memory but the barriers that have been published."""
    nvvm.ClusterArriveRelaxedOp(aligned=True)
    nvvm.ClusterWaitOp(aligned=True)


def wait_at_named(barrier: ir.Value, threads: int) -> None:
    """MLIR 22 cannot read nvvm.barrier back if a location follows it."""
    operands = [arith.index_cast(integer(32), barrier), _word(threads)]
    llvm.CallIntrinsicOp(None, NAMED_BARRIER, operands, [], [])


def arrive_at_named(barrier: ir.Value, threads: int) -> None:
    nvvm.BarrierArriveOp(_word(threads), barrierId=arith.index_cast(integer(32), barrier))


def expect_bytes(barrier: ir.Value, size: int) -> None:
    """Arrive, and keep the phase open until copies have delivered so much."""
    nvvm.MBarrierArriveExpectTxOp(None, barrier, _word(size))


def wait(barrier: ir.Value, parity: ir.Value) -> None:
    nvvm.MBarrierTryWaitParityOp(barrier, arith.index_cast(integer(32), parity), _word(_PATIENCE))


def prefetch(tensor_map: ir.Value) -> None:
    load_dialects("nvvm")
    nvvm.PrefetchOp(tensor_map, tensormap=True)


def load_box(
    tensor_map: ir.Value,
    corner: Sequence[ir.Value],
    offsets: Sequence[ir.Value],
    destination: ir.Value,
    barrier: ir.Value,
    sharers: int,
) -> None:
    """The box lands, and signals, at the same addresses in that many workgroups of the cluster.

    With `offsets`, it is of the im2col mode: one tap of each of a run of windows.
    """
    mask, mode = None, ir.Attribute.parse("#nvvm.tma_load_mode<im2col>") if offsets else None
    taps = [arith.index_cast(integer(16), each) for each in reversed(offsets)]
    if sharers > 1:
        destination = llvm.addrspacecast(llvm.PointerType.get(_CLUSTER_SPACE), destination)
        mask = constant(integer(16), (1 << sharers) - 1)
    nvvm.CpAsyncBulkTensorGlobalToSharedClusterOp(
        destination,
        tensor_map,
        _coordinates(corner),
        barrier,
        taps,
        multicastMask=mask,
        mode=mode,
        isCTAOnly=sharers == 1,
    )


def store_matrices(row: ir.Value, registers: Sequence[ir.Value]) -> None:
    """stmatrix: each register is a lane's part of an 8 x 8 matrix, and eight lanes point to its rows."""
    kinds = ("mma_layout<row>", "ld_st_matrix_shape<m = 8, n = 8>", "ld_st_matrix_elt_type<b16>")
    nvvm.StMatrixOp(row, registers, *(ir.Attribute.parse(f"#nvvm.{each}") for each in kinds))


def store_box(tensor_map: ir.Value, corner: Sequence[ir.Value], source: ir.Value) -> None:
    nvvm.CpAsyncBulkTensorSharedCTAToGlobalOp(tensor_map, source, _coordinates(corner))
    nvvm.CpAsyncBulkCommitGroupOp()


def wait_for_boxes(pending: int) -> None:
    """Until all but so many of this thread's boxes have been read out of shared memory."""
    load_dialects("nvvm")
    nvvm.CpAsyncBulkWaitGroupOp(pending, read=True)


def publish_stores() -> None:
    """TMA and wgmma see a thread's ordinary stores to shared memory only after this fence."""
    kind, space = map(ir.Attribute.parse, ("#nvvm.proxy_kind<async.shared>", "#nvvm.shared_space<cta>"))
    nvvm.FenceProxyOp(kind, space=space)


def wait_for_products(pending: int) -> None:
    load_dialects("nvvm")
    nvvm.WgmmaWaitGroupSyncOp(pending)


def set_registers(count: int, is_fewer: bool) -> None:
    nvvm.SetMaxRegisterOp(
        count, ir.Attribute.parse(f"#nvvm<action {'decrease' if is_fewer else 'increase'}>")
    )


def synchronize_warp() -> None:
    load_dialects("nvvm")
    nvvm.SyncWarpOp(_word(-1))


def _word(number: int) -> ir.Value:
    return constant(integer(32), number)


def _coordinates(corner: Sequence[ir.Value]) -> list[ir.Value]:
    """PTX lists the contiguous dimension first."""
    return [arith.index_cast(integer(32), index) for index in reversed(corner)]
