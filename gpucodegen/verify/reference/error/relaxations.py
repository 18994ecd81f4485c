"""The precision that a build may give up, as its launch.json records it, or that an oracle does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from gpucodegen.runtime.plan import Dispatch
from gpucodegen.verify.float_formats import DEVIATIONS, FLOATS, Format, float_format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.reals import real
from gpucodegen.verify.reference.error.rounding import Number
from gpucodegen.verify.reference.generics import elementwise

RELAXING_FIELDS = ("pipeline", "tf32", "fast_math", "weights_type", "winograd_type")  # Of a dispatch.

_FAST_ERROR = 2.0**-21  # Times the scales that docs/reference/input.md lists.
_ORACLE_ROUNDOFFS = 64  # The error allowed to its math functions.
_FLUSHED = ("bf16", "f32", "f64")
_LOGARITHMS = ("math.log", "math.log2", "math.log10")
_FAST = (*_LOGARITHMS, "math.exp", "math.exp2", "math.tanh", "math.sqrt", "math.rsqrt", "arith.divf")
TF32_STEP = 2.0**-10


@dataclass(frozen=True)
class Relaxations:
    tf32: bool = False
    fast_math: bool = False
    narrow_sums: bool = False  # A 16-bit contraction may add in 16 bits, as its source says.
    weights_type: str | None = None  # What attention rounds its softmax to.
    winograd_type: str | None = None  # What a Winograd convolution rounds its transformed factors to.
    demoted: tuple[tuple[str, str], ...] = ()
    is_oracle: bool = False  # Another maker's code, which may fuse, reassociate and use its own functions.
    flushes: bool = False  # Subnormals of f32, bf16 and f64 count as zero.

    @staticmethod
    def of(dispatches: Iterable[Dispatch], demoted: Iterable[Sequence[str]] | None = None) -> "Relaxations":
        dispatches = list(dispatches)
        return Relaxations(
            tf32=any(each.get("tf32", False) for each in dispatches),
            fast_math=any(each.get("fast_math", False) for each in dispatches),
            narrow_sums=any(each["pipeline"] == "transform_dialect" for each in dispatches),
            weights_type=_coarsest(each.get("weights_type") for each in dispatches),
            winograd_type=_coarsest(each.get("winograd_type") for each in dispatches),
            demoted=tuple((wide, narrow) for wide, narrow in demoted or ()),
        )

    def format_of(self, type_: ir.Type) -> Format:
        """What the kernel computes in, where the source has this type."""
        if str(type_) not in FLOATS:
            raise ValueError(f"it cannot compute in {type_}")
        format_ = float_format(dict(self.demoted).get(str(type_), str(type_)))
        return replace(format_, flushes=self.flushes and format_.name in _FLUSHED)

    def truncated(self, product: Number, format_: Format) -> Number:
        """Allow for TF32 in a product that is only part of a term, as in a complex sum. See also sums.py."""
        if not (self.tf32 and format_.name == "f32"):
            return product
        return Number(product.value, product.variance + (product.value * TF32_STEP).squared())

    def roughened(self, name: str, result: Number, operands: list[Number], format_: Format) -> Number:
        """Allow for the error of a fast function, and for anything at all from an operand that it flushes."""
        if self.is_oracle:
            error = abs(result.value) * (_ORACLE_ROUNDOFFS * format_.arithmetic.roundoff)
            return Number(result.value, result.variance + (error / DEVIATIONS).squared())
        single = float_format("f32")
        if not (self.fast_math and name in _FAST and format_.arithmetic == single):
            return result
        scale, last = abs(result.value), abs(operands[-1].value)
        if name in _LOGARITHMS:
            scale = scale.at_least(1.0) * 2.0
        elif name == "math.tanh":
            scale = real(1.0)
        elif name == "math.exp":
            scale = scale * (last.at_most(128.0) * 0.25 + 1.0)
        error = scale * _FAST_ERROR + single.least_normal
        if name == "arith.divf":  # The reciprocal of a huge divisor is flushed.
            error += (last > 1 / single.least_normal).choose(scale, 0.0)
        if name not in ("math.exp", "math.exp2", "math.tanh"):
            error = ((last > 0.0) & (last < single.least_normal)).choose(float("inf"), error)
        return Number(result.value, result.variance + (error / DEVIATIONS).squared())


def _coarsest(types: Iterable[str | None]) -> str | None:
    return max(filter(None, types), key=lambda name: float_format(name).roundoff, default=None)


def round_what_enters(entry: ir.Operation, relaxations: Relaxations) -> None:
    """Arguments, constants and bit patterns are demoted or flushed before any op sees them."""
    changed = _FLUSHED if relaxations.flushes else dict(relaxations.demoted)
    sources = ops.nested(entry, "arith.constant", "arith.bitcast") if changed else []
    for value in (*ops.body_of(entry).arguments, *(op.result for op in sources)):
        if str(ops.element_of(value.type)) in changed:
            op = ops.producer(value)
            with ops.after(op) if op else ir.InsertionPoint.at_block_begin(ops.body_of(entry)):
                ops.intercept(value, _rounded)


def _rounded(value: ir.Value) -> ir.Value:
    """A cast to the same type, whose format is now a narrower one. No verifier sees it."""
    if ops.is_tensor(value):
        return elementwise([value], ops.empty_like(value), _rounded).result
    return ops.make("arith.truncf", [value], value.type)
