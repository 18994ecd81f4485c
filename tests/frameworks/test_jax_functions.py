"""StableHLO as JAX exports it, against JAX's own results."""

from functools import partial

import numpy as np
import pytest
from checked import verdict_on, verified
from compiled import VENDORS, Compiled, assert_close, imported, random

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.errors import CompileError
from gpucodegen.runtime.plan import every_step

jax = pytest.importorskip("jax", reason="needs the jax extra")
jnp, lax = jax.numpy, jax.lax


def floats(*shape):
    return random(shape, "f32")


def indices(stop, *shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(0, stop, shape).astype(dtype)


def exported(function, *arguments):
    return jax.jit(function).lower(*arguments).as_text()


def rnn(state, inputs, weights):
    return lax.scan(lambda h, x: (h := jnp.tanh(h @ weights + x), h), state, inputs)


def windows_added(x, starts, updates):
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (0,))
    return lax.scatter_add(x, starts, updates, numbers)


AWKWARD = np.array([[0.0, np.nan, -np.inf, -0.0, 2, np.inf, -np.nan, 2, -1]], np.float32)
PROGRAMS = {
    "scan": (rnn, floats(5, 24), floats(9, 5, 24), floats(24, 24) / 5),
    "fori_loop": (lambda n, x: lax.fori_loop(-1, n, lambda k, a: a * 0.5 + k, x), np.int32(3), floats(8)),
    "while_loop": (lambda x: lax.while_loop(lambda a: abs(a).max() < 100, lambda a: a * 2, x), floats(8)),
    "cond": (lambda x: lax.cond(x.sum() > 0, lambda a: a.sum(0), lambda a: a.max(1), x), floats(8, 8)),
    "switch": (lambda k, x: lax.switch(k, [jnp.sin, jnp.negative, jnp.exp], x), np.int32(2), floats(8)),
    "checkpoint": (jax.grad(lambda x: jax.checkpoint(lambda a: jnp.sinh(a).sum())(x)), floats(9)),
    "random": (lambda seed: jax.random.bits(jax.random.key(seed), (7,)), np.int32(3)),
    "cumulative": (lambda x: (jnp.cumsum(x, 1), lax.cummax(x, 1, reverse=True)), abs(floats(2, 300))),
    "sort": (lambda x: (jnp.argsort(x), jnp.sort(x, descending=True)), AWKWARD),
    "stable sort": (lambda x: jnp.argsort(x, 0), indices(200, 300, 2, dtype=np.uint8)),
    "sort in a loop": (lambda x: lax.fori_loop(0, 3, lambda _, a: jnp.sort(-a) + x, x), floats(8)),
    "unique": (partial(jnp.unique, size=5), indices(9, 20)),
    "top_k": (lambda x: lax.top_k(x, 4), floats(5, 37)),
    "scatter": (lambda x, k, u: x.at[:, k].set(u), floats(4, 11), np.int32([3, 1, -2, 40]), floats(4, 4)),
    "batched scatter": (
        jax.vmap(lambda x, k, u: x.at[k].max(u)),
        floats(3, 11),
        indices(11, 3, 19),
        floats(3, 19),
    ),
    "overlapping windows": (windows_added, floats(9, 5), indices(9, 20, 1, dtype=np.uint8), floats(20, 2, 4)),
    "dot algorithm": (partial(jnp.dot, precision="F32_F32_F32"), floats(5, 9), floats(9, 4)),
    "a large constant mask": (lambda x: jnp.where(np.tri(19, 13, dtype=bool), x, 0), floats(19, 13)),
    "empty slices": (lambda x: (lax.associative_scan(jnp.add, x), x[:0].sum()), floats(2)),
    "saturation": (
        lambda x: (x.astype(np.int32), x.astype(np.uint8), x.astype(np.float16).astype(np.int16)),
        np.float32([np.nan, 1e20, -1e20, -3.5, 300, 2**31]),
    ),
    "complex": (lambda x: abs(jnp.exp(1j * x).sum(0) * (1 + 2j)), floats(5, 9)),
}


