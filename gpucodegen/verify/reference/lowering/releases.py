"""Frees each large tensor after its last use. A model's would otherwise all be held to its end."""

from math import prod

from mlir import ir

from gpucodegen.verify.reference import ops

FREE = "_mlir_memref_to_llvm_free"
_LEAST_ELEMENTS = 1 << 16


def add_releases(entry: ir.Operation) -> None:
    """After bufferization. Any memref that an op gives may be a view of any that it takes."""
    body = ops.ops_of(ops.body_of(entry))
    allocations = [op.result for op in body if op.name == "memref.alloc" and _is_large(op.result)]
    viewed = {each: {each} for each in allocations}
    last_users: dict[ir.Value, ir.Operation] = {}
    for op in body if allocations else ():
        readers = (op, *ops.nested(op))
        used = {each for reader in readers for value in reader.operands for each in viewed.get(value, ())}
        last_users |= dict.fromkeys(used, op)
        viewed |= {each: used for each in op.results if used and ops.is_shaped(each.type)}
    for allocation in allocations:
        if (user := last_users.get(allocation)) and user != body[-1]:
            with ops.after(user):
                ops.emit("memref.dealloc", allocation)


def _is_large(memory: ir.Value) -> bool:
    return ops.is_static(memory) and prod(ops.shape_of(memory)) >= _LEAST_ELEMENTS
