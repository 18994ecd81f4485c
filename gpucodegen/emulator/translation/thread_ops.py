"""The operations that involve one thread only, and that the host lacks or would do differently."""

import re

from gpucodegen.emulator.translation.syntax import (
    NAME,
    Call,
    bit_width,
    lanes_of,
    mask_type,
    parse_operand,
    splat,
    split_list,
)
from gpucodegen.emulator.translation.writer import Writer

_REGISTERS = {
    "nvvm.read.ptx.sreg.tid": "emu_thread_id",
    "nvvm.read.ptx.sreg.ctaid": "emu_workgroup_id",
    "nvvm.read.ptx.sreg.ntid": "emu_block",
    "nvvm.read.ptx.sreg.nctaid": "emu_grid",
    "amdgcn.workitem.id": "emu_thread_id",
    "amdgcn.workgroup.id": "emu_workgroup_id",
}
_LANE = 3  # follows x, y and z in emu_thread_id

_HINT = re.compile(
    r"llvm\.(lifetime\.|invariant\.|experimental\.noalias\.|nvvm\.membar\.|nvvm\.prefetch\."
    r"|nvvm\.(fence\.mbarrier_init\.|nanosleep$)"
    r"|amdgcn\.(s\.waitcnt|s\.setprio|sched\.barrier|sched\.group\.barrier|iglp\.opt)$)"
)
_DIVISION = re.compile(rf"(%{NAME}) = ([su](?:div|rem)) (?:exact )?(.*)")

_APPROXIMATION = re.compile(
    r"llvm\.nvvm\.(?P<nvidia>ex2|lg2|rsqrt|rcp|sqrt)(?:\.approx|\.rn)?(?P<ftz>\.ftz)?\.(?:f|d|f16|f32)"
    r"|llvm\.amdgcn\.(?P<amd>exp2|log|rsq|rcp|sqrt)\.f(?:16|32|64)"
)
# The LLVM intrinsic to apply, if any, and whether to take the reciprocal afterwards.
_EXACT_FORMS = {
    "ex2": ("exp2", False),
    "exp2": ("exp2", False),
    "lg2": ("log2", False),
    "log": ("log2", False),
    "sqrt": ("sqrt", False),
    "rsqrt": ("sqrt", True),
    "rsq": ("sqrt", True),
    "rcp": (None, True),
}
_SUBNORMAL_CLASSES = 0x90


def rewrite_thread_intrinsic(call: Call, out: Writer) -> bool:
    register, _, axis = call.callee.removeprefix("llvm.").rpartition(".")
    if register in _REGISTERS and axis in ("x", "y", "z"):
        _read_register(_REGISTERS[register], "xyz".index(axis), out, call.result)
    elif call.callee == "llvm.nvvm.read.ptx.sreg.laneid":
        _read_register("emu_thread_id", _LANE, out, call.result)
    elif call.callee in ("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi"):
        _count_lower_lanes(call, out)
    elif approximation := _APPROXIMATION.fullmatch(call.callee):
        # AMD's f32 forms flush subnormals whatever the denormal mode says.
        flushes = bool(approximation["ftz"] or (approximation["amd"] and call.type == "float"))
        _approximate(call, approximation["nvidia"] or approximation["amd"], flushes, out)
    elif call.callee == "llvm.assume":
        # The optimiser has relied on it, so a false one is a miscompilation waiting to happen.
        out.require(call.operands[0].value, "an assumption given to the optimiser is false")
    elif call.callee.startswith("llvm.canonicalize."):
        # It only quiets a NaN, and LLVM's x86 back end aborts on it for vectors of f16.
        out.value(f"freeze {call.operands[0]}", call.result)
    elif call.callee.startswith("llvm.ldexp.") and "bfloat" in call.type:
        _ldexp_in_f64(call, out)
    elif call.callee == "llvm.trap":
        out.require("false", "the kernel trapped")
    else:
        return bool(_HINT.match(call.callee))
    return True


