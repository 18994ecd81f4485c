"""The WMMA interface, for 16x16x16 products. A fragment is a list of registers."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import llvm, nvvm

from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import integer, vector_of

SHAPE = (16, 16, 16)


def load(side: int, pointer: ir.Value, stride: int, element: ir.Type, is_k_first: bool) -> list[ir.Value]:
    load_dialects("nvvm")
    registers = [vector_of([2], element)] * 8
    which = ir.Attribute.parse(f"#nvvm.mma_frag<{'ab'[side]}>")
    fragment = nvvm.WMMALoadOp(
        *(llvm.StructType.get_literal(registers), pointer, constant(integer(32), stride), *SHAPE),
        *(_layout(side, is_k_first), _kind(element), which),
    )
    return _registers(fragment.result)


def multiply_add(
    a: Sequence[ir.Value],
    b: Sequence[ir.Value],
    c: Sequence[ir.Value],
    element: ir.Type,
    is_k_first: Sequence[bool],
) -> list[ir.Value]:
    layouts = (_layout(side, flag) for side, flag in enumerate(is_k_first))
    type_ = llvm.StructType.get_literal([total.type for total in c])
    return _registers(
        nvvm.WMMAMmaOp(type_, *SHAPE, *layouts, _kind(element), _kind(c[0].type), [*a, *b, *c]).result
    )


def store(pointer: ir.Value, stride: int, totals: Sequence[ir.Value]) -> None:
    by_rows = ir.Attribute.parse("#nvvm.mma_layout<row>")
    nvvm.WMMAStoreOp(pointer, *SHAPE, by_rows, _kind(totals[0].type), totals, constant(integer(32), stride))


def _layout(side: int, is_k_first: bool) -> ir.Attribute:
    return ir.Attribute.parse(f"#nvvm.mma_layout<{'row' if is_k_first == bool(side) else 'col'}>")


def _kind(type_: ir.Type) -> ir.Attribute:
    return ir.Attribute.parse(f"#nvvm.mma_type<{type_}>")


def _registers(fragment: ir.Value) -> list[ir.Value]:
    return [
        llvm.extractvalue(type_, fragment, [position]) for position, type_ in enumerate(fragment.type.body)
    ]
