"""Ids, barriers, shuffles and shared memory in NVVM."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, llvm, nvvm

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import body_of, ops_in

SHARED_SPACE = 3
SHARED_MEMORY = "__shared_memory"
_SWIZZLE_PERIOD = 1024
_TENSOR_MAP = "{llvm.byval = !llvm.array<128 x i8>, llvm.align = 64 : i64, nvvm.grid_constant}"

THREAD_IDS = {"x": nvvm.ThreadIdXOp, "y": nvvm.ThreadIdYOp, "z": nvvm.ThreadIdZOp}
BLOCK_IDS = {"x": nvvm.BlockIdXOp, "y": nvvm.BlockIdYOp, "z": nvvm.BlockIdZOp}
_GRID_SIZES = {"x": nvvm.GridDimXOp, "y": nvvm.GridDimYOp, "z": nvvm.GridDimZOp}


class NvidiaLowering:
    dialect = "nvvm"
    private_space = 0  # The back end moves what stays in memory to the local space.
    passes: tuple[str, ...] = ("convert-nvvm-to-llvm",)

    def annotate_module(self, module: ir.Module) -> None:
        """PTX needs nothing beyond the target machine's chip and features."""

    def annotate_kernel(self, kernel: ir.OpView, block: Sequence[int]) -> None:
        kernel.attributes["nvvm.kernel"] = ir.UnitAttr.get()
        kernel.attributes["nvvm.reqntid"] = ir.DenseI32ArrayAttr.get(block)
        if cluster := attributes.get(kernel, attributes.LAUNCH).get("cluster"):
            kernel.attributes["nvvm.cluster_dim"] = ir.DenseI32ArrayAttr.get([cluster, 1, 1])
        given = zip(body_of(kernel).arguments, kernel.arg_attrs, strict=True)
        promised = [ir.Attribute.parse(_TENSOR_MAP) if _is_tensor_map(arg) else old for arg, old in given]
        kernel.arg_attrs = ir.ArrayAttr.get(promised)
        # Without this, ptxas spills a few registers wherever that lets one more workgroup be resident.
        # It also ignores setmaxnreg unless it knows the count at entry.
        if _is_sized_by_registers(kernel) or ops_in(kernel, "nvvm.setmaxregister"):
            kernel.attributes["nvvm.minctasm"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), 1)

    def shared_memory(self, module: ir.Module, kernel: str, size: int) -> ir.Value:
        """Static arrays stop at 48 KiB, so all kernels use the one array that the launch sizes."""
        if SHARED_MEMORY not in ir.SymbolTable(module.operation):
            llvm.GlobalOp(
                ir.Type.parse("!llvm.array<0 x i8>"),
                SHARED_MEMORY,
                ir.Attribute.parse("#llvm.linkage<external>"),
                alignment=_SWIZZLE_PERIOD,
                addr_space=SHARED_SPACE,
                ip=ir.InsertionPoint.at_block_begin(module.body),
            )
        return llvm.mlir_addressof(llvm.PointerType.get(SHARED_SPACE), SHARED_MEMORY)

    def thread_id(self, axis: str, bounds: ir.Attribute) -> ir.Value:
        return THREAD_IDS[axis](ir.IntegerType.get_signless(32), range=bounds).result

    def block_id(self, axis: str, bounds: ir.Attribute) -> ir.Value:
        return BLOCK_IDS[axis](ir.IntegerType.get_signless(32), range=bounds).result

    def barrier(self, orders_global_memory: bool) -> None:
        """bar.sync orders every kind of memory among the block's threads."""
        nvvm.Barrier0Op()

    def shuffle_xor(self, value: ir.Value, mask: ir.Value) -> ir.Value:
        every_lane, last_lane = arith.constant(mask.type, -1), arith.constant(mask.type, 31)
        return nvvm.ShflOp(value.type, every_lane, value, mask, last_lane, nvvm.ShflKind.bfly).result


def grid_size(axis: str, bounds: ir.Attribute) -> ir.Value:
    return _GRID_SIZES[axis](ir.IntegerType.get_signless(32), range=bounds).result


def _is_sized_by_registers(kernel: ir.OpView) -> bool:
    """A product's tile, a sort's keys, or a row that is held both as it is stored and in f64."""
    config = attributes.get(kernel, attributes.CONFIG)
    if config["pipeline"] == "warp_reduction":
        return any(bytes_of(op.result.type) == 8 for op in ops_in(kernel, "llvm.fpext"))
    return "instruction" in config or config["pipeline"] == "sort"


def _is_tensor_map(argument: ir.Value) -> bool:
    """Buffers are in the global address space, so these are the only generic pointers."""
    return bool(argument.type == llvm.PointerType.get())