def rewrite_division(instruction: str, out: Writer) -> bool:
    """Divide by 1 wherever x86 would trap. A GPU carries on with an unspecified value."""
    if not (division := _DIVISION.fullmatch(instruction)):
        return False
    result, opcode = division[1], division[2]
    typed, divisor = split_list(division[3])
    if re.fullmatch(r"[1-9]\d*|splat \(i\d+ [1-9]\d*\)", divisor):
        return False
    kind = parse_operand(typed).type
    mask = mask_type(kind)
    dividend, divisor = out.value(f"freeze {typed}"), out.value(f"freeze {kind} {divisor}")
    traps = out.value(f"icmp eq {kind} {divisor}, zeroinitializer")
    if opcode.startswith("s"):
        minimum = -(1 << bit_width(lanes_of(kind)[1]) - 1)
        is_minimum = out.value(f"icmp eq {kind} {dividend}, {splat(kind, minimum)}")
        is_minus_one = out.value(f"icmp eq {kind} {divisor}, {splat(kind, -1)}")
        overflows = out.value(f"and {mask} {is_minimum}, {is_minus_one}")
        traps = out.value(f"or {mask} {traps}, {overflows}")
    safe = out.value(f"select {mask} {traps}, {kind} {splat(kind, 1)}, {kind} {divisor}")
    out.value(f"{opcode} {kind} {dividend}, {safe}", result)
    return True


def _read_register(register: str, index: int, out: Writer, result: str | None = None) -> str:
    return out.value(f"load i32, ptr getelementptr (i32, ptr @{register}, i64 {index})", result)


def _count_lower_lanes(call: Call, out: Writer) -> None:
    """mbcnt: add the mask's bits that stand for lanes below this one, in one half of the 64."""
    mask, start = call.operands
    lane = out.value(f"zext i32 {_read_register('emu_thread_id', _LANE, out)} to i64")
    lower_lanes = out.value(f"sub i64 {out.value(f'shl i64 1, {lane}')}, 1")
    half = out.value(f"lshr i64 {lower_lanes}, {32 if call.callee.endswith('hi') else 0}")
    counted = out.value(f"and {mask}, {out.value(f'trunc i64 {half} to i32')}")
    out.value(f"add {start}, {out.value(f'call i32 @llvm.ctpop.i32(i32 {counted})')}", call.result)


def _ldexp_in_f64(call: Call, out: Writer) -> None:
    """LLVM's Arm back end aborts on ldexp of bf16."""
    value, exponent = call.operands
    wide = call.type.replace("bfloat", "double")
    scaled = out.value(f"call {wide} @llvm.ldexp({wide} {out.value(f'fpext {value} to {wide}')}, {exponent})")
    out.value(f"fptrunc {wide} {scaled} to {call.type}", call.result)


def _approximate(call: Call, operation: str, flushes: bool, out: Writer) -> None:
    """Compute in f64 and round, which is at least as accurate as the hardware."""
    kind, value = call.type, call.operands[0].value
    intrinsic, reciprocal = _EXACT_FORMS[operation]
    widen, narrow = ("bitcast", "bitcast") if kind == "double" else ("fpext", "fptrunc")
    value = out.value(f"{widen} {kind} {_flush(kind, value, out) if flushes else value} to double")
    if intrinsic:
        value = out.value(f"call double @llvm.{intrinsic}.f64(double {value})")
    if reciprocal:
        value = out.value(f"fdiv double 1.0, {value}")
    value = out.value(f"{narrow} double {value} to {kind}")
    out.value(f"freeze {kind} {_flush(kind, value, out) if flushes else value}", call.result)


def _flush(kind: str, value: str, out: Writer) -> str:
    suffix = f"f{bit_width(kind)}"
    subnormal = out.value(f"call i1 @llvm.is.fpclass.{suffix}({kind} {value}, i32 {_SUBNORMAL_CLASSES})")
    zero = out.value(f"call {kind} @llvm.copysign.{suffix}({kind} 0.0, {kind} {value})")
    return out.value(f"select i1 {subnormal}, {kind} {zero}, {kind} {value}")
