"""Kernels from JAX functions, held to JAX's own results."""

import numpy as np
import pytest
from compiled import Compiled

from gpucodegen.runtime.plan import every_step

jax = pytest.importorskip("jax", reason="needs the jax extra")
jnp, lax = jax.numpy, jax.lax
long = pytest.mark.long


def built(function, *arguments, target="sm_90", donate=(), shapes=None, **options):
    """`shapes` has symbolic ones, such as "rows, 8"."""
    with jax.enable_x64():
        jitted = jax.jit(function, donate_argnums=donate)
        if shapes:
            specs = jax.export.symbolic_args_specs(arguments, shapes)
            return Compiled(jax.export.export(jitted)(*specs).mlir_module(), target, **options)
        return Compiled(jitted.lower(*arguments).as_text(), target, **options)


def agreeing(function, *arguments, **settings):
    """Its kernel, which has given the same bits."""
    with jax.enable_x64():
        expected = jax.tree.leaves(jax.jit(function)(*arguments))
    kernel = built(function, *arguments, **settings)
    return kernel.check([each.copy() for each in arguments], *expected, exact=True)


def launches(kernel):
    return sum(step["kind"] == "launch" for step in every_step(kernel.plan["functions"][0]["steps"]))


def temporary_bytes(kernel):
    return sum(each["bytes"] for each in kernel.plan["functions"][0]["temporaries"])


def drawn(low, high, shape, dtype):
    """Whole numbers, so that sums are exact in any order, and ties are many."""
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def shaped(shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)
