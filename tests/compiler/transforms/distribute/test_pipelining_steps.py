"""Loop coalescing, multi-buffering, software pipelining and warp specialisation."""

import pytest
from stepping import (
    K_LOOP,
    MFMA,
    WGMMA,
    after,
    assert_left_alone,
    assert_refused,
    attention,
    check,
    edited,
    matmul,
    row_sum,
)

BUFFERED = "coalesce_loops multi_buffer swizzle_or_pad"
SUMS = "vector<64x16xf32>"
NESTED = (
    f"scf.for %i = %c0 to %c3 step %c1 iter_args(%outer = %zeros) -> {SUMS} {{\n"
    f"%inner = {K_LOOP.replace('%zeros', '%outer')}",
    f"scf.yield %next : {SUMS} }}\nscf.yield %inner : {SUMS} }}",
)


def hopper(**config):
    return edited(matmul(**WGMMA | config), "gcg.config", "gcg.launch = {}, gcg.config")


def for_three_tiles(text):
    text = edited(text, "%result =", "scf.for %tile = %c0 to %c3 step %c1 {\n%result =")
    return edited(text, "return", "}\nreturn")


@pytest.mark.parametrize("step", ["coalesce_loops", "multi_buffer", "pipeline_loads", "pipeline_products"])
@pytest.mark.parametrize(
    "text", [row_sum(), attention(is_looped=False)], ids=["reduction", "one step of keys"]
)
def test_a_dispatch_without_a_main_loop_is_left_alone(text, step):
    assert_left_alone(text, step)


def test_nested_loops_become_one_that_counts_steps():
    check(
        after(matmul(NESTED), "coalesce_loops"),
        """
        CHECK: scf.for %[[STEP:.*]] = %c0 to %c12 step %c1
        CHECK-NOT: scf.for
        CHECK: %[[K:.*]] = affine.apply {{.*}}(s0 mod 4) * 32)>()[%[[STEP]]]
        CHECK: vector.transfer_read %arg0[%c0, %[[K]]]
        CHECK: vector.contract
        """,
    )


def test_a_product_without_a_loop_gets_one_with_its_writes_inside():
    text = matmul(("arith.constant true", ""))
    text = text.replace("%result = arith", "%unused = arith").replace("%next", "%result")
    check(
        after(text.replace("%k]", "%c0]").replace("%sums", "%zeros"), "coalesce_loops"),
        """
        CHECK: scf.for %{{.*}} = %c0 to %c1 step %c1
        CHECK-COUNT-2: vector.transfer_write
        CHECK-NEXT: vector.transfer_read
        CHECK-NEXT: vector.contract
        """,
    )


def test_an_inner_loop_whose_length_changes_is_not_coalesced():
    text = edited(matmul(NESTED), "to %c128", "to %i")
    assert_refused(text, "coalesce_loops", "scf.for %k", "no outer loop changes")


def test_steps_take_the_slots_in_turn():
    check(
        after(matmul(), "coalesce_loops multi_buffer"),
        """
        CHECK: memref.alloc() : memref<3x16x32xf16
        CHECK-NEXT: %[[A:.*]] = memref.alloc() : memref<3x64x32xf16
        CHECK-NOT: memref.alloc
        CHECK: scf.for %[[STEP:.*]] = %c0
        CHECK: %[[SLOT:.*]] = affine.apply {{.*}}(s0 mod 3)>()[%[[STEP]]]
        CHECK-NEXT: vector.transfer_write %{{.*}}, %[[A]][%[[SLOT]], %c0, %c0]
        CHECK-NEXT: vector.transfer_read %[[A]][%[[SLOT]], %c0, %c0]
        """,
    )


def test_the_slots_go_on_from_tile_to_tile():
    check(after(for_three_tiles(matmul()), "coalesce_loops multi_buffer"), "CHECK: ((s0 + s1 * 4) mod 3)")


def test_attention_multi_buffers_its_keys_and_values():
    check(
        after(attention(), "coalesce_loops multi_buffer"),
        "CHECK-COUNT-2: memref.alloc() : memref<3x32x32xf16",
    )


def test_each_step_refuses_a_loop_that_the_one_before_has_not_prepared():
    assert_refused(matmul(), "multi_buffer", "vector.contract", "as coalesce_loops leaves it")
    assert_refused(matmul(), "coalesce_loops pipeline_loads", "transfer_write", "as multi_buffer leaves it")
    assert_refused(hopper(), "coalesce_loops specialize_warps", "transfer_write", "as multi_buffer", "sm_90")


def test_a_buffer_with_two_readers_is_not_multi_buffered():
    text = edited(matmul(), "%next =", "%twice = arith.negf %a_tile : vector<64x32xf16>\n%next =")
    assert_refused(text, "coalesce_loops multi_buffer", "vector.contract", "of their own")


def test_copies_start_two_steps_ahead():
    check(
        after(matmul(), f"{BUFFERED} pipeline_loads"),
        """
        CHECK-COUNT-2: memref.alloc() {gcg.ordered
        CHECK-COUNT-2: vector.transfer_write {{.*}}[%c0, %c0, %c0] {gcg.async
        CHECK-NEXT: nvvm.cp.async.commit.group
        CHECK-COUNT-2: vector.transfer_write {{.*}}[%c1, %c0, %c0] {gcg.async
        CHECK-NEXT: nvvm.cp.async.commit.group
        CHECK-NEXT: scf.for
        CHECK-NEXT: nvvm.cp.async.wait.group 1
        CHECK-NEXT: gpu.barrier
        CHECK: scf.if
        CHECK: (s0 + 2) mod 3
        CHECK-COUNT-2: vector.transfer_write {{.*}} {gcg.async
        CHECK: nvvm.cp.async.commit.group
        CHECK-NOT: vector.transfer_write
        CHECK: scf.yield
        """,
    )


