"""cp.async, mbarriers and the copy engine, one rule at a time."""

import numpy as np
import pytest
from tiny_kernels import only, raises, sanitized, words

from gpucodegen.emulator import UnsupportedKernel

COMMIT = "call void @llvm.nvvm.cp.async.commit.group()"
WAIT = "call void @llvm.nvvm.cp.async.wait.group(i32 {})"
COPY = "call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %own, ptr addrspace(1) %a.i)"
READ = "%value = load i32, ptr addrspace(3) %own, align 4\nstore i32 %value, ptr addrspace(1) %b.i, align 4"
NUMBERS = np.arange(64, dtype=np.int32)

BARRIER_AT = "ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 16384)"
AWAIT = f"""
    br label %poll
  poll:
    %done = call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta({BARRIER_AT}, i32 0)
    br i1 %done, label %polled, label %poll
  polled:
"""
ARRIVE = f"call i64 @llvm.nvvm.mbarrier.arrive.shared({BARRIER_AT})"


def initialise(count):
    init = f"call void @llvm.nvvm.mbarrier.init.shared({BARRIER_AT}, i32 {count})"
    return only("eq i32 %tid, 0", init, "initialises") + "BARRIER\n"


def copied(*lines, **launch):
    return sanitized("\n".join(lines), [NUMBERS, words(64)], **launch)[1].tolist()


@pytest.mark.parametrize("size", [4, 8, 16])
def test_cp_async_fills_what_the_source_lacks_with_zeros(size):
    body = f"""
        %place = getelementptr [{size} x i8], ptr addrspace(3) @shared, i32 %tid
        %length = urem i32 %tid, {size + 1}
        call void @llvm.nvvm.cp.async.ca.shared.global.{size}.s(ptr addrspace(3) %place,
            ptr addrspace(1) %a.i, i32 %length)
        call void @llvm.nvvm.cp.async.wait.all()
        call void @llvm.memcpy(ptr addrspace(1) %b.i, ptr addrspace(3) %place, i64 {size}, i1 false)
    """
    source = np.random.default_rng(0).integers(1, 255, (64, size), np.uint8)
    _, out = sanitized(body, [source, np.ones_like(source)])
    np.testing.assert_array_equal(out, source * (np.arange(size) < np.arange(64)[:, None] % (size + 1)))


def test_a_wait_leaves_the_latest_groups_in_flight():
    assert copied(COPY, COMMIT, COMMIT, WAIT.format(1), READ) == NUMBERS.tolist()
    for early in ([COMMIT, WAIT.format(1)], [WAIT.format(0)]):
        assert copied(COPY, *early, READ, sanitize=False) == [-1] * 64
        with raises(
            "missing wait: it reads 4 bytes at offset 0 of shared memory, which an asynchronous copy"
        ):
            copied(COPY, *early, READ)


def test_a_wait_covers_only_the_threads_own_copies():
    with raises("thread 1: race: it reads"):
        copied(COPY, COMMIT, WAIT.format(0), "load i32, ptr addrspace(3) @shared, align 4")
    with raises("thread 5: missing wait"):
        copied(COPY, COMMIT, only("ne i32 %tid, 5", WAIT.format(0)), "BARRIER", READ)


def test_copies_can_arrive_on_an_mbarrier():
    arrive = f"call void @llvm.nvvm.cp.async.mbarrier.arrive.noinc.shared({BARRIER_AT})"
    assert copied(initialise(64), COPY, arrive, AWAIT, READ) == NUMBERS.tolist()
    with raises("missing wait"):
        copied(initialise(64), COPY, arrive, "BARRIER", READ)


def test_a_poll_may_give_up_so_that_its_thread_can_end_the_phase():
    peek = f"%early = call i1 @llvm.nvvm.mbarrier.test.wait.parity.scope.cta.space.cta({BARRIER_AT}, i32 0)"
    report = "%flag = zext i1 %early to i32\nstore i32 %flag, ptr addrspace(1) %b.i, align 4"
    assert copied(initialise(64), peek, ARRIVE, AWAIT, report) == [0] * 64


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([initialise(65), ARRIVE, AWAIT], "whose phase 0 lacks 1 of 65 arrivals and 0 bytes"),
        ([initialise(0)], "an mbarrier's count must be from 1"),
        ([AWAIT], "read of unwritten memory: 8 bytes at offset 16384"),
        (
            [initialise(64), f"store i64 0, {BARRIER_AT}, align 8\nBARRIER", ARRIVE],
            "there is no mbarrier at offset",
        ),
        ([initialise(64), AWAIT.replace("i32 0)", "i32 3)")], "parity must be 0 or 1"),
    ],
)
def test_misused_mbarriers(lines, message):
    with raises(message):
        copied(*lines)


