"""Type legalisation: integers of every width, in registers of 32 and 64 bits.

    arith.addi %a, %b : i8   ->   trunci(addi(extui %a, extui %b) : i32)   ->   (%a + %b) & 0xFF : i32

A narrow one lies in the low bits, with zeros above it. Needs scalars.
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import attributes_of, before, compare, constant
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.types import bits_of, integer
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace

_SIGNED_CASTS = ("arith.extsi", "arith.index_cast")
_CASTS = (*_SIGNED_CASTS, "arith.extui", "arith.index_castui", "arith.trunci")
_SIGNED = ("arith.divsi", "arith.shrsi", "arith.sitofp")
_OF_ANY_WIDTH = (
    *_CASTS,
    "arith.bitcast",
    "arith.constant",
    "arith.select",
    "arith.andi",
    "arith.ori",
    "arith.xori",
)


def split_wide_integers(module: ir.Module) -> None:
    """Hold each integer of 128 bits in two of 64."""
    for function in ops_in(module.operation, "func.func"):
        if any(bits_of(op.result.type) > 64 for op in ops_in(function, "arith.extui", "arith.extsi")):
            run_passes(function, "arith-emulate-wide-int{widest-int-supported=64}")


def widen_narrow_arithmetic(module: ir.Module) -> None:
    """Compute on narrow integers in a whole register: extend the operands, and truncate the result."""
    for op in ops_in(module.operation):
        name = name_of(op)
        computes = name.startswith(("arith.", "math.")) and name not in _OF_ANY_WIDTH
        if not (computes and (_is_narrow(op.operands[0].type) or _is_narrow(op.results[0].type))):
            continue
        is_comparison = name in ("arith.cmpi", "arith.cmpf")
        if is_comparison and not _is_narrow(op.operands[0].type):
            continue
        is_signed = name in _SIGNED or (
            is_comparison and arith.CmpIPredicate(op.predicate.value).name[0] == "s"
        )
        extend, settings = arith.extsi if is_signed else arith.extui, attributes_of(op)
        settings.pop("overflowFlags", None)
        with before(op):
            operands = [extend(_whole(x.type), x) if _is_narrow(x.type) else x for x in op.operands]
            type_ = op.result.type if is_comparison else _whole(op.result.type)
            result = ir.Operation.create(name, [type_], operands, settings).result
            replace(op, result if type_ == op.result.type else arith.trunci(op.result.type, result))


def promote_types(module: ir.Module) -> None:
    """Give `index`, narrow integers and the bits of small floats the type of the register that holds them."""
    ops = ops_in(module.operation)
    casts = [
        (op, bits_of(op.operands[0].type), bits_of(op.result.type)) for op in ops if name_of(op) in _CASTS
    ]
    for op in ops:
        arguments = (each for region in op.regions for block in region for each in block.arguments)
        for value in (*op.results, *arguments):
            if (register := _register(value.type)) is not None:
                if name_of(op) == "arith.constant":
                    bits = bits_of(value.type)
                    op.attributes["value"] = ir.IntegerAttr.get(register, op.value.value & _mask(bits))
                value.set_type(register)
    for function in ops_in(module.operation, "func.func"):
        sides = function.type.inputs, function.type.results
        types = ([_register(each) or each for each in side] for side in sides)
        function.function_type = ir.TypeAttr.get(ir.FunctionType.get(*types))
    for op, given, wanted in casts:
        with before(op):
            replace(op, _resized(op.operands[0], given, op.result.type, wanted, name_of(op) in _SIGNED_CASTS))


def _resized(value: ir.Value, given: int, register: ir.Type, wanted: int, is_signed: bool) -> ir.Value:
    """The bits above a narrow integer's are zero, before and after."""
    keeps_sign = is_signed and wanted > given
    if given == 1:
        return arith.select(
            value, constant(register, _mask(wanted) if keeps_sign else 1), constant(register, 0)
        )
    if wanted == 1:
        return compare("ne", arith.andi(value, constant(value.type, 1)), constant(value.type, 0))
    if value.type != register:
        value = (arith.trunci if wanted < given else arith.extui)(register, value)
    if keeps_sign:  # Not by SConvert, whose result Mesa 22 compares wrongly with constants.
        sign = constant(register, 1 << given - 1)
        value = arith.subi(arith.xori(value, sign), sign)
    if wanted < register.width and (keeps_sign or wanted < given):
        value = arith.andi(value, constant(register, _mask(wanted)))
    return value


def _mask(bits: int) -> int:
    return -1 if bits in (32, 64) else (1 << bits) - 1


def _is_narrow(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IntegerType) and type_.width < 64 and type_.width != 32


def _whole(type_: ir.Type) -> ir.Type:
    return integer(32 if type_.width < 32 else 64) if _is_narrow(type_) else type_


def _register(type_: ir.Type) -> ir.Type | None:
    """None where the type stays as it is."""
    if isinstance(type_, ir.IndexType):
        return integer(64)
    if isinstance(type_, ir.FloatType):
        return integer(32) if type_.width < 32 else None
    return _whole(type_) if _is_narrow(type_) and type_.width > 1 else None
