"""Hopper's matrix instruction, which reads its right operand, and often its left, from shared memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from mlir import ir
from mlir.dialects import arith, llvm, nvvm, scf, vector

from gpucodegen.compiler.ir.build import before, compare, constant
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.types import integer, is_float, vector_of
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.layouts.shared import Swizzled
from gpucodegen.compiler.targets.nvidia.hopper import WAIT_FOR_PRODUCTS

_SWIZZLE_CODES = {128: 1, 64: 2, 32: 3}
_OPERAND_NAMES = {"i8": "s8", "f32": "tf32", "f8E4M3FN": "e4m3", "f8E5M2": "e5m2"}
ADDRESS_UNIT = 16  # Bytes, in which a descriptor counts.


@dataclass(frozen=True)
class Matrix:
    start: ir.Value  # An index, in ADDRESS_UNITs.
    layout: Swizzled
    is_k_first: bool

    def descriptor(self) -> ir.Value:
        """The start, the strides between panels and between groups of eight rows, and the swizzle."""
        width = self.layout.panel_bytes
        panels, rows = self.layout.shape[-2] * width // ADDRESS_UNIT, 8 * width // ADDRESS_UNIT
        word, high = integer(32), rows | _SWIZZLE_CODES[width] << 30
        # In halves, so that only the low one is computed anew for each instruction.
        low = arith.addi(
            arith.index_cast(word, self.start), constant(word, (panels if self.is_k_first else 1) << 16)
        )
        halves = vector.from_elements(vector_of([2], word), [low, constant(word, high - (high >> 31 << 32))])
        return llvm.bitcast(integer(64), halves)


def operand_name(type_: ir.Type) -> str:
    """In PTX, of the type of a matrix instruction's operands."""
    return _OPERAND_NAMES.get(str(type_), str(type_))


def packed(totals: Sequence[ir.Value], is_ignored: bool) -> ir.Value:
    whole = llvm.mlir_undef(llvm.StructType.get_literal([total.type for total in totals]))
    for position, total in enumerate(() if is_ignored else totals):
        whole = llvm.insertvalue(whole, total, [position])
    return whole


def unpacked(totals: ir.Value) -> list[ir.Value]:
    return [llvm.extractvalue(type_, totals, [position]) for position, type_ in enumerate(totals.type.body)]


def multiply_add(
    shape: tuple[int, int, int],
    a: Matrix | list[ir.Value],
    b: Matrix,
    operand: ir.Type,
    c: ir.Value,
    is_first: bool,
) -> ir.Value:
    """The first of a sum from zero ignores `c`, which then need not be cleared."""
    if not isinstance(a, Matrix):
        return _from_registers(shape, a, b, operand, c, is_first)
    names = (operand_name(operand), operand_name(operand), "f32" if is_float(operand) else "s32")
    unscaled = ir.Attribute.parse("#nvvm.wgmma_scale_in<one>")
    return nvvm.WgmmaMmaAsyncOp(
        *(c.type, c, a.descriptor(), b.descriptor()),
        ir.Attribute.parse("#nvvm.shape<m = {}, n = {}, k = {}>".format(*shape)),
        *(ir.Attribute.parse(f"#nvvm.wgmma_type<{name}>") for name in names),
        *(ir.Attribute.parse(f"#nvvm.wgmma_scale_out<{'zero' if is_first else 'one'}>"), unscaled, unscaled),
        ir.Attribute.parse(f"#nvvm.mma_layout<{'col' if a.is_k_first else 'row'}>"),
        ir.Attribute.parse(f"#nvvm.mma_layout<{'row' if b.is_k_first else 'col'}>"),
    ).result


def _from_registers(
    shape: tuple[int, int, int], a: list[ir.Value], b: Matrix, operand: ir.Type, c: ir.Value, is_first: bool
) -> ir.Value:
    """For 16-bit operands. MLIR 22's op has no such form."""
    count = len(c.type.body)
    totals, left = (
        ", ".join(f"${n}" for n in each) for each in (range(count), range(2 * count, 2 * count + 4))
    )
    opcode = "wgmma.mma_async.sync.aligned.m{}n{}k{}.f32.{name}.{name}".format(
        *shape, name=operand_name(operand)
    )
    text = (
        f"{{\n.reg .pred p;\nsetp.ne.b32 p, ${2 * count + 5}, 0;\n"
        f"{opcode} {{{totals}}}, {{{left}}}, ${2 * count + 4}, p, 1, 1, {int(b.is_k_first)};\n}}"
    )
    constraints = ",".join([*["=f"] * count, *map(str, range(count)), *"rrrrln"])
    operands = [*unpacked(c), *a, b.descriptor(), constant(integer(32), int(not is_first))]
    return llvm.inline_asm(c.type, operands, text, constraints, has_side_effects=True)


def pinned(total: ir.Value) -> ir.Value:
    """The same value, which LLVM cannot have before this point."""
    return llvm.inline_asm(
        total.type, [total], "", "=f,0" if is_float(total.type) else "=r,0", has_side_effects=True
    )


def pin_accumulators(kernel: ir.OpView) -> None:
    """LLVM does not know that the sums are unfinished from their loop's start to the wait after it.

    If it moved or read one in between, ptxas would run the instructions one at a time.
    """
    for wait in ops_in(kernel, WAIT_FOR_PRODUCTS):
        earlier = takewhile(wait.__ne__, wait.operation.block.operations)
        loops = [op for op in earlier if name_of(op) == "scf.for"]
        inner_waits = ops_in(loops[-1], WAIT_FOR_PRODUCTS) if loops else []
        if wait.group.value == 0 and inner_waits and inner_waits[-1].group.value:
            with before(wait):
                _enclose(loops[-1], wait)


def _enclose(loop: ir.OpView, wait: ir.OpView) -> None:
    """The way round an empty loop must join after the wait, because joining moves registers."""
    starts = list(loop.initArgs)
    choice = scf.IfOp(compare("slt", loop.lowerBound, loop.upperBound), loop.results.types, has_else=True)
    rebind(loop.results, choice.results)
    with ir.InsertionPoint(choice.else_block):
        scf.yield_(starts)
    with ir.InsertionPoint(choice.then_block):
        for number, start in enumerate(starts, len(loop.operands) - len(starts)):
            loop.operands[number] = _all_pinned(start)
        choice.then_block.append(loop)
        choice.then_block.append(wait)
        scf.yield_(list(map(_all_pinned, loop.results)))


def _all_pinned(totals: ir.Value) -> ir.Value:
    return vector.from_elements(totals.type, list(map(pinned, vector.ToElementsOp(totals).results)))
