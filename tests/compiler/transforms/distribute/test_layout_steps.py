"""Layout assignment, the steps that set anchors for it, and vector distribution, which obeys it."""

import pytest
from stepping import (
    MFMA,
    WGMMA,
    after,
    assert_left_alone,
    assert_refused,
    attention,
    check,
    edited,
    matmul,
    negation,
    row_sum,
    transpose,
)

MMA_SUMS = (
    "threads: 4 x (0, 2), 8 x (1, 0); registers: 2 x (0, 1), 2 x (8, 0), 2 x (0, 8), 4 x (16, 0); run: 4"
)
OWN = "threads: 32 x (4); registers: 4 x (1), 2 x (128); run: 4"
PIPELINED = "coalesce_loops multi_buffer swizzle_or_pad pipeline_loads"


def with_layout(layout):
    return edited(after(negation(), "assign_layouts"), f'"{OWN}"', layout)


def test_a_tile_without_an_anchor_is_coalesced():
    check(
        after(negation(), "assign_layouts"),
        f"""
        CHECK-NOT: gcg.layout
        CHECK: vector.transfer_write {{{{.*}}}}"{OWN}"
        """,
    )


def test_the_accumulators_layout_reaches_the_loop_and_the_write():
    check(
        after(matmul(), "assign_layouts"),
        f"""
        CHECK: vector.transfer_write {{{{.*}}}}"threads: 4 x (0, 8), 8 x (1, 0); registers: 8 x (0, 1)
        CHECK: vector.contract {{{{.*}}}}"{MMA_SUMS}"
        CHECK: }} {{gcg.layout = "{MMA_SUMS}"
        CHECK-NEXT: vector.transfer_write {{{{.*}}}}"{MMA_SUMS}"
        """,
    )


def test_a_given_layout_is_an_anchor():
    given = "threads: 32 x (1); registers: 8 x (32); run: 1"
    text = edited(negation(), "arith.negf %x", f'arith.negf %x {{gcg.layout = "{given}"}}')
    check(after(text, "assign_layouts"), f'CHECK: vector.transfer_write {{{{.*}}}}"{given}"')


def test_assigned_layouts_are_left_alone():
    assert_left_alone(after(attention(), "chain_contractions assign_layouts"), "assign_layouts")


def test_a_tile_that_cannot_be_shared_is_refused():
    assert_refused(negation(200), "assign_layouts", "arith.negf", "cannot share evenly")


def test_a_transposed_read_gets_square_blocks_which_the_write_inherits():
    check(
        after(transpose(16, 32, vector_width=4), "transpose_in_registers assign_layouts"),
        """
        CHECK: transfer_read {{.*}}"threads: 4 x (4, 0), 8 x (0, 4); registers: 4 x (0, 1), 4 x (1, 0);
        CHECK: transfer_write {{.*}}"threads: 4 x (0, 4), 8 x (4, 0); registers: 4 x (1, 0), 4 x (0, 1);
        """,
    )
    assert_left_alone(negation(), "transpose_in_registers")
    assert_refused(
        transpose(2, 32, vector_width=4), "transpose_in_registers", "transfer_read", "at least the"
    )


def test_chained_contractions_hold_their_queries_as_a_left_operand():
    check(
        after(attention(), "chain_contractions"),
        """
        CHECK: transfer_read %arg0{{.*}}2 x (0, 1), 2 x (8, 0), 2 x (0, 8), 2 x (0, 16), 4 x (16, 0); run: 8
        CHECK: vector.contract {{.*}}gcg.chained = "scores"
        CHECK: vector.contract {{.*}}gcg.chained = "sums"
        """,
    )
    assert_left_alone(matmul(), "chain_contractions")
    by_columns = edited(attention(), "(m, k)>", "(k, m)>").replace("64x32xf16", "32x64xf16", 4)
    assert_refused(by_columns, "chain_contractions", "%scores =", "a row for each query")


def test_a_write_of_accumulators_is_staged_after_a_barrier():
    check(
        after(matmul(epilogue="staged"), "assign_layouts stage_epilogue"),
        """
        CHECK-NOT: gcg.epilogue
        CHECK: gpu.barrier
        CHECK-NEXT: vector.transfer_write {{.*}}gcg.epilogue = "staged"
        """,
    )


def test_other_writes_are_not_staged():
    assert_left_alone(after(matmul(), "assign_layouts"), "stage_epilogue")
    constant = edited(matmul(epilogue="staged"), "transfer_write %result", "transfer_write %zeros")
    assert_left_alone(after(constant, "assign_layouts"), "stage_epilogue")


