"""Compile one math op, for the host or for a GPU, and run it on arrays."""

import ctypes
from functools import cache

import llvmlite.binding as llvm
import ml_dtypes
import numpy as np
from mlir import ir
from mlir.dialects.llvm import translate_module_to_llvmir

from gpucodegen.compiler.ir.module import fresh_context, run_passes
from gpucodegen.compiler.mathlib.expand import expand_math
from gpucodegen.compiler.mathlib.functions.hardware import INTRINSICS
from gpucodegen.runtime.cpu.host import this_host

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
}
LOWERING = [
    "convert-scf-to-cf",
    "convert-vector-to-llvm",
    "convert-math-to-llvm",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]

# What each approximation is on doubles, and its worst documented error on either vendor:
# how many ulp from the correctly rounded result it may land.
STAND_INS = {
    "exp2": ("%exact = call double @llvm.exp2.f64(double %x)", 2),
    "sqrt": ("%exact = call double @llvm.sqrt.f64(double %x)", 1),
    "rsqrt": ("%root = call double @llvm.sqrt.f64(double %x)\n%exact = fdiv double 1.0, %root", 2),
    "reciprocal": ("%exact = fdiv double 1.0, %x", 1),
    "log2": ("%exact = call double @llvm.log2.f64(double %x)", 4),
}


def to_llvm(source, vendor, fast_math=False):
    with fresh_context():
        module = ir.Module.parse(source)
        expand_math(module, vendor, fast_math)
        run_passes(module.operation, *LOWERING)
        return translate_module_to_llvmir(module.operation)


def op_text(op, operands, types):
    """`op` applied to the named operands, with its results named %r#0 and on."""
    signature = ", ".join(types) if op == "math.fpowi" else types[0]
    if op == "math.clampf":
        return f"%r:1 = {op} {operands[0]} to [{operands[1]}, {operands[2]}] : {signature}"
    return f"%r:{result_count(op)} = {op} {', '.join(operands)} : {signature}"


def operand_types(op, type):
    if op == "math.fpowi":
        return [type, "i32"]
    binary = ("math.powf", "math.atan2", "math.ipowi", "math.copysign", "arith.remf", "arith.divf")
    return [type] * (3 if op in ("math.clampf", "math.fma") else 2 if op in binary else 1)


def result_count(op):
    return 2 if op == "math.sincos" else 1


def result_type(op, operand_type):
    return "i8" if op.startswith("math.is") else operand_type


def loop_over_arrays(op, types, constant=None, name="run"):
    """A function of a length, a pointer for each operand and a pointer for each result."""
    stored = result_type(op, types[0])
    columns = [*types, *[stored] * result_count(op)]
    lines = [
        f"%a{n} = llvm.getelementptr %p{n}[%i] : (!llvm.ptr, i64) -> !llvm.ptr, {type}"
        for n, type in enumerate(columns)
    ]
    lines += [f"%x{n} = llvm.load %a{n} : !llvm.ptr -> {type}" for n, type in enumerate(types)]
    operands = [f"%x{n}" for n in range(len(types))]
    if constant:
        lines += [f"%constant = arith.constant {constant}"]
        lines += [op_text(op, [*operands, "%constant"], [*types, constant.split()[-1]])]
    else:
        lines += [op_text(op, operands, types)]
    results = [f"%r#{n}" for n in range(result_count(op))]
    if stored != types[0]:
        lines, results = [*lines, "%byte = arith.extui %r : i1 to i8"], ["%byte"]
    lines += [
        f"llvm.store {result}, %a{n} : {stored}, !llvm.ptr" for n, result in enumerate(results, len(types))
    ]
    pointers = ", ".join(f"%p{n}: !llvm.ptr" for n in range(len(columns)))
    return f"""
      func.func @{name}(%count: i64, {pointers}) {{
        %zero = arith.constant 0 : i64
        %one = arith.constant 1 : i64
        scf.for %i = %zero to %count step %one : i64 {{ {" ".join(lines)} }}
        return
      }}"""


def stand_in(name):
    """LLVM IR that flushes denormals as the hardware does, and errs in the direction of @skew."""
    exact, steps = STAND_INS[name]
    return f"""
      define float @stand_in_{name}(float %operand) {{
        %flushed = call float @flush(float %operand)
        %x = fpext float %flushed to double
        {exact}
        %rounded = fptrunc double %exact to float
        %skew = load i32, ptr @skew
        %direction = sitofp i32 %skew to double
        %bits = bitcast double %exact to i64
        %below = sub i64 %bits, 1  ; A power of two may be the rounding of a result in the binade under it.
        %exponent = and i64 %below, {0x7FF << 52}
        %binade = bitcast i64 %exponent to double
        %error = fmul double %binade, {steps * 2.0**-23:.17e}
        %nearest = fpext float %rounded to double
        %moved = call double @llvm.fma.f64(double %direction, double %error, double %nearest)
        %wrong = fptrunc double %moved to float
        %was_normal = call i1 @llvm.is.fpclass.f32(float %rounded, i32 264)
        %is_normal = call i1 @llvm.is.fpclass.f32(float %wrong, i32 264)
        %errs = and i1 %was_normal, %is_normal
        %chosen = select i1 %errs, float %wrong, float %rounded
        %result = call float @flush(float %chosen)
        ret float %result
      }}"""


HARDWARE = """
  @skew = global i32 0
  define float @flush(float %x) {
    %is_denormal = call i1 @llvm.is.fpclass.f32(float %x, i32 144)
    %zero = call float @llvm.copysign.f32(float 0.0, float %x)
    %result = select i1 %is_denormal, float %zero, float %x
    ret float %result
  }
  ; Most hosts have no instruction for this, and the JIT has no run-time library.
  define bfloat @__truncsfbf2(float %x) {
    %bits = bitcast float %x to i32
    %high = lshr i32 %bits, 16
    %odd = and i32 %high, 1
    %bias = add i32 %odd, 32767
    %sum = add i32 %bits, %bias
    %rounded = lshr i32 %sum, 16
    %is_nan = fcmp uno float %x, 0.0
    %chosen = select i1 %is_nan, i32 32704, i32 %rounded
    %narrow = trunc i32 %chosen to i16
    %result = bitcast i16 %narrow to bfloat
    ret bfloat %result
  }""" + "".join(map(stand_in, STAND_INS))


@cache
def host_engine(op, types, constant, fast_math):
    text = to_llvm(loop_over_arrays(op, types, constant), "amd", fast_math)
    for name, intrinsics in INTRINSICS.items():
        text = text.replace(intrinsics["amd"], f"stand_in_{name}")
    module = llvm.parse_assembly(text)
    module.link_in(llvm.parse_assembly(HARDWARE))
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(features=this_host().useful_features, opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def run(op, *arrays, skew=0, constant=None, fast_math=False):
    """The op's results. With a `skew` of 1 or -1, the hardware's approximations err as far as they may."""
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    types = tuple(names[array.dtype] for array in arrays)
    engine = host_engine(op, types, constant, fast_math)
    ctypes.c_int32.from_address(engine.get_global_value_address("skew")).value = skew
    results = [np.empty(arrays[0].shape, DTYPES[result_type(op, types[0])]) for _ in range(result_count(op))]
    buffers = [*map(np.ascontiguousarray, arrays), *results]
    signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(buffers))
    signature(engine.get_function_address("run"))(arrays[0].size, *(buffer.ctypes.data for buffer in buffers))
    return results[0] if len(results) == 1 else results
