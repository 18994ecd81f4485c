"""Replaces each scalar op on floats with a call to a function that does the same on pairs."""

from collections.abc import Callable, Sequence
from functools import partial

from mlir import ir

from gpucodegen.verify.float_formats import Format, float_format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error import rounding
from gpucodegen.verify.reference.error.folds import ROUNDING_MODE
from gpucodegen.verify.reference.error.reals import Real, exactly, f64, pair_type, real, unpack
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.error.rounding import Number
from gpucodegen.verify.reference.error.rounding_rules import ARITHMETIC, RoundingRule, rule_of

_EXTREMES = ("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf")
_SIGNS = ("arith.negf", "math.absf")
_UNROUNDED = ("math.floor", "math.ceil", "math.round", "math.roundeven", "math.trunc", "math.copysign")
# Upstream's lowering to LLVM has none of these, or loses precision in them.
_FROM_LIBM = ("acosh", "asinh", "atanh", "cbrt", "erf", "erfc", "expm1", "log1p")


class Helpers:
    """The functions, each written once. `lean` is the entry function's argument of that name."""

    def __init__(self, entry: ir.Operation, lean: ir.Value, relaxations: Relaxations) -> None:
        self._entry, self._lean, self.relaxations = entry, lean, relaxations
        self._defined: set[str] = set()

    def call(
        self, name: str, operands: Sequence[ir.Value], result: ir.Type, body: Callable[..., ir.Value]
    ) -> ir.Value:
        """`body` takes the lean and then the operands. A float among them is about to become a pair."""
        if name not in self._defined:
            types = [f64(), *(pair_type() if ops.is_float(each) else each.type for each in operands)]
            block = self._declare(name, types, result).regions[0].blocks.append(*types)
            with ir.InsertionPoint(block):
                lean, *arguments = block.arguments
                ops.emit("func.return", body(Real(lean), *arguments))
        return ops.make("func.call", [self._lean, *operands], result, callee=ir.FlatSymbolRefAttr.get(name))

    def replace(self, op: ir.Operation, operand_types: Sequence[ir.Type]) -> None:
        with ir.InsertionPoint(op):
            names = ["math.sin", "math.cos"] if op.name == "math.sincos" else [op.name]
            ops.replace(op, *(self._call_for(name, op, operand_types) for name in names))

    def _call_for(self, name: str, op: ir.Operation, operand_types: Sequence[ir.Type]) -> ir.Value:
        if name == "arith.extf":
            return op.operands[0]
        result = op.results[0].type
        predicate = op.attributes["predicate"].value if name == "arith.cmpf" else 0
        mode = op.attributes[ROUNDING_MODE].value if ROUNDING_MODE in op.attributes else 0
        rule = RoundingRule.REASSOCIATED if self.relaxations.is_oracle else rule_of(op)
        symbol = ".".join(map(str, ["pairs", name, predicate, mode, rule, *operand_types, result]))
        if ops.is_float(op.results[0]):
            body = partial(self._to_float, name, mode, rule, result)
            return self.call(symbol, list(op.operands), pair_type(), body)
        body = partial(_to_integer, self.relaxations, name, predicate, operand_types[0], result)
        return self.call(symbol, list(op.operands), result, body)

    def _to_float(
        self, name: str, mode: int, rule: RoundingRule, result: ir.Type, lean: Real, *operands: ir.Value
    ) -> ir.Value:
        format_ = self.relaxations.format_of(result)
        if name == "arith.bitcast":
            return exactly(ops.make(name, operands, result))
        conversion = "arith.uitofp" if name == "arith.uitofp" else "arith.sitofp"
        numbers = [
            Number(*unpack(each)) if each.type == pair_type() else rounding.from_integer(conversion, each)
            for each in operands
        ]
        if name in ARITHMETIC:
            number = _arithmetic(name, rule, format_, lean, *numbers)
            if (name, rule) == ("arith.mulf", RoundingRule.REASSOCIATED):
                number = self.relaxations.truncated(number, format_)
        elif mode:
            number = rounding.directed(numbers[0], mode, format_, lean)
        elif name in ("arith.truncf", conversion):
            number = rounding.correctly_rounded(numbers[0], numbers[0].is_exact(), format_, lean)
        elif name in _EXTREMES:
            number = rounding.extreme(name, *numbers)
        elif name in _SIGNS:
            number = Number(numbers[0].value.apply(name), numbers[0].variance)
        else:
            number = rounding.probed(partial(self._in_f64, name), numbers)
            if name not in _UNROUNDED:
                number = self.relaxations.roughened(name, number, numbers, format_)
                number = rounding.approximate(number, format_, lean)
        return number.packed()

    def _in_f64(self, name: str, first: Real, *others: Real) -> Real:
        if (symbol := name.removeprefix("math.")) in _FROM_LIBM:
            if symbol not in self._defined:
                self._declare(symbol, [f64()], f64())
            return first.apply("func.call", callee=ir.FlatSymbolRefAttr.get(symbol))
        if name == "math.clampf":
            return first.apply("arith.maximumf", others[0]).apply("arith.minimumf", others[1])
        return first.apply("math.powf" if name == "math.fpowi" else name, *others)

    def _declare(self, name: str, arguments: Sequence[ir.Type], result: ir.Type) -> ir.Operation:
        self._defined.add(name)
        with ir.InsertionPoint(self._entry):
            return ops.function(name, arguments, [result])


