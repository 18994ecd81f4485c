"""Ids, barriers, shuffles and shared memory in ROCDL."""

from collections.abc import Sequence
from math import prod

from mlir import ir
from mlir.dialects import amdgpu, arith, llvm, rocdl

from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.formats.target import Target

SHARED_SPACE = 3
CODE_OBJECT_VERSION = 500  # More releases of ROCm load this than LLVM's default, 600.

THREAD_IDS = {"x": rocdl.ThreadIdXOp, "y": rocdl.ThreadIdYOp, "z": rocdl.ThreadIdZOp}
BLOCK_IDS = {"x": rocdl.BlockIdXOp, "y": rocdl.BlockIdYOp, "z": rocdl.BlockIdZOp}


class AmdLowering:
    dialect = "rocdl"
    private_space = 5

    def __init__(self, target: Target) -> None:
        self.warp_size = target.warp_size
        self.passes: tuple[str, ...] = (f"convert-amdgpu-to-rocdl{{chipset={target.chip}}}",)

    def annotate_module(self, module: ir.Module) -> None:
        flag = f'#llvm.mlir.module_flag<error, "amdhsa_code_object_version", {CODE_OBJECT_VERSION} : i32>'
        llvm.ModuleFlagsOp([ir.Attribute.parse(flag)], ip=ir.InsertionPoint.at_block_begin(module.body))

    def annotate_kernel(self, kernel: ir.OpView, block: Sequence[int]) -> None:
        """The optimiser adds the `amdgpu-no-*` attributes, which drop unused implicit arguments."""
        kernel.attributes["rocdl.kernel"] = ir.UnitAttr.get()
        kernel.attributes["rocdl.reqd_work_group_size"] = ir.DenseI32ArrayAttr.get(block)
        kernel.attributes["rocdl.flat_work_group_size"] = ir.StringAttr.get(f"{prod(block)},{prod(block)}")

    def shared_memory(self, module: ir.Module, kernel: str, size: int) -> ir.Value:
        """An array for each kernel, since the back end budgets registers by the LDS that it sees."""
        name = f"{kernel}.shared"
        llvm.GlobalOp(
            ir.Type.parse(f"!llvm.array<{size} x i8>"),
            name,
            ir.Attribute.parse("#llvm.linkage<internal>"),
            alignment=16,
            addr_space=SHARED_SPACE,
            ip=ir.InsertionPoint.at_block_begin(module.body),
        )
        return llvm.mlir_addressof(llvm.PointerType.get(SHARED_SPACE), name)

    def thread_id(self, axis: str, bounds: ir.Attribute) -> ir.Value:
        return THREAD_IDS[axis](ir.IntegerType.get_signless(32), range=bounds).result

    def block_id(self, axis: str, bounds: ir.Attribute) -> ir.Value:
        return BLOCK_IDS[axis](ir.IntegerType.get_signless(32), range=bounds).result

    def barrier(self, orders_global_memory: bool) -> None:
        """Both come with fences. Those of the LDS barrier leave global loads in flight."""
        if orders_global_memory:
            rocdl.BarrierOp()
        else:
            load_dialects("amdgpu")
            amdgpu.LDSBarrierOp()

    def shuffle_xor(self, value: ir.Value, mask: ir.Value) -> ir.Value:
        def word(number: int) -> ir.Value:
            return arith.constant(mask.type, number)

        constant = producer(mask, "arith.constant")
        if constant is not None and 0 <= constant.literal_value < 32:
            # Within 32 lanes a swizzle needs no address. Its pattern is xor << 10 | or << 5 | and.
            return rocdl.DsSwizzleOp(value.type, value, word(constant.literal_value << 10 | 0b11111)).result
        lane = arith.remui(rocdl.ThreadIdXOp(mask.type).result, word(self.warp_size))
        byte_address = arith.muli(arith.xori(lane, mask), word(4))
        return rocdl.DsBpermuteOp(value.type, byte_address, value).result