@pytest.mark.long
@pytest.mark.parametrize(("name", "target"), [(name, VENDORS[n % 2]) for n, name in enumerate(PROGRAMS)])
def test_a_function_gives_what_jax_gives_and_is_verified(name, target):
    function, *arguments = PROGRAMS[name]
    kernel = verified(exported(function, *arguments), target)
    kernel.check(arguments, *map(np.asarray, jax.tree.leaves(jax.jit(function)(*arguments))))
    assert "base" not in kernel.pipelines


def test_a_scan_is_one_launch_a_trip_and_moves_only_that_trips_slice():
    (function,) = Compiled(exported(*PROGRAMS["scan"]), "gfx942").plan["functions"]
    (loop,) = (step for step in every_step(function["steps"]) if step["kind"] == "loop")
    assert loop["count"] == 9
    assert [(step["kind"], step.get("bytes")) for step in loop["body"]] == [
        ("launch", None),
        *[("copy", 480)] * 2,
    ]


def test_a_long_cumsum_is_a_scan_and_not_a_window():
    assert "_scan(" in imported(exported(jnp.cumsum, floats(5000)))


def test_a_portable_export_may_have_symbolic_shapes():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 8"), np.float32)
    export = jax.export.export(jax.jit(lambda x: jnp.sort(jax.nn.softmax(x, 0)).reshape(-1)))(shape)
    kernel = verified(export.mlir_module_serialized, "sm_90")
    for rows in (1, 13):
        assert_close(kernel(floats(rows, 8))[0], export.call(floats(rows, 8)))


def symbolic(function, shape):
    given = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    return jax.export.export(jax.jit(function))(given).mlir_module()


def grouped_convolution(x):
    weights = jnp.arange(12.0).reshape(4, 1, 3)
    return lax.conv_general_dilated(jnp.stack([x, -x], 1), weights, (2,), [(1, 2)], feature_group_count=2)


SYMBOLIC = {
    "broadcast": lambda x: x[:, None] * x[None],
    "indexing": lambda x: x[::-1, ::2] + x[-1, 0],
    "slices by data": lambda x: lax.dynamic_update_slice_in_dim(
        x, lax.dynamic_index_in_dim(x, (x[0, 0] * 9).astype(int)), 1, 0
    ),
    "pad": lambda x: lax.pad(x, 1.0, ((1, x.shape[1], 2), (-1, 0, 0))),
    "pool": lambda x: lax.reduce_window(
        x, -jnp.inf, lax.max, (2, 2), (1, 2), ((1, 0), (0, 2)), (2, 1), (1, 2)
    ),
    "convolution": grouped_convolution,
}


@pytest.mark.long
@pytest.mark.parametrize(("name", "target"), [(name, VENDORS[n % 2]) for n, name in enumerate(SYMBOLIC)])
def test_what_stablehlo_lowers_only_for_static_shapes_works_for_symbolic_ones(name, target):
    kernel, x = Compiled(symbolic(SYMBOLIC[name], "n, m"), target), floats(3, 5)
    assert verdict_on(kernel, [x])
    kernel.check([x], jax.jit(SYMBOLIC[name])(x))
    assert not kernel.plan["functions"][0].get("assertions")  # The host checks the shapes.


def test_a_cumsum_of_symbolic_length_is_a_scan_and_the_only_function():
    text = imported(symbolic(jnp.cumsum, "n"))
    assert "_scan(" in text
    assert "reducer" not in text


@pytest.mark.parametrize(
    ("function", "op", "cause"),
    [
        (jnp.fft.rfft, "stablehlo.fft", "is not supported"),
        (jnp.linalg.cholesky, "custom_call", "this calls lapack"),
    ],
)
def test_what_cannot_be_compiled_is_named_at_its_line(function, op, cause):
    source = exported(function, floats(4, 4))
    with pytest.raises(CompileError, match=cause) as caught:
        imported(source)
    assert op in source.splitlines()[caught.value.where[0] - 1]


def test_a_syntax_error_has_its_line():
    source = exported(jnp.abs, floats(4)).replace("stablehlo.abs %arg0", "stablehlo.abs")
    with pytest.raises(CompileError, match="correct the StableHLO") as caught:
        compile_in_process(source.encode(), "sm_90", until="import")
    assert caught.value.where[0] == 3
