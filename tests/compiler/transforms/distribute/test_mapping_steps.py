"""Mapping parallel loops to workgroups and threads, and a CPU's steps."""

import pytest
from stepping import after, assert_left_alone, assert_refused, check, edited, kernel, negation, read, row_sum

OUT = "%out: memref<?x?xf32>"
STORE = "memref.store %f32, %out[%i, %j] : memref<?x?xf32>"
OUTSIDE = "memref.store %f32, %out[%c0, %c0] : memref<?x?xf32> // outside\nreturn"


def forall(sizes, unit=None, axes=("linear_dim_1", "linear_dim_0"), **config):
    mapping = f"{{mapping = [{', '.join(f'#gpu.{unit}<{axis}>' for axis in axes)}]}}" if unit else ""
    return kernel(OUT, f"scf.forall (%i, %j) in {sizes} {{\n{STORE}\n}} {mapping}", **config)


def test_a_workgroup_finds_its_tile_by_its_number():
    check(
        after(forall((8, 4), "block"), "map_to_workgroups"),
        """
        CHECK: gcg.launch = {block = [32, 1, 1], grid = [32, 1, 1]}
        CHECK-NOT: scf.for
        CHECK: %[[I:.*]] = affine.apply {{.*}}(s0 floordiv 4)>()[%block_id_x]
        CHECK: %[[J:.*]] = affine.apply {{.*}}(s0 mod 4)>()[%block_id_x]
        CHECK: memref.store %{{.*}}[%[[I]], %[[J]]]
        """,
    )


def test_a_persistent_workgroup_loops_over_tiles():
    text = after(forall((64, 4), "block", persistent=True), "map_to_workgroups", "sm_90")
    check(
        text,
        """
        CHECK: grid = ["min(256, compute_units)", 1, 1]
        CHECK: gpu.grid_dim x
        CHECK: scf.for %[[WAVE:.*]] = %c0
        CHECK: arith.muli {{.*}}%[[WAVE]]
        """,
    )


def test_a_clusters_workgroups_take_neighbouring_tiles():
    text = forall((8, 4), "block", workgroup_tile=[2, 2], cluster=[2, 1])
    check(
        after(text, "map_to_workgroups", "sm_90"),
        """
        CHECK: cluster = 2 : i64, grid = [32, 1, 1]
        CHECK: %[[RANK:.*]] = gpu.cluster_block_id x
        CHECK: %[[I:.*]] = affine.apply {{.*}}floordiv 8) * 2{{.*}}%[[RANK]]
        CHECK: memref.store %{{.*}}[%[[I]],
        """,
    )
    odd = forall((7, 4), "block", workgroup_tile=[2, 2], cluster=[2, 1])
    assert_refused(odd, "map_to_workgroups", "func.func", "a cluster that divides", "sm_90")


@pytest.mark.parametrize(
    ("step", "unit"),
    [
        ("map_to_workgroups", "block"),
        ("map_to_grid", "block"),
        ("map_to_threads", "thread"),
        ("collapse_and_tile", None),
    ],
)
def test_a_write_outside_the_parallel_loop_is_refused(step, unit):
    text = edited(forall((8, 4), unit, workgroup_tile=[32]), "return", OUTSIDE)
    assert_refused(text, step, "// outside", "must be inside the scf.forall")


def test_threads_beyond_the_tile_sit_out():
    check(
        after(forall((5, 4), "thread", workgroup_tile=[5, 4]), "map_to_threads"),
        """
        CHECK: %[[INSIDE:.*]] = arith.cmpi
        CHECK-NEXT: scf.if %[[INSIDE]]
        CHECK: (s0 mod 4)>()[%thread_id_x]
        CHECK-NEXT: memref.store
        """,
    )
    assert_refused(
        forall((9, 4), "thread", workgroup_tile=[8, 4]), "map_to_threads", "scf.forall", "iterations"
    )


def test_one_thread_runs_parallel_loops_serially():
    text = after(forall((8, 4), threads=1), "map_to_one_thread")
    check(text, "CHECK: grid = [1, 1, 1]\nCHECK-COUNT-2: scf.for %")
    assert_refused(forall((8, 4)), "map_to_one_thread", "func.func", "one thread")


def test_collapsed_loops_are_tiled_and_unrolled():
    check(
        after(forall((8, 16), workgroup_tile=[64]), "collapse_and_tile"),
        """
        CHECK: scf.forall (%{{[a-z0-9]*}}) in (2)
        CHECK-NEXT: scf.forall (%{{[a-z0-9]*}}) in (32)
        CHECK-COUNT-2: memref.store
        CHECK-NEXT: #gpu.thread
        CHECK-NEXT: #gpu.block
        """,
    )