MATRIX = np.arange(1, 12 * 40 + 1, dtype=np.int32).reshape(12, 40)


def tensor_map(**changes):
    fields = {"buffer": 0, "type": "i32", "offset": 0, "shape": [12, "s0"], "strides": [40, 1]}
    return fields | {"box": [8, 8], "swizzle": 0} | changes


def load_box(row=0, column=0, offset=0, wait=AWAIT, **changes):
    """Returns the 64 words that land in shared memory."""
    start = f"""
        %box = getelementptr i8, ptr addrspace(3) @shared, i32 {offset}
        call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta({BARRIER_AT}, i32 256)
        call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.2d(ptr addrspace(3) %box,
            {BARRIER_AT}, ptr %map0, i32 {column}, i32 {row}, i64 0, i1 false)
    """
    body = initialise(1) + only("eq i32 %tid, 0", start) + (wait and wait + READ)
    return sanitized(body, [MATRIX, words(64)], [38], tensor_maps=[tensor_map(**changes)])[1].reshape(8, 8)


@pytest.mark.parametrize(("row", "column"), [(2, 4), (-3, -4), (7, 32), (20, 0), (0, 40), (0, -12)])
def test_a_box_reads_zeros_outside_the_tensor(row, column):
    padded = np.pad(MATRIX[:, :38], 20)
    np.testing.assert_array_equal(load_box(row, column), padded[20 + row :, 20 + column :][:8, :8])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"column": 2}, "misaligned box at column 2"),
        ({"offset": 64}, "misaligned box at offset 64 of shared memory"),
        ({"row": 8, "shape": [16, 40]}, "out-of-bounds access of 32 bytes at offset 1920 of buffer 0"),
        (
            {"shape": [1, 12, 40], "strides": [480, 40, 1], "box": [1, 8, 8]},
            "2 coordinates to a tensor map of rank 3",
        ),
        ({"wait": ""}, "the workgroup exits while this copy is in flight"),
    ],
)
def test_misused_boxes(arguments, message):
    with raises(message):
        load_box(**arguments)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strides": [38, 1]}, "each stride must be a multiple of 16"),
        ({"strides": [40, 2]}, "its last stride must be 1"),
        ({"shape": [0, 40]}, "each size must be from 1 to 2^31"),
        ({"box": [257, 8]}, "each side of its box must be from 1 to 256"),
        ({"box": [8, 6]}, "rows of 24 bytes, which must be a multiple of 16"),
        ({"box": [8, 16], "swizzle": 32}, "no longer than the swizzle"),
        ({"box": [8, 4], "swizzle": 32}, "must fill its swizzle of 32"),
        ({"box": [8]}, "must have one rank"),
        ({"offset": 2}, "tensor map 0 of tiny is not valid: it must start at a multiple of 16 bytes"),
    ],
)
def test_maps_that_the_driver_would_refuse(changes, message):
    with raises(message, UnsupportedKernel):
        sanitized("", [MATRIX], [38], tensor_maps=[tensor_map(**changes)])


def store_box(row, column, grid=(1,), **changes):
    store = f"""
        call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.2d(ptr addrspace(3) @shared, ptr %map0,
            i32 {column}, i32 {row}, i64 0, i1 false)
        call void @llvm.nvvm.cp.async.bulk.commit.group()
        call void @llvm.nvvm.cp.async.bulk.wait.group(i32 0)
    """
    fill = "store i32 %tid, ptr addrspace(3) %own, align 4\nBARRIER\ncall void @llvm.nvvm.fence.proxy.async()"
    maps = [tensor_map(**changes)]
    return sanitized(fill + only("eq i32 %tid, 0", store), [MATRIX], [38], grid=grid, tensor_maps=maps)[0]


def test_a_stored_box_is_cut_to_the_tensor():
    expected = MATRIX.copy()
    expected[7:, 32:38] = NUMBERS.reshape(8, 8)[:5, :6]
    np.testing.assert_array_equal(store_box(6, 32, offset=40, shape=[11, "s0"]), expected)
    with raises("cannot start at a negative coordinate"):
        store_box(-1, 0)
    with raises("race between workgroups: it writes 32 bytes"):
        store_box(0, 0, grid=[2])
