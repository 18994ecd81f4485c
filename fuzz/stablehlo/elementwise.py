"""Arithmetic, comparisons and conversions."""

from dataclasses import replace
from math import exp

from fuzz.builder import Builder
from fuzz.stablehlo.ops import (
    COMPLEX,
    SIGNED,
    UNSIGNED,
    constant,
    emit,
    is_integer,
    is_real_or_complex,
    partner,
    require_static,
    width,
)
from fuzz.values import FLOATS, HUGE_MASKS, Dim, Value, require

_LOGICAL = ("and", "or", "xor")
_ORDERED = ("maximum", "minimum")
_SHIFTS = ("shift_left", "shift_right_logical", "shift_right_arithmetic")
_STEPS = ("floor", "ceil", "round_nearest_even", "round_nearest_afz", "sign")
_BYTE_FLOATS = ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ")


def unary(b: Builder, x: Value) -> None:
    if x.element == COMPLEX:
        name = b.choice(["real", "imag", "abs", "negate"])
        element = COMPLEX if name == "negate" else "f32"
        emit(
            b,
            name,
            [x],
            replace(x, element=element, bound=2 * x.bound, is_exact=x.is_exact and name != "abs"),
        )
    elif not x.is_float:
        names = ["not", *["negate", "popcnt", "count_leading_zeros"] * is_integer(x)]
        emit(b, b.choice(names + ["abs", "sign"] * (x.element in SIGNED)), [x], x)
    elif b.chance(0.4):
        emit(b, b.choice(["negate", "abs", *_STEPS * x.is_exact]), [x], replace(x, bound=x.bound + 1))
    else:
        bounds = dict.fromkeys(["tanh", "logistic", "cbrt"], x.bound + 1)
        if x.bound <= 8:
            bounds |= dict.fromkeys(["exponential", "exponential_minus_one", "sine", "cosine"], exp(x.bound))
        if x.is_exact:  # Or rounding could decide which side of zero it is on.
            bounds |= dict.fromkeys(["sqrt", "log", "log_plus_one"], x.bound + 100)
        name = b.choice(list(bounds))
        emit(b, name, [x], replace(x, bound=bounds[name], is_exact=False))


def binary(b: Builder, x: Value) -> None:
    y = x if b.chance(0.1) else partner(b, x.shape, x.element)
    names = [*_ORDERED * (x.element != COMPLEX or (x.is_exact and y.is_exact)), "add", "multiply"]
    if is_real_or_complex(x.element):
        name = b.choice([*names, "subtract", *["atan2"] * (x.is_float and x.is_exact and y.is_exact)])
        bound = x.bound * y.bound * 2 if name == "multiply" else max(x.bound + y.bound, 4)
        like = replace(x, bound=bound, is_exact=name in _ORDERED and x.is_exact and y.is_exact)
    else:
        others = ["subtract", "divide", "remainder", "power", *_SHIFTS] * is_integer(x)
        name, like = b.choice([*names, *_LOGICAL, *others]), x
    emit(b, name, b.shuffled([x, y]), like)


def choice(b: Builder, x: Value) -> None:
    y = partner(b, x.shape, x.element)
    require(x.is_exact and y.is_exact)
    either = replace(x, bound=max(x.bound, y.bound))
    if x.element != COMPLEX and b.chance(0.25):
        emit(
            b,
            "clamp",
            [partner(b, b.choice([x.shape, ()]), x.element), x, y],
            replace(either, is_exact=False),
        )
        return
    direction = b.choice(["EQ", "NE", *["LT", "LE", "GT", "GE"] * (x.element != COMPLEX)])
    truths = Value("", "i1", x.shape)
    if x.is_float and b.chance(0.2):
        holds = emit(b, "is_finite", [x], truths)
    else:
        field = f"#stablehlo<comparison_direction {direction}>"
        holds = emit(b, "compare", [x, y], truths, comparison_direction=field)
    if b.chance(0.7):
        emit(b, "select", [holds, y, x], either)


def conversion(b: Builder, x: Value) -> Value:
    element = b.element()
    require(element != x.element and x.element != COMPLEX)
    if not is_real_or_complex(element):
        require(x.is_exact)
        return emit(b, "convert", [x], Value("", element, x.shape))
    bound = x.bound if x.is_float else 2.0 ** width(x.element)
    return emit(b, "convert", [x], replace(x, element=element, bound=bound))


def narrowed(b: Builder, x: Value) -> None:
    require(x.is_float and x.is_exact)
    if b.chance(0.5):
        bits = {"exponent_bits": f"{b.randint(3, 8)} : i32", "mantissa_bits": f"{b.randint(0, 12)} : i32"}
        emit(b, "reduce_precision", [x], replace(x, bound=2 * x.bound), **bits)
        return
    small = emit(b, "convert", [x], replace(x, element=b.choice(_BYTE_FLOATS)))
    b.tensors.pop()  # No other step takes its type.
    if b.chance(0.3):
        emit(b, "is_finite", [small], Value("", "i1", x.shape))
    else:
        emit(b, "convert", [small], replace(x, bound=2 * x.bound))


def bitcast(b: Builder, x: Value) -> None:
    require_static(x)
    require(is_integer(x))
    element = b.choice([*SIGNED, *UNSIGNED])
    ratio = width(x.element) / width(element)
    require(ratio >= 1 or x.sizes[-1:] == (1 / ratio,))
    shape = x.shape if ratio == 1 else (*x.shape, Dim(int(ratio))) if ratio > 1 else x.shape[:-1]
    emit(b, "bitcast_convert", [x], Value("", element, shape))


def numbered(b: Builder, x: Value) -> None:
    require_static(x)
    require(x.rank and x.element not in ("i1", COMPLEX))
    axis = b.randrange(x.rank)
    require(x.sizes[axis] <= 128)  # Every type counts that far.
    iota = emit(b, "iota", [], Value("", x.element, x.shape, 128), iota_dimension=f"{axis} : i64")
    emit(b, "add", [x, iota], replace(x, bound=x.bound + 128, is_exact=not x.is_float))


def masked(b: Builder, x: Value) -> Value:
    """Adds a huge mask, which covers some rows whole. What comes of it is fit only for a softmax."""
    require_static(x)
    require(x.element in FLOATS and x.rank and x.bound <= 16)
    rows = b.choice([x.shape, x.shape[:-1]])
    hidden = partner(b, rows, "i1")
    hidden = emit(
        b,
        "broadcast_in_dim",
        [hidden],
        replace(hidden, shape=x.shape),
        broadcast_dimensions=[*range(len(rows))],
    )
    values = [constant(b, each, x.element, x.shape) for each in (b.choice(HUGE_MASKS[x.element]), 0.0)]
    mask = emit(b, "select", [hidden, *values], x)
    return emit(b, "add", [x, mask], replace(x, is_exact=False))
