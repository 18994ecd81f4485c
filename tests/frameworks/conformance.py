"""Tables of ops, many to a function, and StableHLO's two references: its interpreter, and XLA."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np
from compiled import Compiled

TYPES = {
    "i1": np.bool_,
    **{f"{sign}i{bits}": getattr(np, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}


def is_integer(element):
    return element.startswith(("i", "ui"))


def type_of(array):
    """Without its `tensor<>`."""
    return "x".join([*map(str, array.shape), _NAMES[array.dtype]])


def shaped(sizes, element):
    return "x".join([*map(str, sizes), element])


def array(element, values):
    with np.errstate(all="ignore"):
        return np.asarray(values, object if is_integer(element) else None).astype(TYPES[element])


def small(type_, seed=0):
    """Whole numbers with many ties, whose sums are exact. Narrow integers span their range."""
    *sizes, element = re.split(r"(?<=\d)x", type_)
    sizes = list(map(int, sizes))
    generator = np.random.default_rng([seed, *sizes])
    if element in ("i8", "ui8"):
        return np.asarray(generator.integers(0, 256, sizes)).astype(TYPES[element])
    real, imaginary = generator.integers(-3 * (element != "i1"), 4 if element != "i1" else 2, (2, *sizes))
    return np.asarray(real + 1j * imaginary if "complex" in element else real).astype(TYPES[element])


def special(element):
    """The values at which an op is likeliest to go wrong."""
    if element == "i1":
        return array(element, [False, True])
    if is_integer(element):
        limits = np.iinfo(TYPES[element])
        top, rest = limits.max, [-1, -2, -7] if limits.min else [limits.max // 2 + 1, limits.max - 1, 100]
        return array(
            element, [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, 65, top, limits.min or 200, *rest]
        )
    if "complex" in element:
        return array(element, [1 + 2j, 1 - 3j, -0.5 + 2j, -2 - 0.25j, 3, -4, 1j, 0.25 + 0.125j])
    limits = ml_dtypes.finfo(TYPES[element])
    ends = [float(limits.max), float(limits.min), float(limits.smallest_subnormal)]
    return array(
        element, [0.0, -0.0, 1, -1, 0.5, -1.5, 2.5, 3, 0.3, -12, 100, *ends, np.inf, -np.inf, np.nan]
    )


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


@dataclass
class Op:
    """An op in generic form. An operand is an array, or a type that `small` makes one of."""

    name: str
    operands: list
    results: str | list[str]
    attributes: str = ""
    regions: list[str] = field(default_factory=list)
    ulps: float = 0  # The error allowed, in units of the result type's precision.
    expected: np.ndarray | None = None  # If not what StableHLO's interpreter gives.
    like: "Op | None" = None  # What the interpreter runs in its place.
    is_as_in_xla: bool = False

    def __post_init__(self):
        made = (small(x, n) if isinstance(x, str) else x for n, x in enumerate(self.operands))
        self.operands = [x if isinstance(x, tuple) else np.asarray(x) for x in made]
        self.results = [self.results] if isinstance(self.results, str) else self.results


def as_in_xla(*ops):
    return [replace(op, is_as_in_xla=True) for op in ops]


def function_of(ops, dialect, helpers="", is_dynamic=False):
    """Its text and its arguments. An operand that is a tuple is the op that makes it, and its type."""

    def tensor(type_):
        return "tensor<" + (re.sub(r"\b\d+x|(?<=x)\d+x", "?x", type_) if is_dynamic else type_) + ">"

    given = {id(x): x for op in ops for x in op.operands if not isinstance(x, tuple)}
    names = {key: f"%arg{n}" for n, key in enumerate(given)}
    lines, values, types = [], [], []
    for n, op in enumerate(ops):
        made = {k: x for k, x in enumerate(op.operands) if isinstance(x, tuple)}
        lines += [f"%c{n}_{k} = {text}" for k, (text, _) in made.items()]
        operands = [f"%c{n}_{k}" if k in made else names[id(x)] for k, x in enumerate(op.operands)]
        takes = [x[1] if k in made else tensor(type_of(x)) for k, x in enumerate(op.operands)]
        gives = [f"tensor<{each[1:]}>" if each[0] == "!" else tensor(each) for each in op.results]
        regions = "({" + "}, {".join(op.regions) + "})" if op.regions else ""
        name = op.name if "." in op.name else f"{dialect}.{op.name}"
        lines.append(
            f'%r{n}:{len(gives)} = "{name}"({", ".join(operands)}) {regions} {{{op.attributes}}}'
            f" : ({', '.join(takes)}) -> ({', '.join(gives)})"
        )
        values += [f"%r{n}#{k}" for k in range(len(gives))]
        types += gives
    head = ", ".join(f"{names[key]}: {tensor(type_of(x))}" for key, x in given.items())
    lines = [f"func.func @main({head}) -> ({', '.join(types)}) {{", *lines]
    lines += [f"return {', '.join(values)} : {', '.join(types)}", "}", helpers]
    return "\n".join(lines), list(given.values())


def constant(values, dialect="stablehlo"):
    """As an operand."""
    type_ = f"tensor<{type_of(values)}>"
    data = str(values.tolist()).lower() if values.dtype == bool else f'"0x{values.tobytes().hex()}"'
    start = "stablehlo.constant " if dialect == "stablehlo" else '"tosa.const"() {values = '
    return f"{start}dense<{data}> : {type_}" + f"}} : () -> {type_}" * (dialect == "tosa"), type_


def by_interpreter(ops, helpers):
    """The specification's own. Its bindings hand over few types, so floats leave it as parts in f64."""
    from jax.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import stablehlo

    ops = [op.like or op for op in ops]
    ops = [
        replace(op, operands=[x if isinstance(x, tuple) else constant(x) for x in op.operands]) for op in ops
    ]
    text, _ = function_of(ops, "stablehlo", helpers)
    with make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        main = module.body.operations[0]
        *_, end = main.entry_block.operations
        elements, parts = [str(value.type.element_type) for value in end.operands], []
        with ir.InsertionPoint(end):
            for value, element in zip(end.operands, elements, strict=True):
                wide = ir.RankedTensorType.get(value.type.shape, ir.F64Type.get())
                sides = [stablehlo.real(value), stablehlo.imag(value)] if "complex" in element else [value]
                parts += [side if is_integer(element) else stablehlo.convert(wide, side) for side in sides]
            ir.Operation.create("func.return", operands=parts)
        end.erase()
        main.function_type = ir.TypeAttr.get(ir.FunctionType.get(main.type.inputs, [p.type for p in parts]))
        found = map(np.array, stablehlo.eval_module(module, []))
        return [
            array(
                each,
                np.stack([next(found), next(found)], -1).view(complex)[..., 0]
                if "complex" in each
                else next(found),
            )
            for each in elements
        ]


