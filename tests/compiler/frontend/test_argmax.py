"""Each body is checked against the same steps taken in order, in NumPy."""

import operator

import numpy as np
import pytest
from compiled import DTYPES, FLOATS, VENDORS, Compiled, count_dispatches, whole_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import DYNAMIC, Function, listed

# x is the element and j its index; best and at are those held so far.
X, J, BEST, AT = "x", "j", "best", "at"


def keeping(better):
    return ("select", better, X, BEST), ("select", better, J, AT)


def torch_mlir(extreme, predicate):
    return (extreme, X, BEST), ("select", (predicate, X, BEST), J, AT)


def jax(predicate, is_nan="une", tie="oeq"):
    stays = ("ori", (predicate, BEST, X), (is_nan, BEST, BEST))
    index_stays = ("ori", stays, ("andi", (tie, BEST, X), ("slt", AT, J)))
    return ("select", stays, BEST, X), ("select", index_stays, AT, J)


SPELLINGS = {
    "greater": ("f32", keeping(("ogt", X, BEST))),
    "less or equal": ("f16", keeping(("oge", BEST, X))),
    "torch-mlir max": ("f32", torch_mlir("maximumf", "ogt")),
    "torch-mlir min": ("f64", torch_mlir("minimumf", "olt")),
    "torch-mlir integer": ("i64", torch_mlir("maxsi", "sgt")),
    "jax max": ("f32", jax("ogt")),
    "jax min": ("f16", jax("olt")),
    "jax unsigned": ("i8", jax("ult", "ne", "eq")),
    "tosa": ("f32", keeping(("andi", ("ugt", X, BEST), ("ord", BEST, BEST)))),
    "four bits": ("i4", keeping(("slt", X, BEST))),
}


def written(expression, element, lines):
    """Appends the ops to `lines`. Returns the name and type of the value."""
    leaves = {X: ("%x0", element), BEST: ("%r0", element), J: ("%j", "i32"), AT: ("%r1", "i32")}
    if expression in leaves:
        return leaves[expression]
    op, *operands = expression
    names, types = zip(*(written(operand, element, lines) for operand in operands), strict=True)
    is_comparison = op not in ("select", "andi", "ori") and not op.startswith(("max", "min"))
    head = f"cmp{'f' if types[0] in FLOATS else 'i'} {op}," if is_comparison else op
    lines.append(f"%t{len(lines)} = arith.{head} {listed(names)} : {types[-1]}")
    return f"%t{len(lines) - 1}", "i1" if is_comparison else types[-1]


def evaluated(expression, values):
    if expression in values:
        return values[expression]
    op, *operands = expression
    *condition, a, b = (evaluated(operand, values) for operand in operands)
    if op in ("select", "andi", "ori"):
        return np.where(*condition, a, b) if condition else a & b if op == "andi" else a | b
    if op.startswith(("max", "min")):
        is_max = op.startswith("max")
        extreme = {"maxnumf": np.fmax, "minnumf": np.fmin}.get(op, np.maximum if is_max else np.minimum)(a, b)
        return np.where(a == b, np.where(np.signbit(a) == is_max, b, a), extreme)
    if a.dtype.kind == "i":
        kind = f"u{a.itemsize}" if op[0] == "u" else a.dtype
        return getattr(operator, op[-2:])(a.view(kind), b.view(kind))
    unordered = np.isnan(a) | np.isnan(b)
    ordered = op == "ord" or (op != "uno" and getattr(operator, op[1:])(a, b))
    return np.where(unordered, op[0] == "u", ordered)


def program(updates, element, shape, subscripts="ij->i", wanted=slice(2)):
    """Its arguments are the elements, and the start values and start indices."""
    f = Function()
    x = f.argument(shape, element)
    starts = [f.argument(shape[:-1], each) for each in (element, "i32")]
    lines = [f"%index = linalg.index {len(shape) - 1} : index", "%j = arith.index_cast %index : index to i32"]
    names = [written(update, element, lines)[0] for update in updates]
    body = "\n".join([*lines, f"linalg.yield {listed(names)} : {element}, i32"])
    return f.returning(*f.generic(subscripts, [x], body, *starts)[wanted])


