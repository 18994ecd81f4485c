"""The steps that lay out, fill and order shared memory."""

import pytest
from stepping import (
    SHARED,
    after,
    assert_left_alone,
    assert_refused,
    check,
    edited,
    kernel,
    matmul,
    negation,
    read,
    row_sum,
    transpose,
)

WMMA = {"pipeline": "matmul_wmma", "instruction": "wmma_m16n16k16_f32", "shared_layout": "padded"}
BUFFER = f"memref<32xf32, {SHARED}>"
STORE = f"memref.store %f32, %shared[%c0] : {BUFFER}"
LOAD = f"%x = memref.load %shared[%c1] : {BUFFER}\nmemref.store %x, %out[] : memref<f32>"


@pytest.mark.parametrize(
    ("config", "allocation"),
    [
        ({}, "{gcg.swizzled} : memref<64x32xf16"),
        ({"shared_layout": "padded"}, ": memref<64x40xf16"),
        (WMMA, ": memref<64x48xf16"),
    ],
)
def test_operands_are_swizzled_or_padded(config, allocation):
    check(after(matmul(**config), "swizzle_or_pad"), f"CHECK: memref.alloc() {allocation}")


def test_shared_memory_that_no_contraction_reads_keeps_its_layout():
    assert_left_alone(with_shared(f"{STORE}\n{LOAD}"), "swizzle_or_pad")


def test_opaque_sums_start_from_zero_and_leave_through_shared_memory():
    text = edited(matmul(**WMMA), "dense<0.0>", "dense<1.0>")
    check(
        after(text, "sum_into_shared_memory"),
        """
        CHECK: %[[SHARED:.*]] = memref.alloc() {gcg.ordered} : memref<64x24xf32
        CHECK: %[[START:.*]] = arith.constant dense<1.0
        CHECK: %[[ZEROS:.*]] = arith.constant dense<0.0
        CHECK: %[[SUMS:.*]] = scf.for {{.*}} = %[[ZEROS]])
        CHECK: vector.transfer_write %[[SUMS]], %[[SHARED]]{{.*}}gcg.opaque
        CHECK-NEXT: gpu.barrier
        CHECK-NEXT: %[[READ:.*]] = vector.transfer_read %[[SHARED]]
        CHECK-NEXT: arith.addf %[[START]], %[[READ]]
        """,
    )
    text = edited(
        text, "scf.yield %next", "%negated = arith.negf %next : vector<64x16xf32>\nscf.yield %negated"
    )
    assert_refused(text, "sum_into_shared_memory", "vector.contract", "uses the sums")


def with_shared(body, marks=""):
    return kernel("%out: memref<f32>, %flag: i1", f"%shared = memref.alloc() {marks} : {BUFFER}\n{body}")


def test_a_loop_gets_a_barrier_before_its_read_and_before_its_next_write():
    check(
        after(with_shared(f"scf.for %i = %c0 to %c3 step %c1 {{\n{STORE}\n{LOAD}\n}}"), "insert_barriers"),
        """
        CHECK: scf.for
        CHECK-NEXT: gpu.barrier
        CHECK-NEXT: memref.store
        CHECK-NEXT: gpu.barrier
        CHECK-NEXT: memref.load
        """,
    )


def test_ordered_accesses_get_no_barrier():
    assert_left_alone(with_shared(f"{STORE}\n{LOAD}", "{gcg.ordered}"), "insert_barriers")
    assert_left_alone(with_shared(f"{STORE}\ngpu.barrier\n{LOAD}"), "insert_barriers")


def test_a_barrier_cannot_go_into_a_branch():
    assert_refused(
        with_shared(f"scf.if %flag {{\n{STORE}\n{LOAD}\n}}"), "insert_barriers", "scf.if", "cannot hold"
    )


def two_passes(start):
    def one(name):
        return f"""scf.for %i = {start} to %c128 step %c32 {{
          %x = {read("%in", 128, "32", "%i", "f32")}
          vector.store %x, %{name}[%i] : memref<128xf32>, vector<32xf32> }}\n"""

    return kernel("%in: memref<128xf32>, %a: memref<128xf32>, %b: memref<128xf32>", one("a") + one("b"))


def test_the_second_pass_over_a_row_reads_shared_memory():
    check(
        after(two_passes("%c0"), "cache_rows"),
        """
        CHECK: %[[ROW:.*]] = memref.alloc() : memref<128xf32, #gpu
        CHECK: %[[X:.*]] = vector.transfer_read %arg0
        CHECK-NEXT: vector.transfer_write %[[X]], %[[ROW]]
        CHECK: scf.for
        CHECK-NEXT: vector.transfer_read %[[ROW]]
        """,
    )
    assert_left_alone(two_passes("%c32"), "cache_rows")


def test_a_transpose_goes_through_padded_shared_memory():
    check(
        after(transpose(32, 32, threads=256, shared_bytes=8192), "transpose_in_shared_memory"),
        """
        CHECK: %[[SHARED:.*]] = memref.alloc() : memref<1056xf32
        CHECK-COUNT-4: memref.load %arg0
        CHECK-COUNT-4: memref.store %{{.*}}, %[[SHARED]]
        CHECK-NEXT: gpu.barrier
        CHECK: memref.load %[[SHARED]]
        CHECK: memref.store %{{.*}}, %arg1
        """,
    )


def test_a_load_in_the_results_order_is_not_staged():
    text = after(negation(shared_bytes=8192), "transpose_in_shared_memory")
    check(text, "CHECK-NOT: memref.alloc\nCHECK: vector.load\nCHECK-NOT: gpu.barrier")


def test_a_reduction_is_not_a_transpose():
    assert_refused(row_sum(), "transpose_in_shared_memory", "func.func", "must have a vector.transfer_write")