def by_xla(ops, helpers):
    """For what the specification leaves open, and what its interpreter lacks. It flushes subnormals."""
    import jax
    from jax.extend.backend import get_backend, get_compile_options

    text, arguments = function_of(ops, "stablehlo", helpers)
    with jax.enable_x64():
        backend = get_backend("cpu")
        program = backend.compile_and_load(text, backend.devices()[:1], get_compile_options(1, 1))
        return list(map(np.asarray, program.execute(list(map(jax.device_put, arguments)))))


def as_stated(ops, _):
    return [each for op in ops for each in (op.expected if len(op.results) > 1 else [op.expected])]


def departure(got, want, ulps):
    """How a result differs, if it does. Where it must be exact, so must the signs of its zeros."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {type_of(got)}, not {type_of(want)}"
    if is_integer(_NAMES[got.dtype]):
        wrong = got != want
    else:
        limits, wide = ml_dtypes.finfo(got.dtype), np.complex128 if got.dtype.kind == "c" else np.float64
        got, want = got.astype(wide), want.astype(wide)
        allowed = {"rtol": ulps * float(limits.eps), "atol": ulps * float(limits.smallest_subnormal)}
        with np.errstate(all="ignore"):
            wrong = ~np.isclose(got, want, equal_nan=True, **allowed)
        if not ulps and wide is np.float64:
            wrong |= (want == 0) & (np.signbit(got) != np.signbit(want))
    places = np.flatnonzero(wrong)[:4]
    return (
        f"at {places} is {got.ravel()[places].tolist()}, not {want.ravel()[places].tolist()}"
        if places.size
        else None
    )


def check(ops, dialect, target, helpers="", is_dynamic=False):
    """If dynamic, every size is, but those of a result type that starts with `!`."""
    groups = defaultdict(list)
    for op in ops:
        groups[
            as_stated if op.expected is not None else by_xla if op.is_as_in_xla else by_interpreter
        ].append(op)
    ops = [op for group in groups.values() for op in group]
    expected = [result for reference, group in groups.items() for result in reference(group, helpers)]
    text, arguments = function_of(ops, dialect, helpers, is_dynamic)
    problems = [
        f"{op.name} {[type_of(x) for x in op.operands if not isinstance(x, tuple)]} -> {op.results}"
        f" {problem} {{{op.attributes}}}"
        for op, *pair in zip(
            (op for op in ops for _ in op.results), Compiled(text, target)(*arguments), expected, strict=True
        )
        if (problem := departure(*map(np.asarray, pair), op.ulps))
    ]
    assert not problems, "\n".join(problems)
