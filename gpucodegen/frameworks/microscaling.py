"""The two types of MXFP4 become bytes, and extending one becomes integer arithmetic.

    arith.extf %scale : f8E8M0FNU to f32      ->      bitcast(%scale << 23), and selects for 0 and NaN

They may be moved, cast to and from their bits, and extended. Needs a function with no calls.
"""

from mlir import ir
from mlir.dialects import arith
from mlir.passmanager import PassManager

from gpucodegen.frameworks.builders.ops import compare, constant, integer, last_in, named, resized, supplant

_TYPES = ir.Float4E2M1FNType | ir.Float8E8M0FNUType
_MAKE_ONE = ("arith.constant", "arith.bitcast", "arith.truncf", "arith.sitofp", "arith.uitofp")


def is_used_in(function: ir.Operation) -> bool:
    made = (op.result for op in named(function, *_MAKE_ONE))
    return any(map(_is_microscaled, (*function.regions[0].blocks[0].arguments, *made)))


def to_bytes(function: ir.Operation) -> ir.Operation | None:
    """Returns an op that does anything else with one, if there is any, and then leaves the types alone."""
    PassManager.parse("any(convert-elementwise-to-linalg,linalg-generalize-named-ops)").run(function)
    ops, byte = [], integer(8)
    function.walk(lambda op: ops.append(op) or ir.WalkResult.ADVANCE)  # type: ignore[func-returns-value]
    scalars = (op for op in ops if op.name.startswith(("arith.", "math.")) and op.name != "arith.select")
    theirs = {op: op.operands[0].type if op.operands else None for op in scalars if _touches_one(op)}
    for op in theirs:
        is_read = op.name == "arith.extf" and not _is_microscaled(op.result)
        if not (is_read or op.name in ("arith.constant", "arith.bitcast")):
            return op
    blocks = (block for op in ops for region in op.regions for block in region)
    results = (value for op in ops if op.name != "arith.constant" for value in op.results)
    for value in filter(_is_microscaled, (*results, *(each for block in blocks for each in block.arguments))):
        value.set_type(_with_element(value, byte))
    for op, source in theirs.items():
        with ir.InsertionPoint(op), op.location:
            if op.name == "arith.constant":
                bits = _with_element(op.result, integer(_element(op.result).width))
                supplant(op, [_cut_or_padded(arith.bitcast(bits, op.clone().result), byte)])
            elif op.name == "arith.extf":
                code = arith.extui(integer(32), op.operands[0])
                bits = _of_element(code) if isinstance(source, ir.Float4E2M1FNType) else _of_scale(code)
                supplant(op, [resized(arith.bitcast(ir.F32Type.get(), bits), op.result.type)])
            elif all(isinstance(each.type, ir.IntegerType) for each in (op.operands[0], op.result)):
                supplant(op, [_cut_or_padded(op.operands[0], op.result.type)])
    block = function.regions[0].blocks[0]
    types = ([each.type for each in side] for side in (block.arguments, last_in(block).operands))
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    PassManager.parse("any(canonicalize)").run(function)
    return None


def _of_element(code: ir.Value) -> ir.Value:
    """The bits of its f32. The sizes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and the first two are subnormal."""
    size, sign = (arith.andi(code, _word(mask)) for mask in (7, 8))
    normal = arith.shli(arith.addi(size, _word(252)), _word(22))
    bits = arith.select(compare("ult", size, 2), arith.muli(size, _word(126 << 23)), normal)
    return arith.ori(bits, arith.shli(sign, _word(28)))


def _of_scale(code: ir.Value) -> ir.Value:
    """The bits of 2^(code - 127), or of NaN for 255. An f32's first fraction bit makes both ends."""
    is_an_end = arith.ori(compare("eq", code, 0), compare("eq", code, 255))
    return arith.ori(arith.shli(code, _word(23)), arith.select(is_an_end, _word(1 << 22), _word(0)))


def _word(number: int) -> ir.Value:
    return constant(number, integer(32))


def _cut_or_padded(bits: ir.Value, element: ir.Type) -> ir.Value:
    if _element(bits) == element:
        return bits
    return (arith.extui if _element(bits).width < element.width else arith.trunci)(
        _with_element(bits, element), bits
    )


def _touches_one(op: ir.Operation) -> bool:
    return any(map(_is_microscaled, (*op.operands, *op.results)))


def _is_microscaled(value: ir.Value) -> bool:
    return isinstance(_element(value), _TYPES)


def _element(value: ir.Value) -> ir.Type:
    return value.type.element_type if isinstance(value.type, ir.ShapedType) else value.type


def _with_element(value: ir.Value, element: ir.Type) -> ir.Type:
    return (
        ir.RankedTensorType.get(value.type.shape, element)
        if isinstance(value.type, ir.ShapedType)
        else element
    )
