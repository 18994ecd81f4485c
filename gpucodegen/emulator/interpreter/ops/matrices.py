"""Matrix instructions of one warp. The layouts are the emulator's, which come from the vendors' manuals."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.emulator.instructions.fragments import (
    accumulate,
    mfma_a,
    mfma_c,
    mma_a,
    mma_b,
    mma_c,
    product,
    rdna3_wmma_c,
    storage,
)
from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import number_of, shape_of
from gpucodegen.emulator.interpreter.ops.accesses import mask_of, run_of
from gpucodegen.emulator.interpreter.ops.hopper import nothing
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array

_FP8_INTRINSIC = re.compile(r"llvm\.nvvm\.mma\.m16n8k32\.row\.col\.f32\.(e\dm\d)\.(e\dm\d)\.f32")


def by_warp(frame: Frame, registers: Sequence[Array], dtype: Any, lanes: int = 32) -> Array:
    """The registers side by side, as [warp, lane, item]."""
    columns = [frame.group.spread(each).reshape(frame.group.threads, -1) for each in registers]
    items: Array = np.ascontiguousarray(np.concatenate(columns, axis=1)).view(dtype)
    return items.reshape(len(items) // lanes, lanes, -1)


def as_fields(by_warps: Array) -> tuple[Array, ...]:
    return tuple(by_warps.reshape(-1, by_warps.shape[2]).T)


@decodes("llvm.call_intrinsic")
def _intrinsic(op: Op) -> Run:
    is_barrier = ir.StringAttr(op.attributes["intrin"]).value == "llvm.nvvm.barrier.cta.sync.aligned.count"
    return nothing(op) if is_barrier else _mma(op)


@decodes("nvvm.mma.sync")
def _mma(op: Op) -> Run:
    if op.name == "nvvm.mma.sync":
        elements = [op.keyword(f"multiplicand{side}PtxType") for side in "AB"]
    elif found := _FP8_INTRINSIC.fullmatch(ir.StringAttr(op.attributes["intrin"]).value):
        elements = list(found.groups())
    else:
        raise Unsupported(str(op.attributes["intrin"]))
    if len(op.operand_types) != 10:
        raise Unsupported(f"{op.name} of this shape")
    kind, sums = storage(elements[0]), number_of(op.operand_types[-1]).dtype

    def run(frame: Frame, *registers: Array) -> tuple[Array, ...]:
        a = mma_a(kind.itemsize).assemble(by_warp(frame, registers[:4], kind))
        b = mma_b(kind.itemsize).assemble(by_warp(frame, registers[4:6], kind))
        products = mma_c(8).distribute(product(a, b, *elements), 32)
        return as_fields(accumulate(by_warp(frame, registers[6:], sums), products))

    return run


@decodes("nvgpu.ldmatrix")
def _load_matrices(op: Op) -> Run:
    """Eight lanes give the rows of each 8x8 matrix, and four lanes get each row, or column."""
    (count, per_register), is_transposed = shape_of(op.type), op.attributes["transpose"].value

    def run(frame: Frame, view: View, *at: Array) -> Array:
        gives_row = (np.arange(frame.group.threads) % 32 < 8 * count)[:, None]
        rows = view.memory.load(run_of(view, at, (4 * per_register,)), mask_of(frame, 1, gives_row))
        squares = by_warp(frame, [rows], np.uint16)[:, : 8 * count].reshape(-1, count, 8, 8)
        squares = np.ascontiguousarray(squares.swapaxes(2, 3) if is_transposed else squares)
        return (
            squares.view(rows.dtype)
            .reshape(-1, count, 32, per_register)
            .swapaxes(1, 2)
            .reshape(-1, count, per_register)
        )

    return run


@decodes("amdgpu.mfma")
def _mfma(op: Op) -> Run:
    side, n, depth, blocks = (op.attributes[name].value for name in ("m", "n", "k", "blocks"))
    if (n, blocks) != (side, 1) or number_of(op.type).bits == 64:
        raise Unsupported("amdgpu.mfma of this shape")
    elements = [_element(each, "reducePrecision" in op.attributes) for each in op.operand_types[:2]]
    kind, a, c = storage(elements[0]), mfma_a(side, depth), mfma_c(side)

    def run(frame: Frame, left: Array, right: Array, start: Array) -> Array:
        rows, columns = (a.assemble(by_warp(frame, [each], kind, 64)) for each in (left, right))
        products = c.distribute(product(rows, columns.swapaxes(1, 2), *elements), 64)
        return accumulate(frame.group.spread(start), products.reshape(frame.group.threads, -1))

    return run


@decodes("amdgpu.wmma")
def _rdna3_wmma(op: Op) -> Run:
    """A lane holds a row of A and a column of B, as does the lane 16 above."""
    if shape_of(op.operand_types[0]) != (16,) or shape_of(op.type) != (8,):
        raise Unsupported("amdgpu.wmma of this shape")
    element, c = _element(op.operand_types[0]), rdna3_wmma_c()

    def run(frame: Frame, left: Array, right: Array, start: Array) -> Array:
        rows, columns = (by_warp(frame, [each], storage(element))[:, :16] for each in (left, right))
        products = c.distribute(product(rows, columns.swapaxes(1, 2), element, element), 32)
        return accumulate(frame.group.spread(start), products.reshape(frame.group.threads, -1))

    return run


def _element(type_: ir.Type, is_tf32: bool = False) -> str:
    """As the emulator names it."""
    name = str(getattr(type_, "element_type", type_)).lower().removeprefix("f8")
    return "tf32" if is_tf32 else {"i8": "s8", "e4m3fn": "e4m3"}.get(name, name)
