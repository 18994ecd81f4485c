"""Writing schedules briefly. In a step, `$` is a handle's type, and %op is the op that the last one left."""

import re

from programs import tensor_type


def schedule(first, *steps):
    lines, current = [f"%first = {match(first)}"], "%first"
    for number, step in enumerate(steps):
        lines.append(re.sub(r"%(?!op\b|root\b|grid\b)\w+", rf"\g<0>_{number}", step).replace("%op", current))
        current = f"%next_{number}" if "%next" in step else current
    body = "\n    ".join(lines)
    return f"""module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: $) {{
    {body}
    transform.yield
  }}
}}
""".replace("$", "!transform.any_op")


def match(name):
    return f'transform.structured.match ops{{["{name}"]}} in %root : ($) -> $'


def forall(sizes, unit, axes, mask=None, by="tile_sizes"):
    """`axes` has x, y or z, or the digit of a linear_dim, for each size that is not zero."""
    entries = [f"#gpu.{unit}<{axis if axis in 'xyz' else f'linear_dim_{axis}'}>" for axis in axes]
    entries += [f"#gpu.mask<{mask}>"] * (mask is not None)
    mapping = f"(mapping = [{', '.join(entries)}])" if unit else ""
    loop = "%grid" if unit == "block" else "%loop"
    return (
        f"%next, {loop} = transform.structured.tile_using_forall %op {by} {sizes} {mapping} : ($) -> ($, $)"
    )


def serial(sizes):
    count = sum(map(bool, sizes))
    types = f"($) -> ({'$, ' * count}$)"
    return f"%next, %loops:{count} = transform.structured.tile_using_for %op tile_sizes {sizes} : {types}"


def promoted(operand):
    return f"""%value = transform.get_operand %op[{operand}] : ($) -> !transform.any_value
    %copy = transform.structured.promote_tensor %value : !transform.any_value"""


def fused(name):
    """Into the loop that is mapped to blocks."""
    return f"""%producer = {match(name)}
    %inside, %same = transform.structured.fuse_into_containing_op %producer into %grid : ($, $) -> ($, $)"""


def vectorized(sizes=None):
    return f"transform.structured.vectorize %op {f'vector_sizes {sizes}' if sizes else ''} : $"


def product(m, n, k, element="f32", then="", attributes=""):
    """C + A B. `then` is an op on the product, such as exp."""
    a, b, c = (tensor_type(shape, element) for shape in ((m, k), (k, n), (m, n)))
    after = f"%e = linalg.{then} ins(%d : {c}) outs(%c : {c}) -> {c}" if then else ""
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
  %d = linalg.matmul {attributes} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  {after}
  return {"%e" if then else "%d"} : {c}
}}
"""
