"""What a variant of a dispatch knows about the sizes that it is launched with."""

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.symbolic.index import ANY_SIZE, Bounds

_MOST = "gcg.most"  # On a size parameter: its largest value.


def limit_size(function: ir.OpView, parameter: int, most: int) -> None:
    entries = list(function.arg_attrs)
    entries[parameter] = attributes.to_attribute({_MOST: most})
    function.arg_attrs = ir.ArrayAttr.get(entries)


def size_bounds(function: ir.OpView, parameter: ir.Value) -> Bounds:
    if "arg_attrs" not in function.attributes:
        return ANY_SIZE
    facts = function.attributes["arg_attrs"][parameter.arg_number]
    return (0, facts[_MOST].value) if _MOST in facts else ANY_SIZE
