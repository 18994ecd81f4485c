"""Every op of the math dialect compiles for both vendors, and needs nothing from outside."""

import re

import llvmlite.binding as llvm
import pytest
from math_harness import loop_over_arrays, operand_types, to_llvm
from mlir.dialects import math

INTEGER_OPS = {"math.absi", "math.ctlz", "math.cttz", "math.ctpop", "math.ipowi"}
DIALECT = {item.OPERATION_NAME for item in vars(math).values() if hasattr(item, "OPERATION_NAME")}
FLOAT_OPS = (DIALECT - INTEGER_OPS) | {"arith.remf"}
MACHINES = {"nvidia": ("nvptx64-nvidia-cuda", "sm_80"), "amd": ("amdgcn-amd-amdhsa", "gfx942")}


def assembly(source, vendor):
    triple, chip = MACHINES[vendor]
    module = llvm.parse_assembly(to_llvm(source, vendor))
    module.triple = triple
    module.verify()
    return llvm.Target.from_triple(triple).create_target_machine(cpu=chip).emit_assembly(module)


@pytest.mark.parametrize("vendor", MACHINES)
@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64", "i32", "i64"])
def test_every_op_compiles_with_no_undefined_symbol(type, vendor):
    ops = sorted(INTEGER_OPS if type.startswith("i") else FLOAT_OPS)
    source = "".join(loop_over_arrays(op, operand_types(op, type), name=op.replace(".", "_")) for op in ops)
    text = assembly(source, vendor)
    assert all(op.replace(".", "_") in text for op in ops)
    if vendor == "nvidia":
        assert ".extern" not in text
        assert ".local" not in text
    else:
        assert set(re.findall(r"(\w+)@\w*rel32", text)) <= set(re.findall(r"^(\w+):", text, re.MULTILINE))


def test_only_the_reduction_of_huge_angles_survives_inlining():
    module = llvm.parse_assembly(to_llvm(loop_over_arrays("math.sin", ["vector<8xf16>"]), "nvidia"))
    triple, chip = MACHINES["nvidia"]
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=chip)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    defined = [function.name for function in module.functions if not function.is_declaration]
    assert defined == ["run", "__math_reduce_huge_angle_f32"]