def in_order(updates, x, best, at):
    for j in range(x.shape[-1]):
        values = {X: np.array(x[..., j]), J: np.full_like(at, j), BEST: best, AT: at}
        best, at = (evaluated(update, values) for update in updates)
    return best, at


def awkward(element, rows, length):
    """Rows of few distinct values, so that there are ties, each row with its own choice of them."""
    generator = np.random.default_rng(length)
    if element in FLOATS:
        pool = np.array([-np.inf, -2, -0.0, 0.0, 3, np.inf, np.nan], DTYPES[element])
    else:
        half = 2 ** (int(element[1:]) - 1)
        pool = np.array([-half, -half + 1, -1, 0, 1, half - 1], DTYPES[element])
    x = np.array(
        [generator.choice(generator.choice(pool, 3), length, p=[0.9, 0.07, 0.03]) for _ in range(rows)]
    )
    return x, generator.choice(pool, rows), generator.integers(-1, length + 1, rows, np.int32)


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_usual_spellings_are_exact_and_share_rows_between_threads(name):
    element, updates = SPELLINGS[name]
    arguments = awkward(element, 300, 45)
    kernel = Compiled(program(updates, element, (300, 45)), VENDORS[list(SPELLINGS).index(name) % 2])
    kernel.check(arguments, *in_order(updates, *arguments), exact=True)
    assert kernel.pipelines == ["warp_reduction"]


@pytest.mark.long
@pytest.mark.parametrize(("name", "target"), [("torch-mlir max", "gfx942"), ("less or equal", "sm_90")])
def test_dynamic_rows_may_have_any_length(name, target):
    element, updates = SPELLINGS[name]
    kernel = Compiled(program(updates, element, (DYNAMIC, DYNAMIC)), target)
    assert set(kernel.pipelines) == {"warp_reduction"}
    for length in (0, 1, 64, 1100):
        arguments = awkward(element, 40, length)
        kernel.check(arguments, *in_order(updates, *arguments), exact=True)


@pytest.mark.parametrize(("length", "dispatches"), [(5, 1), (20_000, 1), (70_001, 2)])
@pytest.mark.parametrize("target", VENDORS)
def test_a_whole_tensor_is_searched_in_parallel(target, length, dispatches):
    source = program(keeping(("ogt", X, BEST)), "f32", (length,), "j->", slice(1, 2))
    x = whole_numbers((length,), "f32")
    x[[length // 2, length - 1]] = 9
    kernel = Compiled(source, target).check([x, np.float32(-np.inf), np.int32(0)], np.int32(length // 2))
    assert kernel.pipelines == ["warp_reduction"] * dispatches
    assert count_dispatches(source) == dispatches


PREDICATES = st.sampled_from(["ogt", "oge", "olt", "ole", "ugt", "uge", "ult", "ule"])
ORDERS = st.tuples(PREDICATES, st.just(X), st.just(BEST))
ON_TIES = st.tuples(
    st.just("andi"),
    st.sampled_from([("oeq", X, BEST), ("ueq", X, BEST)]),
    st.tuples(st.sampled_from(["slt", "sle", "sgt", "sge", "eq"]), st.just(J), st.just(AT)),
)
ON_NAN = st.sampled_from([(test, value, value) for test in ("uno", "ord") for value in (X, BEST)])
CONDITIONS = ORDERS | st.tuples(st.sampled_from(["andi", "ori"]), ORDERS, ON_NAN | ON_TIES)
EXTREMES = st.sampled_from([(op, X, BEST) for op in ("maximumf", "minimumf")])
BODIES = st.one_of(
    CONDITIONS.map(keeping),
    st.tuples(EXTREMES | CONDITIONS.map(lambda c: keeping(c)[0]), CONDITIONS.map(lambda c: keeping(c)[1])),
)


@settings(max_examples=9)
@given(BODIES)
def test_any_body_of_comparisons_means_what_it_says_whether_or_not_it_is_recognised(updates):
    arguments = awkward("f32", 300, 33)
    kernel = Compiled(program(updates, "f32", (300, 33)), "gfx942")
    kernel.check(arguments, *in_order(updates, *arguments), exact=True)
