"""The kernels that benchmarks/cpu.py times: each as MLIR, and as NumPy that writes into a given array."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SQUARE = "tensor<1024x1024xf32>"
_IDENTITY = "affine_map<(i, j) -> (i, j)>"


@dataclass(frozen=True)
class Kernel:
    """It takes so many matrices of 1024 x 1024, and gives one."""

    name: str
    arguments: int
    body: str
    in_numpy: Callable[..., object]

    @property
    def source(self) -> str:
        parameters = ", ".join(f"%{name}: $" for name in "abc"[: self.arguments])
        text = f"""func.func @main({parameters}) -> $ {{
          %empty = tensor.empty() : $
          {self.body}
          return %result : $
        }}"""
        return text.replace("$", _SQUARE)


def _softmax(a: Array, out: Array) -> None:
    np.exp(np.subtract(a, a.max(1, keepdims=True), out=out), out=out)
    out /= out.sum(1, keepdims=True)


def _chain(a: Array, b: Array, c: Array, out: Array) -> None:
    np.tanh(np.add(np.multiply(a, b, out=out), c, out=out), out=out)
    out *= a


KERNELS = (
    Kernel(
        "matmul",
        2,
        """%zero = arith.constant 0.0 : f32
        %start = linalg.fill ins(%zero : f32) outs(%empty : $) -> $
        %result = linalg.matmul ins(%a, %b : $, $) outs(%start : $) -> $""",
        np.matmul,
    ),
    Kernel("softmax", 1, "%result = linalg.softmax dimension(1) ins(%a : $) outs(%empty : $) -> $", _softmax),
    Kernel(
        "a * tanh(a * b + c)",
        3,
        f"""%result = linalg.generic {{
          indexing_maps = [{", ".join([_IDENTITY] * 4)}], iterator_types = ["parallel", "parallel"]
        }} ins(%a, %b, %c : $, $, $) outs(%empty : $) {{
        ^bb0(%x: f32, %y: f32, %z: f32, %_: f32):
          %product = arith.mulf %x, %y : f32
          %sum = arith.addf %product, %z : f32
          %gate = math.tanh %sum : f32
          %gated = arith.mulf %x, %gate : f32
          linalg.yield %gated : f32
        }} -> $""",
        _chain,
    ),
)
