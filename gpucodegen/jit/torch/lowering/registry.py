"""Which function lowers each op.

It takes the Spec of the result, or a list of them, and then the op's arguments. Among several results, one
that few graphs use may be given as a function, which is called only if the graph does.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import torch
import torch._inductor.inductor_prims  # It defines prims.fma.

from gpucodegen.jit.torch import training_ops  # noqa: F401

Lowering = TypeVar("Lowering", bound=Callable[..., Any])

LOWERINGS: dict[Any, Callable[..., Any]] = {}


def ops_named(names: str) -> list[Any]:
    """Such as "relu add.Tensor prims.iota". The namespace `aten` and the overload `default` are left out."""
    paths = (name if name.startswith(("prims.", "gpucodegen.")) else f"aten.{name}" for name in names.split())
    return [reduce(getattr, [*path.split("."), "default"][:3], torch.ops) for path in paths]


def lowers(names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(ops_named(names), lowering))
        return lowering

    return register