def test_epilogue_staging_needs_layouts_and_an_instruction_that_suits_it():
    assert_refused(
        matmul(epilogue="staged"), "stage_epilogue", "write %result", "as assign_layouts leaves it"
    )
    assert_refused(matmul(epilogue="tma"), "assign_layouts stage_epilogue", "func.func", "a direct epilogue")


def test_a_thread_takes_its_runs():
    check(
        after(negation(), "assign_layouts distribute_vectors fold"),
        """
        CHECK: %[[FIRST:.*]] = affine.apply {{.*}}(s0 * 4)>()[%thread_id_x]
        CHECK-NEXT: vector.load %arg0[%[[FIRST]]] {{.*}} vector<4xf32>
        CHECK-NEXT: arith.negf
        CHECK-NEXT: vector.store %{{.*}}, %arg1[%[[FIRST]]]
        CHECK-NEXT: (s0 * 4 + 128)
        CHECK-NOT: gcg.layout
        """,
    )


def test_missing_layouts_are_assigned():
    assert after(negation(), "distribute_vectors") == after(negation(), "assign_layouts distribute_vectors")


def test_an_edited_layout_is_obeyed():
    check(
        after(with_layout('"threads: 32 x (8); registers: 8 x (1); run: 8"'), "distribute_vectors fold"),
        """
        CHECK: (s0 * 8)>()[%thread_id_x]
        CHECK: (s0 * 8 + 4)>()[%thread_id_x]
        CHECK: arith.negf %{{.*}} : vector<8xf32>
        """,
    )


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ('"threads: 64 x (4); registers: 4 x (1); run: 4"', "is for 64 threads"),
        ('"threads: 32 x (4); registers: 4 x (1); run: 4"', "each of the 256 positions"),
        ('"threads: 32 x (4); registers: 4 x (1), 2 x (64); run: 4"', "each of the 256 positions"),
        ('"threads: 32 x (8); registers: 8 x (1), 2 x (0); run: 4"', "in two registers"),
        ('"threads: 32 x (8); registers: 8 x (1); run: 3"', "does not divide"),
        ('"threads: 32 x (8, 0); registers: 8 x (1, 0); run: 4"', "like"),
        ("7", "like"),
        (f'["{OWN}", "{OWN}"]', "one gcg.layout for each"),
    ],
)
def test_a_wrong_layout_is_refused_at_its_line(layout, cause):
    assert_refused(with_layout(layout), "distribute_vectors", "vector.transfer_write", cause)


def test_instructions_refuse_layouts_that_they_cannot_follow():
    text = after(matmul(), f"{PIPELINED} assign_layouts")
    reordered = MMA_SUMS.replace("2 x (0, 1), 2 x (8, 0)", "2 x (8, 0), 2 x (0, 1)")
    assert_refused(edited(text, MMA_SUMS, reordered), "distribute_vectors", "vector.contract", "accumulators")
    down = edited(text, "registers: 8 x (0, 1), 8 x (8, 0)", "registers: 8 x (8, 0), 8 x (0, 1)")
    assert_refused(down, "distribute_vectors", "gcg.async", "adjacent elements of a row")


@pytest.mark.parametrize(
    ("target", "config", "checks"),
    [
        ("sm_80", {}, "CHECK: nvgpu.device_async_copy\nCHECK: nvgpu.ldmatrix\nCHECK-COUNT-16: nvvm.mma.sync"),
        ("gfx942", MFMA, "CHECK-COUNT-8: amdgpu.mfma"),
    ],
)
def test_a_contraction_becomes_its_instructions(target, config, checks):
    text = after(matmul(**config), f"{PIPELINED} assign_layouts distribute_vectors", target)
    check(text, f"{checks}\nCHECK-NOT: {{{{mma.sync|mfma|vector.contract}}}}")


def test_wgmma_needs_the_barriers_of_an_earlier_step():
    text = matmul(**WGMMA | {"threads": 128})
    assert_refused(text, "swizzle_or_pad distribute_vectors", "vector.contract", "their barriers", "sm_90")


def test_a_reduction_is_by_shuffles_and_then_across_the_warps():
    check(
        after(row_sum(threads=64), "assign_layouts distribute_vectors"),
        """
        CHECK: vector.load
        CHECK-COUNT-5: gpu.shuffle xor
        CHECK-NOT: gpu.shuffle
        CHECK: memref.store {{.*}}workgroup
        CHECK: vector.load {{.*}}workgroup>>, vector<2xf32>
        """,
    )
