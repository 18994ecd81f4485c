"""The emulator fails any access outside a buffer."""

import numpy as np
import pytest
from compiled import DTYPES, VENDORS, Compiled
from programs import DYNAMIC, Function

from gpucodegen import UserError

TABLE = np.arange(1, 17, dtype=np.float32)
WILD = [-1, 16, 300, -3e4, 4e9, -4e9, 1e30, np.inf, -np.inf, np.nan]


def fails_outside(kernel, *arguments):
    with pytest.raises(UserError, match=r"tensor\.extract has an index outside"):
        kernel(*arguments)


def gather(element, ops, length=16):
    """`ops` make the index %i of the element %x0."""
    f = Function()
    table, x = f.argument([length], "f32"), f.argument([DYNAMIC], element)
    body = f"{ops}\n%y = tensor.extract {table}[%i] : {table.type}\nlinalg.yield %y : f32"
    return f.returning(f.generic("i->i", [x], body, (0, "f32")))


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("cast", ["fptosi", "fptoui"])
def test_a_float_out_of_range_is_an_index_out_of_range(target, cast):
    ops = f"%n = arith.{cast} %x0 : f32 to i32\n%i = arith.index_castui %n : i32 to index"
    kernel = Compiled(gather("f32", ops), target)
    kernel.check([TABLE, np.float32([3.7, -0.5])], np.float32([4, 1]), exact=True)
    for wild in WILD:
        fails_outside(kernel, TABLE, np.float32([wild]))


@pytest.mark.parametrize("skipped", [(), ("vectorize",)])
@pytest.mark.parametrize(
    "ops",
    [
        "%n = arith.shli %fifteen, %oversized : i32",
        "%n = arith.shrui %fifteen, %oversized : i32",
        "%n = arith.addi %fifteen, %x0 overflow<nsw, nuw> : i32",
        "%zero = arith.subi %x0, %x0 : i32\n%n = arith.remui %x0, %zero : i32",
        """%c0 = arith.constant 0 : index
           %n = scf.for %k = %c0 to %count step %count iter_args(%v = %fifteen) -> i32 {
             %shifted = arith.shli %v, %oversized : i32
             scf.yield %shifted : i32
           }""",
    ],
    ids=["left shift", "right shift", "overflow", "no divisor", "in a loop"],
)
def test_llvm_is_not_left_to_choose_an_index(ops, skipped):
    """Each index is 0 or out of range, whatever LLVM can prove about it."""
    start = """%fifteen = arith.constant 15 : i32
        %many = arith.constant 64 : i32
        %oversized = arith.ori %x0, %many : i32
        %count = arith.index_cast %oversized : i32 to index"""
    source = gather("i32", f"{start}\n{ops}\n%i = arith.index_cast %n : i32 to index")
    kernel = Compiled(source, "sm_90", skip_pipelines=skipped)
    if "overflow" in ops:
        fails_outside(kernel, TABLE, np.int32([2**31 - 1]))
    else:
        kernel.check([TABLE, np.int32([2**31 - 1, 99])], np.float32([1, 1]))


def test_a_remainder_by_the_size_of_an_empty_table_reads_nothing():
    ops = """%c0 = arith.constant 0 : index
        %size = tensor.dim %arg0, %c0 : tensor<?xf32>
        %n = arith.index_cast %x0 : i32 to index
        %i = arith.remui %n, %size : index"""
    kernel = Compiled(gather("i32", ops, DYNAMIC), "sm_90")
    kernel.check([TABLE, np.int32([3, 21])], np.float32([4, 6]))
    fails_outside(kernel, TABLE[:0], np.int32([3, 21]))


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_narrow_integers_wrap_through_i32(target, element):
    f = Function()
    x = f.argument([7], element)
    casts = [("arith.fptosi", "i8"), ("arith.fptoui", "i8"), ("arith.fptosi", "i16")]
    source = f.returning(*(f.apply(op, x, to=narrow) for op, narrow in casts))
    whole = np.int32([-1, 200, -300, 40_000, -40_000, 0, 0])
    x = np.array([-1.5, 200.5, -300, 40_000, -40_000, np.inf, np.nan], DTYPES[element])
    Compiled(source, target).check([x], *(whole.astype(DTYPES[narrow]) for _, narrow in casts))


@pytest.mark.parametrize("target", VENDORS)
def test_shifts_and_divisions_keep_their_values_and_an_oversized_shift_leaves_no_bits(target):
    f = Function()
    x, y = f.argument([6], "i32"), f.argument([6], "i32")
    source = f.returning(*(f.apply(f"arith.{op}", x, y) for op in ("shli", "shrui", "shrsi", "divsi")))
    least = -(2**31)
    Compiled(source, target).check(
        [np.int32([-9, -9, 9, 9, least, 7]), np.int32([1, 32, 31, 99, -1, -1])],
        np.int32([-18, 0, least, 0, 0, 0]),
        np.int32([2**31 - 5, 0, 0, 0, 0, 0]),
        np.int32([-5, -1, 0, 0, -1, 0]),
        np.int32([-9, 0, 0, 0, least, -7]),
    )
