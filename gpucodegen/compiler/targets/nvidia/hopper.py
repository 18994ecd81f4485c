"""Hopper's barriers in shared memory, its copy engine (TMA) and its fences, as nvvm ops."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, nvvm

from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import integer

WARP = 32
WARPGROUP = 4 * WARP
WAIT_FOR_PRODUCTS = "nvvm.wgmma.wait.group.sync.aligned"

_PATIENCE = 10_000_000  # Nanoseconds that one try may sleep for. The wait goes on after that.


def initialize(barrier: ir.Value, arrivals: int) -> None:
    load_dialects("nvvm")
    nvvm.MBarrierInitOp(barrier, _word(arrivals))


def publish_barriers() -> None:
    nvvm.FenceMbarrierInitOp()


def arrive(barrier: ir.Value) -> None:
    nvvm.MBarrierArriveOp(None, barrier)


def expect_bytes(barrier: ir.Value, size: int) -> None:
    """Arrive, and keep the phase open until copies have delivered so much."""
    nvvm.MBarrierArriveExpectTxOp(None, barrier, _word(size))


def wait(barrier: ir.Value, parity: ir.Value) -> None:
    nvvm.MBarrierTryWaitParityOp(barrier, arith.index_cast(integer(32), parity), _word(_PATIENCE))


def load_box(
    tensor_map: ir.Value, corner: Sequence[ir.Value], destination: ir.Value, barrier: ir.Value
) -> None:
    nvvm.CpAsyncBulkTensorGlobalToSharedClusterOp(
        destination, tensor_map, _coordinates(corner), barrier, [], isCTAOnly=True
    )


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