def _arithmetic(name: str, rule: RoundingRule, format_: Format, lean: Real, *operands: Number) -> Number:
    (a, b), is_narrow = operands, format_ != format_.arithmetic
    if rule == RoundingRule.SHIFT:
        return rounding.shifted(a, b, format_, lean)
    if rule == RoundingRule.SCALED_SHIFT:
        zero = Number(real(0.0), real(0.0))
        return rounding.either(rounding.is_covered(a, b), zero, rounding.shifted(a, b, format_, lean))
    if name == "arith.mulf":
        if rule != RoundingRule.AS_WRITTEN or is_narrow:
            return rounding.loosely_rounded(rounding.product(a, b), format_, lean)
        return rounding.correctly_rounded(rounding.product(a, b), a.is_exact() & b.is_exact(), format_, lean)
    b = -b if name == "arith.subf" else b
    total = rounding.sum_of(a, b)
    if rule != RoundingRule.AS_WRITTEN:
        return rounding.loosely_rounded(total, format_, lean)
    if not is_narrow:
        return rounding.correctly_rounded(total, rounding.is_settled(a, b, format_), format_, lean)
    masked = Number(total.value.rounded(format_), real(0.0))
    return rounding.either(
        rounding.is_masked(a, b, format_), masked, rounding.loosely_rounded(total, format_, lean)
    )


def _to_integer(
    relaxations: Relaxations,
    name: str,
    predicate: int,
    source: ir.Type,
    result: ir.Type,
    lean: Real,
    *operands: ir.Value,
) -> ir.Value:
    first, *others = (Number(*unpack(each)) for each in operands)
    if name == "arith.cmpf":
        return rounding.comparison(predicate, first, others[0], lean).ssa
    value = first.leaning(lean)
    if name == "arith.bitcast":
        return _bits(value, source, result)
    if name == "math.isnormal":
        return (
            value.is_finite() & (abs(value) > relaxations.format_of(source).least_normal * (1 - 2**-53))
        ).ssa
    return ops.make(name, [value.ssa], result)


def _bits(value: Real, source: ir.Type, result: ir.Type) -> ir.Value:
    """A 16-bit float is cut from an f32, because LLVM would call a library that may not be there."""
    format_, i32 = float_format(str(source)), ir.IntegerType.get_signless(32)
    if format_.dtype.itemsize == 1:
        raise ValueError(f"it cannot take the bits of {source}")
    if format_.name == "f64":
        return ops.make("arith.bitcast", [value.ssa], result)
    rebiased = value.rounded(format_) * (float_format("f32").least_normal / format_.least_normal)
    bits = ops.make("arith.bitcast", [ops.make("arith.truncf", [rebiased.ssa], ir.F32Type.get())], i32)
    if format_.name == "f32":
        return bits

    def field(shift: int, mask: int) -> ir.Value:
        shifted = ops.make("arith.shrui", [bits, ops.integer(shift, i32)], i32)
        return ops.make("arith.andi", [shifted, ops.integer(mask, i32)], i32)

    sign, rest = field(16, 0x8000), field(13 if format_.name == "f16" else 16, 0x7FFF)
    return ops.make("arith.trunci", [ops.make("arith.ori", [sign, rest], i32)], result)
