"""Reading back a size that `Index.as_size` wrote."""

from collections.abc import Callable, Mapping

from gpucodegen.compiler.symbolic.conditions import at_least, less, maximum, minimum, negated
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.runtime.sizes import fold

_OPERATIONS: dict[str, Callable[..., Index]] = {
    "neg": Index.__neg__,
    "not": negated,
    "+": Index.__add__,
    "-": Index.__sub__,
    "*": Index.__mul__,
    "//": floordiv,
    "%": mod,
    ">": lambda left, right: less(right, left),
    ">=": at_least,
    "<=": lambda left, right: at_least(right, left),
    "min": minimum,
    "max": maximum,
}


def parse_size(size: int | str, names: Mapping[str, Index]) -> Index:
    return fold(
        size,
        lambda leaf: names[leaf] if isinstance(leaf, str) else Index.of(leaf),
        lambda sign, *operands: _OPERATIONS[sign](*operands),
    )
