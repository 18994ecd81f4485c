"""Large constants, as further arguments: LLVM would take minutes over a model's weights."""

from math import prod

import numpy as np
from mlir import ir

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.lowering.complex_values import is_complex, joined, part_of

_LARGE = 4096
_ALIGNMENT_BYTES = 4  # With which a resource starts.


def pass_tables(entry: ir.Operation) -> list[Array]:
    tables = []
    for op in ops.nested(entry, "arith.constant"):
        if ops.is_tensor(op.result) and (data := _bytes_of(op)) is not None:
            type_ = op.result.type
            shape = [*type_.shape, *[2] * is_complex(type_)]
            tables.append(np.frombuffer(data, f"u{len(data) // prod(shape)}").reshape(shape))
            table = ops.body_of(entry).add_argument(
                ir.RankedTensorType.get(shape, part_of(type_)), op.location
            )
            with ir.InsertionPoint(op):
                ops.replace(op, joined(table) if is_complex(type_) else table)
    ops.retype_function(entry)
    return tables


def _bytes_of(constant: ir.Operation) -> bytes | None:
    """The printer gives them in hexadecimal, of whatever type, unless they are few or all the same."""
    type_ = constant.result.type
    if (prod(type_.shape) < _LARGE and not is_complex(type_)) or getattr(part_of(type_), "width", 64) % 8:
        return None
    scratch = ir.Module.create()
    constant.clone(ir.InsertionPoint(scratch.body))
    text = str(scratch)
    if not (start := text.find('"0x') + 1):
        return None
    data = bytes.fromhex(text[start + 2 : text.index('"', start)])
    return data[_ALIGNMENT_BYTES:] if "dense_resource<" in text[:start] else data
