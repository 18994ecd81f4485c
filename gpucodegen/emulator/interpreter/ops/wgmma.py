"""Hopper's wgmma, as an op or in inline assembly. A product is done at once."""

import re
from collections.abc import Sequence

import numpy as np
from mlir import ir

from gpucodegen.emulator.instructions.fragments import accumulate, mma_a, mma_c, product, storage
from gpucodegen.emulator.instructions.swizzle import CHUNK
from gpucodegen.emulator.instructions.wgmma import chunks_of
from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.emulator.interpreter.numbers import number_of, uniform
from gpucodegen.emulator.interpreter.ops.matrices import as_fields, by_warp
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array

_WARPS, _ROWS = 4, 64
_FROM_REGISTERS = re.compile(
    r"\{\s*\.reg \.pred p;\s*setp\.ne\.b32 p, \$\d+, 0;\s*wgmma\.mma_async\.sync\.aligned\.m64n\d+k16"
    r"\.f32\.(b?f16)\.\1 \{[^}]*\}, \{[^}]*\}, \$\d+, p, 1, 1, ([01]);\s*\}"
)


@decodes("nvvm.wgmma.mma_async")
def _from_shared_memory(op: Op) -> Run:
    if "neg" in (op.keyword("scaleA"), op.keyword("scaleB")):
        raise Unsupported("a wgmma that negates")
    elements, keeps = [op.keyword("typeA"), op.keyword("typeB")], op.keyword("scaleD") == "one"
    is_k_major = op.keyword("layoutA") == "row", op.keyword("layoutB") == "col"
    sums, n = number_of(op.type.body[0]).dtype, 2 * len(op.type.body)

    def run(frame: Frame, fields: tuple[Array, ...], a: Array, b: Array) -> tuple[Array, ...]:
        left = _operands(frame, a, _ROWS, elements[0], is_k_major[0])
        right = _operands(frame, b, n, elements[1], is_k_major[1])
        return _multiplied(left, right, elements, by_warp(frame, fields, sums), keeps)

    return run


@decodes("llvm.inline_asm")
def _assembly(op: Op) -> Run:
    text = ir.StringAttr(op.attributes["asm_string"]).value
    if not text and len(op.operand_types) == 1:  # It only ties its result to its operand.
        return lambda _, value: value
    if not (found := _FROM_REGISTERS.fullmatch(text)):
        raise Unsupported(f"the inline assembly {text[:80]!r}")
    element, is_k_major, count = found[1], found[2] == "0", len(op.type.body)

    def run(frame: Frame, *operands: Array) -> tuple[Array, ...]:
        *a, b, keeps = operands[count:]
        left = mma_a(2).assemble(by_warp(frame, a, np.uint16)).reshape(-1, _ROWS, 16)
        right, totals = _operands(frame, b, 2 * count, element, is_k_major), operands[:count]
        return _multiplied(
            left, right, [element] * 2, by_warp(frame, totals, np.float32), bool(uniform(keeps))
        )

    return run


def _multiplied(
    left: Array, right: Array, elements: Sequence[str], totals: Array, keeps: bool
) -> tuple[Array, ...]:
    n = right.shape[1]
    products = mma_c(n).distribute(product(left, right.swapaxes(1, 2), *elements).reshape(-1, 16, n), 32)
    return as_fields(accumulate(totals if keeps else np.zeros_like(totals), products))


def _operands(frame: Frame, descriptors: Array, side: int, element: str, is_k_major: bool) -> Array:
    """As [warpgroup, side, k]. What a warpgroup that takes no part gets is never used."""
    shared, matrices = frame.group.shared, []
    for descriptor in frame.group.spread(descriptors)[:: 32 * _WARPS].tolist():
        chunks = chunks_of(descriptor, side, is_k_major) % shared.size
        matrix = shared.reshape(-1, CHUNK)[chunks // CHUNK].reshape(len(chunks), -1).view(storage(element))
        matrices.append(matrix if is_k_major else matrix.T)
    return np.stack(matrices)
