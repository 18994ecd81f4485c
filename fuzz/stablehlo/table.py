"""The odds of each step, and of each element type."""

from collections.abc import Callable

from fuzz.builder import Builder, Odds
from fuzz.stablehlo import elementwise, movements, products, rows, windows
from fuzz.stablehlo.ops import COMPLEX, SIGNED, UNSIGNED
from fuzz.values import Value

STEPS: dict[Callable[[Builder, Value], object], float] = {
    elementwise.unary: 5,
    elementwise.binary: 8,
    elementwise.choice: 4,
    elementwise.conversion: 7,
    elementwise.narrowed: 2,
    elementwise.bitcast: 1.5,
    elementwise.numbered: 1,
    products.dot: 8,
    products.convolution: 14,
    windows.reduce: 4,
    windows.reduce_window: 6,
    windows.pool_gradient: 6,
    windows.masked_softmax: 3,
    movements.transpose: 2,
    movements.reverse: 1,
    movements.reshape: 2,
    movements.broadcast: 2,
    movements.strided_slice: 2,
    movements.pad: 2,
    movements.concatenate: 1,
    movements.dynamic_slice: 3,
    movements.gather: 5,
    movements.scatter: 4,
    movements.sort: 1.5,
    rows.cumulative: 2,
    rows.top_k: 2,
    rows.scatter_rows: 2,
}
_ELEMENTS = dict.fromkeys((*SIGNED, *UNSIGNED), 0.8)
_ELEMENTS |= {"f32": 8, "f16": 2, "bf16": 2, "f64": 1, "i1": 1, COMPLEX: 0.7, "ui8": 2.5, "i32": 2}
ODDS = Odds(_ELEMENTS, (0, 0, 0, 0, 0, 0, 0.6))  # Few of the steps take a dynamic size.
