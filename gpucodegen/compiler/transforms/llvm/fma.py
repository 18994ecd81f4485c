"""Floating-point contraction: let the back end make FMAs of the products that may go unrounded.

Earlier stages put `fastmath<contract>` on such a product alone, since its sum has many forms on the way here.
A back end wants the flag on the sum too:

    %p = arith.mulf %a, %b fastmath<contract>        %p = arith.mulf %a, %b fastmath<contract>
    %s = arith.addf %t, %p                      ->   %s = arith.addf %t, %p fastmath<contract>

A product that anything but a sum reads loses the flag. This comes before math expansion, whose error bounds
count on each rounding as it is written.
"""

from collections.abc import Iterator

from mlir import ir

from gpucodegen.compiler.ir.fastmath import allows_contraction, contraction_flag
from gpucodegen.compiler.ir.walk import name_of, ops_in, users
from gpucodegen.formats.stage import Job

_SUMS = ("arith.addf", "arith.subf", "vector.reduction")
_MOVES = ("arith.select", "vector.")


def allow_fused_multiply_add(kernel: ir.OpView, job: Job) -> None:
    for product in (op for op in ops_in(kernel, "arith.mulf") if allows_contraction(op.fastmath)):
        readers = list(_readers(product))
        if job.options.fuse_multiply_add and all(name_of(reader) in _SUMS for reader in readers):
            for reader in readers:
                reader.fastmath = contraction_flag()
        else:
            product.fastmath = ir.Attribute.parse("#arith.fastmath<none>")


def _readers(op: ir.OpView) -> Iterator[ir.OpView]:
    """Past the ops that only move its elements."""
    seen, pending = {op}, [op]
    while pending:
        for user in {user for result in pending.pop().results for user in users(result)} - seen:
            seen.add(user)
            if name_of(user).startswith(_MOVES) and user.results and name_of(user) not in _SUMS:
                pending.append(user)
            else:
                yield user
