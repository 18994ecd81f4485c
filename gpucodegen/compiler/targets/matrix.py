"""The op behind each kind of matrix unit. Operands and accumulators are one lane's 1-D vectors."""

from collections.abc import Callable
from itertools import chain

from mlir import ir
from mlir.dialects import amdgpu, arith, llvm, nvvm, vector

from gpucodegen.compiler.ir.build import constant, lane_of, multiplied_and_added
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import (
    bytes_of,
    element_of,
    integer,
    is_float,
    is_float8,
    shaped_like,
    vector_of,
)
from gpucodegen.compiler.ir.walk import is_zero
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.targets.nvidia.wgmma import operand_name


def nudged_for_tf32(operand: ir.Value) -> ir.Value:
    """The matrix units drop the last 13 bits, so adding half of the last place first rounds to nearest."""
    bits = arith.bitcast(word := shaped_like(operand.type, integer(32)), operand)
    nudged = arith.bitcast(operand.type, arith.addi(bits, constant(word, 1 << 12)))
    return arith.select(arith.cmpf(arith.CmpFPredicate.UNO, operand, operand), operand, nudged)


def _mma_sync(instruction: MatrixInstruction, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    load_dialects("llvm", "nvvm")
    if instruction.sums_coarsely and not is_zero(c):
        return arith.addf(c, _mma_sync(instruction, a, b, constant(c.type, 0)))
    count, total = c.type.shape[0], element_of(c.type)
    groups = [_registers(a), _registers(b), [lane_of(c, lane) for lane in range(count)]]
    results = _issue(instruction, element_of(a.type), groups, llvm.StructType.get_literal([total] * count))
    return vector.from_elements(c.type, [llvm.extractvalue(total, results, [lane]) for lane in range(count)])


def _issue(
    instruction: MatrixInstruction, operand: ir.Type, groups: list[list[ir.Value]], type_: ir.Type
) -> ir.Value:
    name, (m, n, k) = operand_name(operand), instruction.shape
    if is_float8(operand):  # MLIR 22's op has no such form.
        intrinsic = f"llvm.nvvm.mma.m{m}n{n}k{k}.row.col.f32.{name}.{name}.f32"
        return llvm.call_intrinsic(type_, intrinsic, list(chain(*groups)), [], [])
    kind = ir.Attribute.parse(f"#nvvm.mma_type<{name}>")
    return nvvm.MmaOp(
        type_,
        ir.Attribute.parse(f"#nvvm.shape<m = {m}, n = {n}, k = {k}>"),
        ir.Attribute.parse("#nvvm.mma_layout<row>"),
        ir.Attribute.parse("#nvvm.mma_layout<col>"),
        *groups,
        multiplicandAPtxType=kind,
        multiplicandBPtxType=kind,
        intOverflowBehavior=None
        if is_float(operand)
        else ir.Attribute.parse("#nvvm.mma_int_overflow<wrapped>"),
    ).result


def _registers(fragment: ir.Value) -> list[ir.Value]:
    """mma.sync takes f16 in pairs, and any other type as the bits of a register."""
    count = fragment.type.shape[0] * bytes_of(fragment.type) // 4
    words = vector.bitcast(vector_of([count], integer(32)), fragment)
    registers = [vector.extract(words, [], [n]) for n in range(count)]
    if isinstance(element := element_of(fragment.type), ir.F16Type):
        return [llvm.bitcast(vector_of([2], element), register) for register in registers]
    return registers


def _mfma(instruction: MatrixInstruction, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    load_dialects("amdgpu")
    (m, n, k), length = instruction.shape, a.type.shape[0] // instruction.issues

    def part(operand: ir.Value, start: int) -> ir.Value:
        if length == 1:
            return vector.extract(operand, [], [start])
        type_ = vector_of([length], element_of(operand.type))
        return vector.extract_strided_slice(type_, operand, [start], [length], [1])

    for start in range(0, a.type.shape[0], length):
        parts = part(a, start), part(b, start)
        c = amdgpu.mfma(m, n, k // instruction.issues, *parts, c, reduce_precision=instruction.is_tf32)
    return c


def _wmma(instruction: MatrixInstruction, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    load_dialects("amdgpu")
    return amdgpu.wmma(*instruction.shape, a, b, c)


def _fma(instruction: MatrixInstruction, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    for k in range(instruction.shape[-1]):
        c = multiplied_and_added([lane_of(a, k), lane_of(b, k)], c)
    return c


MULTIPLY_ADD: dict[str, Callable[[MatrixInstruction, ir.Value, ir.Value, ir.Value], ir.Value]] = {
    "mma_sync": _mma_sync,
    "mma_sync_fp8": _mma_sync,
    "mfma": _mfma,
    "mfma_cdna3": _mfma,
    "mfma_cdna4": _mfma,
    "wmma_rdna3": _wmma,
    "fma": _fma,
}
