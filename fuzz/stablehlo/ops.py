"""Writing StableHLO ops in the generic form, and the element types that they take."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fuzz.builder import Builder
from fuzz.values import FLOATS, Dim, Shape, Value, listed, require, tensor_type

SIGNED = ("i8", "i16", "i32", "i64")
UNSIGNED = tuple(f"u{each}" for each in SIGNED)
COMPLEX = "complex<f32>"


def emit(
    b: Builder, name: str, operands: Sequence[Value], like: Value, *regions: str, **fields: object
) -> Value:
    return emit_several(b, name, operands, [like], *regions, **fields)[0]


def emit_several(
    b: Builder, name: str, operands: Sequence[Value], likes: Sequence[Value], *regions: str, **fields: object
) -> list[Value]:
    """A field that is a list becomes an array, and any other is the attribute's text."""
    attributes = listed(f"{key} = {array(it) if isinstance(it, list) else it}" for key, it in fields.items())
    bodies = f" ({listed(regions)})" if regions else ""
    signature = f"({listed(each.type for each in operands)}) -> ({listed(each.type for each in likes)})"
    return b.define(f'"stablehlo.{name}"({listed(operands)}){bodies} {{{attributes}}} : {signature}', *likes)


def array(numbers: Sequence[int], element: str = "i64") -> str:
    return f"array<{element}{': ' * bool(numbers)}{listed(numbers).lower()}>"


def paddings(pairs: Sequence[Sequence[int]]) -> str:
    return f"dense<{[list(each) for each in pairs] or ''}> : tensor<{len(pairs)}x2xi64>"


def numbers(kind: str, **fields: object) -> str:
    return f"#stablehlo.{kind}<{listed(f'{key} = {value}' for key, value in fields.items() if value != [])}>"


def binary_region(b: Builder, element: str, name: str) -> str:
    """`name` is an op, or the direction of a comparison."""
    x, y, z, scalar = b.name("a"), b.name("a"), b.name("a"), tensor_type((), element)
    if name.isupper():
        result = "tensor<i1>"
        op = f"compare {name}, {x}, {y} : ({scalar}, {scalar}) -> {result}"
    else:
        result, op = scalar, f"{name} {x}, {y} : {scalar}"
    body = f"  {z} = stablehlo.{op}\n  stablehlo.return {z} : {result}"
    return f"{{\n^bb0({x}: {scalar}, {y}: {scalar}):\n{body}\n}}"


def combiner(b: Builder, x: Value) -> tuple[str, Value]:
    """An associative op and its identity, which an implementation may use any number of times."""
    require(x.element != COMPLEX)
    if x.element == "i1":
        identities: dict[str, object] = {"or": "false", "and": "true", "xor": "false", "maximum": "false"}
    elif x.is_float:
        least, greatest = (hex_of(x.element, sign) for sign in (-1, 1))
        identities = {"add": 0.0, "maximum": least, "minimum": greatest}
    else:
        low, high = range_of(x.element)
        identities = {"add": 0, "multiply": 1, "or": 0, "maximum": low, "minimum": high}
    name = b.choice(list(identities))
    return name, constant(b, identities[name], x.element)


def combined(x: Value, name: str, terms: int, shape: Iterable[Dim]) -> Value:
    """What is known of a result that combines up to so many of its elements."""
    if name == "add" and x.is_float:
        return replace(x, shape=tuple(shape), bound=x.bound * max(terms, 1), is_exact=False)
    return replace(x, shape=tuple(shape))


def constant(b: Builder, literal: object, element: str, shape: Shape = ()) -> Value:
    return Value(
        b.scalar(f"stablehlo.constant dense<{literal}> : {tensor_type(shape, element)}"), element, shape
    )


def hex_of(element: str, sign: int) -> str:
    """Of an infinity."""
    bits = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0x7F80 << 16, "f64": 0x7FF0 << 48}[element]
    return f"0x{bits | (sign < 0) << width(element) - 1:X}"


def width(element: str) -> int:
    return 64 if element == COMPLEX else int(element.lstrip("bfui"))


def range_of(element: str) -> tuple[int, int]:
    least = 0 if element in UNSIGNED else -(2 ** (width(element) - 1))
    return least, least + 2 ** width(element) - 1


def is_integer(x: Value) -> bool:
    return x.element in (*SIGNED, *UNSIGNED)


def is_real_or_complex(element: str) -> bool:
    return element in (*FLOATS, COMPLEX)


def require_static(*tensors: Value) -> None:
    require(not any(dim.name for tensor in tensors for dim in tensor.shape))


def static(sizes: Iterable[int]) -> Shape:
    return tuple(map(Dim, sizes))


def partner(b: Builder, shape: Sequence[Dim], element: str) -> Value:
    """A tensor of exactly this type, which may be one that the program has already."""
    known = [each for each in b.tensors if (each.type, each.sizes) == _identity(shape, element)]
    return b.choice(known) if known and b.chance(0.5) else b.exact_argument(shape, element)


def _identity(shape: Sequence[Dim], element: str) -> tuple[str, tuple[int, ...]]:
    return tensor_type(shape, element), tuple(dim.size for dim in shape)
