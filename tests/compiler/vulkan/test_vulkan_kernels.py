"""The pipelines' kernels on a Vulkan driver, against NumPy. The numbers are whole, so results are exact."""

import numpy as np
import pytest
from checked import verdict_on
from compiled import DTYPES, random, whole_numbers
from compiler.directed.directed import Built
from compiler.directed.schedules import forall, product, schedule, serial, vectorized
from hypothesis import example, given, settings
from hypothesis import strategies as st
from programs import DYNAMIC, Function
from shaders import require_driver, shader, vulkan

from gpucodegen.errors import UserError
from gpucodegen.runtime.vulkan.device import VulkanBuffer

elements = st.sampled_from(["i8", "i16", "f16", "bf16", "f32", "i64", "f64"])
few = settings(max_examples=3)


def setup_module():
    require_driver()


def kind(element):
    return "i" if element[0] == "i" else "f"


@few
@given(elements, st.integers(1, 9), st.integers(1, 150), st.booleans())
@example("i8", 7, 37, False)  # Neighbouring threads store parts of one word.
@example("f16", 3, 64, True)
def test_elementwise(element, rows, columns, is_dynamic):
    f = Function()
    x, bias = f.argument([DYNAMIC if is_dynamic else rows, columns], element), f.argument([columns], element)
    kernel = shader(f.returning(f.apply(f"arith.add{kind(element)}", x, bias, subscripts="ab,b->ab")))
    a, b = whole_numbers((rows, columns), element), whole_numbers((columns,), element)
    kernel.check([a, b], a + b, exact=True)


@few
@given(elements, st.integers(33, 70), st.integers(33, 70))
@example("i8", 65, 35)
@example("i16", 2, 15)  # Fewer threads than there are banks.
def test_transposes_through_workgroup_memory(element, rows, columns):
    f = Function()
    kernel = shader(f.returning(f.transpose(f.argument([rows, columns], element), [1, 0])))
    x = random((rows, columns), element)
    kernel.check([x], x.T, exact=True)


@few
@given(elements, st.integers(1, 5), st.integers(40, 700), st.sampled_from([4, 8]))
@example("f64", 3, 513, 4)
def test_reductions_are_right_on_subgroups_as_large_as_a_warp_or_larger(element, rows, columns, lanes):
    target, f = vulkan(warp_size=min(lanes, require_driver().subgroup_size)), Function()
    op = "arith.maxsi" if kind(element) == "i" else "arith.maximumf"
    kernel = shader(f.returning(f.reduce(op, f.argument([rows, columns], element), [1], -9)), target)
    assert kernel.dispatches[0]["subgroup_size"] == target.warp_size
    x = random((rows, columns), element)
    kernel.check([x], x.max(1), exact=True)


@settings(max_examples=2)
@given(
    st.sampled_from([("f32", "f32"), ("f16", "f32"), ("f64", "f64")]), st.tuples(*[st.integers(5, 40)] * 3)
)
@example(("i8", "i32"), (19, 33, 45))
def test_matmul(types, sizes):
    (operand, total), (m, n, k), f = types, sizes, Function()
    a, b = f.argument([m, k], operand), f.argument([k, n], operand)
    kernel = shader(f.returning(f.contract("ik,kj->ij", a, b, (0, total))))
    assert kernel.pipelines == ["matmul_simt"]
    x, y = whole_numbers((m, k), operand), whole_numbers((k, n), operand, 1)
    np.testing.assert_array_equal(kernel(x, y)[0], x.astype(DTYPES[total]) @ y.astype(DTYPES[total]))


def test_a_serial_loop_may_make_no_trip_and_verify_agrees():
    f = Function()
    x = f.argument([3, DYNAMIC], "i32")
    body = """%twice = arith.addi %r0, %r0 : i32
        %next = arith.addi %twice, %x0 : i32
        linalg.yield %next : i32"""
    kernel = shader(f.returning(f.generic("ab->a", [x], body, (7, "i32"))))
    for columns in (0, 1, 20):
        values = whole_numbers((3, columns), "i32")
        digits = values @ 2 ** np.arange(columns)[::-1]
        kernel.check([values], (7 * 2**columns + digits).astype(np.int32), exact=True)
    assert str(verdict_on(kernel)).startswith("passed whole")


def test_a_schedule_whose_threads_meet_in_global_memory_and_mask_their_vectors():
    steps = forall([16, 16], "block", "yx"), forall([2, 2], "thread", "yx"), serial([0, 0, 2])
    text = schedule("linalg.matmul", *steps, vectorized([2, 2, 2]))
    assert (
        Built(product(21, 19, 7), "vulkan", text).verified().dispatches[0]["pipeline"] == "transform_dialect"
    )


def test_a_failed_assertion_is_reported():
    f = Function()
    body = """%zero = arith.constant 0 : i32
        %holds = arith.cmpi sge, %x0, %zero : i32
        cf.assert %holds, "a count is negative"
        linalg.yield %x0 : i32"""
    kernel = shader(f.returning(f.generic("a->a", [f.argument([3], "i32")], body, (0, "i32"))))
    counts = np.array([1, 2, 3], np.int32)
    kernel.check([counts], counts)
    with pytest.raises(UserError, match="a count is negative"):
        kernel(counts - 2)


@settings(max_examples=18)
@given(st.integers(0, 9), st.integers(1, 9), st.integers(0, 5))
def test_a_copy_leaves_the_bytes_around_it(offset, size, spare):
    driver, expected = require_driver(), np.arange(offset + size + spare, dtype=np.uint8)
    source, target = VulkanBuffer(driver, size), VulkanBuffer(driver, expected.size)
    source.write(np.arange(100, 100 + size, dtype=np.uint8))
    target.write(expected)
    target.copy_from(source, offset, size)
    expected[offset : offset + size] = range(100, 100 + size)
    np.testing.assert_array_equal(target.read(target.size), expected)


@pytest.mark.long
def test_sorts_scans_and_scatters():
    jax = pytest.importorskip("jax", reason="needs the jax extra")

    def work(x, at):
        return *jax.lax.top_k(x, 5), x.cumsum(1), x.at[at].add(x[at])

    x, at = whole_numbers((3, 4200), "f32"), np.arange(40, dtype=np.int32) % 3
    shader(jax.jit(work).lower(x, at).as_text()).check([x, at], *work(jax.numpy.asarray(x), at), exact=True)