def test_loads_through_registers_straddle_the_products():
    check(
        after(matmul(**MFMA, stages=1), f"{BUFFERED} pipeline_loads", "gfx942"),
        """
        CHECK: scf.for
        CHECK-NEXT: gpu.barrier
        CHECK: %[[A:.*]] = vector.transfer_read %arg0{{.*}} {gcg.early
        CHECK: vector.contract
        CHECK-NEXT: gpu.barrier
        CHECK-NEXT: vector.transfer_write %[[A]]
        """,
    )


def test_pipelining_refuses_what_it_cannot_run_ahead():
    steps = f"{BUFFERED} pipeline_loads"
    assert_refused(matmul(), steps, "func.func", "only loads by registers", "gfx942")
    assert_refused(for_three_tiles(matmul()), steps, "scf.for %k", "must not be repeated")
    slots = edited(after(matmul(), BUFFERED), "s0 mod 3", "s0 mod 2")
    assert_refused(slots, "pipeline_loads", "transfer_write", "next of 3 slots")


def test_products_are_waited_for_a_step_later():
    check(
        after(hopper(), f"{BUFFERED} pipeline_products", "sm_90"),
        """
        CHECK: vector.contract {{.*}} {gcg.async}
        CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 1
        CHECK-NEXT: scf.yield
        CHECK-NEXT: }
        CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 0
        """,
    )


@pytest.mark.parametrize("text", [matmul(), attention(**WGMMA)], ids=["synchronous", "read in their step"])
def test_other_products_are_left_alone(text):
    assert_left_alone(after(text, BUFFERED), "pipeline_products", "sm_90")


def test_a_steps_softmax_runs_under_the_last_steps_second_product():
    text = edited(attention(**WGMMA, overlaps_softmax=True), "gcg.config", "gcg.launch = {}, gcg.config")
    check(
        after(text, f"{BUFFERED} specialize_warps overlap_softmax", "sm_90"),
        """
        CHECK: } else {
        CHECK: vector.contract
        CHECK: vector.multi_reduction
        CHECK: scf.for %{{.*}} = %c0{{.*}} to %c3
        CHECK-COUNT-2: vector.contract {{.*}} {gcg.async}
        CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 1
        CHECK:   vector.multi_reduction
        CHECK:   nvvm.wgmma.wait.group.sync.aligned 0
        CHECK:   scf.yield
        CHECK: vector.contract
        """,
    )
    assert_refused(text, f"{BUFFERED} overlap_softmax", "scf.for", "as specialize_warps leaves it", "sm_90")


def test_running_products_may_not_be_read():
    text = edited(hopper(), "scf.yield %next", f"%negated = arith.negf %next : {SUMS}\nscf.yield %negated")
    assert_refused(text, f"{BUFFERED} pipeline_products", "vector.contract", "uses the sums", "sm_90")


@pytest.mark.parametrize(("steps", "freed"), [("", "(s1 mod 3)"), ("pipeline_products", "((s1 + 2) mod 3)")])
def test_a_producer_fills_each_slot_and_the_consumers_free_it(steps, freed):
    check(
        after(hopper(), f"{BUFFERED} {steps} specialize_warps", "sm_90"),
        f"""
        CHECK-COUNT-6: nvvm.mbarrier.init
        CHECK: gpu.barrier
        CHECK: scf.if
        CHECK:   scf.for
        CHECK:     nvvm.mbarrier.try_wait.parity
        CHECK:     nvvm.mbarrier.arrive.expect_tx %[[FULL:.*]], %c5120_i32
        CHECK-COUNT-2: nvvm.cp.async.bulk.tensor{{{{.*}}}} %[[FULL]], box
        CHECK: }} else {{
        CHECK:   scf.for
        CHECK:     nvvm.mbarrier.try_wait.parity
        CHECK-NOT: vector.transfer_write
        CHECK:     vector.contract
        CHECK:     (s0 + {freed} * 8 + 24)
        CHECK:     nvvm.mbarrier.arrive
        CHECK:   vector.transfer_write
        CHECK: gcg.threads = [128, 128]
        """,
    )


def test_a_producer_without_tma_writes_tiles_and_signals_for_itself():
    check(
        after(hopper(loads=["async", "registers"]), f"{BUFFERED} specialize_warps", "sm_90"),
        """
        CHECK: vector.transfer_read %arg1{{.*}} {gcg.early
        CHECK: nvvm.mbarrier.try_wait.parity
        CHECK: vector.transfer_write {{.*}} {gcg.async
        CHECK: nvvm.cp.async.wait.group 1
        CHECK: nvvm.fence.proxy
        CHECK: nvvm.mbarrier.arrive
        CHECK: } else {
        """,
    )


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"stages": 1}, "at least 2 stages"),
        ({"threads": 128}, "one more"),
        ({"shared_layout": "padded"}, "swizzled"),
    ],
)
def test_roles_need_slots_threads_and_a_swizzle(config, cause):
    assert_refused(hopper(**config), f"{BUFFERED} specialize_warps", "func.func", cause, "sm_90")


def test_a_dispatch_without_products_has_no_roles():
    assert_left_alone(row_sum(), "specialize_warps", "sm_90")