FILL = kernel("%out: memref<8xf32>", "linalg.fill ins(%f32 : f32) outs(%out : memref<8xf32>)")


@pytest.mark.parametrize(("step", "loop"), [("to_loops", "scf.for"), ("to_plain_accesses", "scf.parallel")])
def test_linalg_ops_become_loops(step, loop):
    check(after(FILL, step), f"CHECK-NOT: linalg\nCHECK: {loop}\nCHECK-NEXT: memref.store")
    assert_left_alone(after(FILL, step), step)


def test_a_schedules_vectors_are_accessed_16_bytes_at_a_time():
    text = after(negation(8), "to_plain_accesses")
    check(text, "CHECK-COUNT-2: vector.load {{.*}}vector<4xf32>\nCHECK-COUNT-2: vector.store")
    assert_refused(negation(8192), "to_plain_accesses", "transfer_read", "tile this op further")


def test_a_static_mapping_becomes_the_grid():
    check(
        after(forall((8, 4), "block", "yx"), "map_to_grid"),
        "CHECK: grid = [4, 8, 1]\nCHECK: memref.store %{{.*}}[%block_id_y, %block_id_x]",
    )


def test_threads_share_a_schedules_loop_cyclically_and_the_first_does_the_rest():
    check(
        after(edited(forall((8, 8), "thread"), "return", OUTSIDE), "map_nested_foralls"),
        """
        CHECK: scf.for %{{.*}} to %c2
        CHECK:   memref.store
        CHECK: gpu.barrier
        CHECK-NEXT: scf.if
        CHECK-NEXT: memref.store
        """,
    )
    nobody = edited(forall((8, 8), "thread"), "dim_0>]", "dim_0>, #gpu.mask<0>]")
    assert_refused(nobody, "map_nested_foralls", "scf.forall", "leaves nothing to run it")


def test_warps_share_a_schedules_loop_and_each_ones_first_lane_stores():
    check(
        after(forall((2, 3), "warp", threads=128), "map_nested_foralls"),
        """
        CHECK: scf.for %{{.*}} to %c2
        CHECK:   s0 mod 32
        CHECK:   scf.if
        CHECK-NEXT: memref.store
        """,
    )


def test_an_op_that_names_a_routine_becomes_a_call():
    copy = 'linalg.copy {gcg.routine = "mine"} ins(%in : memref<8xf32>) outs(%out : memref<8xf32>)'
    text = kernel("%in: memref<8xf32>, %out: memref<8xf32>", copy)
    check(after(text, "call_routine"), "CHECK: llvm.func @{{.*}}mine\nCHECK: llvm.call\nCHECK-NOT: linalg")


def test_a_dispatch_without_a_routine_is_left_alone():
    assert_left_alone(FILL, "call_routine")


def masked_loop(length):
    return kernel(
        "%in: memref<200xf32>, %out: memref<200xf32>, %n: index",
        f"""%c200 = arith.constant 200 : index
        scf.for %i = %c0 to %c200 step %c32 {{
          %rest = arith.subi %c200, %i : index
          %mask = vector.create_mask {length} : vector<32xi1>
          %x = {read("%in", 200, "32", "%i", "f32").replace("%f32", "%f32, %mask")}
          vector.maskedstore %out[%i], %mask, %x : memref<200xf32>, vector<32xi1>, vector<32xf32>
        }}""",
    )


def test_a_cpus_loops_count_from_zero_by_one():
    text = after(masked_loop("%rest"), "to_serial_loops", "cpu")
    check(text, "CHECK: scf.for %[[N:.*]] = %c0{{.*}} to %c7 step %c1\nCHECK-NEXT: (s0 * 32)>()[%[[N]]]")
    assert_left_alone(edited(masked_loop("%rest"), "step %c32", "step %n"), "to_serial_loops", "cpu")


def test_only_the_partial_step_keeps_its_masks():
    check(
        after(masked_loop("%rest"), "peel_masked_steps to_register_accesses", "cpu"),
        """
        CHECK: scf.if
        CHECK-NOT: vector.create_mask
        CHECK: vector.load
        CHECK: vector.store
        CHECK: } else {
        CHECK: vector.create_mask
        CHECK: vector.maskedload
        """,
    )
    assert_left_alone(masked_loop("%n"), "peel_masked_steps", "cpu")


def test_a_cpu_reduces_by_halves():
    check(
        after(row_sum(), "to_register_accesses", "cpu"), "CHECK-COUNT-16: vector.shuffle\nCHECK-NOT: shuffle"
    )
    assert_refused(
        row_sum().replace("256", "96"), "to_register_accesses", "multi_reduction", "power of two", "cpu"
    )
