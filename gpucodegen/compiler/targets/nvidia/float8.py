"""The instructions that convert pairs of OCP 8-bit floats, from Ada on."""

from math import nan

from mlir import ir
from mlir.dialects import arith, llvm, vector

from gpucodegen.compiler.ir.build import constant, lane_of
from gpucodegen.compiler.ir.types import element_of, integer, is_vector, shaped_like, vector_of

# The name in PTX, and the least size that rounds to more than the largest finite number.
FORMATS = {"f8E4M3FN": ("e4m3", float.fromhex("0x1.d00002p8")), "f8E5M2": ("e5m2", 61440.0)}


def narrowed(single: ir.Value, type_: ir.Type) -> ir.Value:
    """The instruction saturates, where arith.truncf gives infinity, or NaN in a type without one."""
    name, limit = FORMATS[str(element_of(type_))]
    sides = (("OGE", limit), ("OLE", -limit))
    overflows = arith.ori(
        *(arith.cmpf(arith.CmpFPredicate[way], single, constant(single.type, n)) for way, n in sides)
    )
    if name == "e4m3":
        single = arith.select(overflows, constant(single.type, nan), single)
    bytes_ = []
    for low, high in _pairs(single):
        pair = llvm.call_intrinsic(integer(16), f"llvm.nvvm.ff.to.{name}x2.rn", [high, low], [], [])
        bytes_ += _lanes(llvm.bitcast(vector_of([2], integer(8)), pair))
    codes = _joined(bytes_, shaped_like(type_, integer(8)))
    if name == "e5m2":  # Infinity's code follows that of the largest number.
        codes = arith.addi(codes, arith.extui(codes.type, overflows))
    return arith.bitcast(type_, codes)


def widened(narrow: ir.Value) -> ir.Value:
    """To f16, which holds each exactly."""
    intrinsic, half = f"llvm.nvvm.{FORMATS[str(element_of(narrow.type))][0]}x2.to.f16x2.rn", ir.F16Type.get()
    halves = []
    for pair in _pairs(arith.bitcast(shaped_like(narrow.type, integer(8)), narrow)):
        packed = llvm.bitcast(integer(16), vector.from_elements(vector_of([2], integer(8)), list(pair)))
        halves += _lanes(llvm.call_intrinsic(vector_of([2], half), intrinsic, [packed], [], []))
    return _joined(halves, shaped_like(narrow.type, half))


def _lanes(value: ir.Value) -> list[ir.Value]:
    return [lane_of(value, lane) for lane in range(value.type.shape[0])] if is_vector(value.type) else [value]


def _pairs(value: ir.Value) -> list[tuple[ir.Value, ir.Value]]:
    """An odd lane is paired with itself."""
    lanes = _lanes(value)
    return list(zip(lanes[::2], [*lanes[1::2], lanes[-1]], strict=False))


def _joined(lanes: list[ir.Value], type_: ir.Type) -> ir.Value:
    return vector.from_elements(type_, lanes[: type_.shape[0]]) if is_vector(type_) else lanes[0]
