"""Sliced-K: the warps of a workgroup each multiply a slice of every k step, and add their sums at the end.

    for k: sums += a[m, k] * b[n, k]      ->      for k: parts[w] += a[m, w, k] * b[n, w, k]
                                                  sums += sum(w: parts[w])

Each warp then has its own part of both operands, so they need no shared memory and the loop no barrier. Needs
one contraction whose operands both have k last.
"""

from dataclasses import replace as changed

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.analysis.combiners import COMBINERS
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.loops import set_yielded, with_carried
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_float, vector_of
from gpucodegen.compiler.ir.walk import replace
from gpucodegen.compiler.layouts.layout import Digit, Layout, coalesced
from gpucodegen.compiler.transforms.distribute.layout.attribute import put_layouts
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT
from gpucodegen.compiler.transforms.distribute.operands import (
    instruction_of,
    is_k_first,
    require_plain_sums,
)
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import contractions_in, summing_loops
from gpucodegen.formats.target import Target

_MAPS = ("m, w, k", "n, w, k", "w, m, n")


def slice_k(dispatch: Dispatch, _: Target) -> None:
    """Give each warp a slice of every k step, with sums of its own."""
    (op, *others), config = contractions_in(dispatch), dispatch.config
    loops, instruction = summing_loops(op), instruction_of(op, config)
    is_plain = not (others or is_k_first(op, 0) or is_k_first(op, 1)) and len(loops) <= 1
    require(
        is_plain and LAYOUT not in op.attributes,
        op,
        "must be one product along the rows of both operands, with no layout",
    )
    require_plain_sums([op])
    warps, (m, n), total = (
        config.threads // instruction.lanes,
        op.result.type.shape,
        op.result.type.element_type,
    )
    depth, rest = divmod(op.lhs.type.shape[1], warps)
    need = "threads that give each warp whole instructions of a k step"
    dispatch.require_config(instruction.fragments and not rest and depth % instruction.shape[-1] == 0, need)

    outermost = loops[0] if loops else op
    with before(outermost):
        zeros = constant(vector_of([warps, m, n], total), -0.0 if is_float(total) else 0)
        loop = with_carried(outermost, [zeros]) if loops else None
    with before(op):
        sides = [
            vector.shape_cast(vector_of([each.type.shape[0], warps, depth], each.type.element_type), each)
            for each in (op.lhs, op.rhs)
        ]
        maps = [ir.Attribute.parse(f"affine_map<(w, m, n, k) -> ({each})>") for each in _MAPS]
        kinds = [
            ir.Attribute.parse(f"#vector.iterator_type<{k}>") for k in ("parallel",) * 3 + ("reduction",)
        ]
        acc = loop.inner_iter_args[0] if loop else zeros
        parts = vector.contract(zeros.type, *sides, acc, ir.ArrayAttr.get(maps), ir.ArrayAttr.get(kinds))
    start = outermost.initArgs[0] if loop else op.acc
    if loop:
        set_yielded(loop, [parts])
        op.operation.erase()
    with before(outermost):
        kind = COMBINERS["arith.addf"].attribute
        sums = vector.multi_reduction(kind, loop.result if loop else parts, start, [0])
    put_layouts(sums.owner, [_by_results(warps, (m, n), config.threads)])
    replace(outermost, sums)


def _by_results(warps: int, shape: tuple[int, int], threads: int) -> Layout:
    """Each thread has every warp's part of a few results."""
    flat = coalesced(shape, threads, min(max(shape[0] * shape[1] // threads, 1), 4)).under_a_new_dimension()
    return changed(flat, registers=(*flat.registers, Digit(warps, 0)))
