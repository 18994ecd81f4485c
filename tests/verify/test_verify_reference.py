"""The reference against NumPy: its values, its tolerances, and its tiles."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Function
from verified_sources import accepts, mapped, matmul, normal, reduction

from gpucodegen.errors import UserError
from gpucodegen.verify.boxes import clusters, points_of, reshaped, slices, volume
from gpucodegen.verify.memory import repeated, sparse_zeros, true_positions
from gpucodegen.verify.reference.function import NoReference, Reference

MOVEMENTS = (Path(__file__).parent / "movements.mlir").read_text()


@pytest.mark.parametrize("values", ["normal", "positive", "sorted", "wide", "constant"])
def test_a_sum_in_any_order_is_accepted(values):
    x = normal(200, 3000)
    x = {
        "normal": x,
        "positive": abs(x),
        "sorted": np.sort(x),
        "wide": x * np.exp(4 * x[::-1]),
        "constant": np.repeat(x[:, :1], 3000, axis=1),
    }[values]
    orders = [
        np.cumsum(x, axis=1)[:, -1],
        np.cumsum(x[:, ::-1], axis=1)[:, -1],
        np.cumsum(x.reshape(200, -1, 8), axis=1)[:, -1].sum(axis=1),
    ]
    assert all(accepts(reduction(200, 3000, "f32"), [x], order) for order in orders)


def test_a_half_contraction_must_sum_in_f32():
    a, b = normal(8, 512, dtype=np.float16), normal(512, 8, dtype=np.float16)
    source = matmul(8, 8, 512, "f16", "f16")
    assert accepts(source, [a, b], (a.astype(np.float32) @ b.astype(np.float32)).astype(np.float16), "f16")
    assert not accepts(source, [a, b], np.cumsum(a[:, :, None] * b, axis=1)[:, -1], "f16")


def test_a_cast_must_round_to_nearest_and_overflow():
    x = np.concatenate([normal(496), [3.4e38, -1e-40, np.nan, 1 + 2**-8]]).astype(np.float32)
    source = mapped("%y = arith.truncf %x0 : f32 to bf16", "f32", result="bf16")
    assert accepts(source, [x], x.astype(ml_dtypes.bfloat16), "bf16")
    assert not accepts(source, [x], (x.view(np.uint32) >> 16).astype(np.uint16), "bf16")


def test_cancellation_widens_only_its_own_elements():
    source = mapped(
        "%p = arith.mulf %x0, %x0 fastmath<contract> : f32\n %y = arith.subf %p, %x1 : f32", "f32", "f32"
    )
    x = np.full(500, 1000.1, np.float32)
    x[250:] = 0.1
    y = x * x
    fused = (x.astype(np.float64) ** 2 - y).astype(np.float32)
    assert accepts(source, [x, y], fused) and accepts(source, [x, y], x * x - y)
    fused[300] += 1e-7
    assert not accepts(source, [x, y], fused)


@pytest.mark.parametrize(
    "step",
    [
        "%y = arith.fptosi %e : f32 to i32",
        "%f = math.floor %e : f32\n %y = arith.fptosi %f : f32 to i32",
        "%two = arith.constant 2.0 : f32\n %c = arith.cmpf oge, %e, %two : f32\n"
        "%a = arith.constant 1 : i32\n %b = arith.constant 2 : i32\n %y = arith.select %c, %b, %a : i32",
    ],
    ids=["cast", "floor", "comparison"],
)
def test_rounding_may_tip_a_decision_only_where_it_is_close(step):
    source = mapped(f"%e = math.exp %x0 : f32\n {step}", "f32", result="i32", shape=(3,))
    x = np.log(np.array([2, 2, 2.001], np.float32))
    assert accepts(source, [x], np.array([1, 2, 2], np.int32), "i32")
    assert not accepts(source, [x], np.array([1, 2, 1], np.int32), "i32")


@pytest.fixture(scope="module")
def movements():
    x, w = normal(6, 10, 4), normal(3, 4)
    reference = Reference(MOVEMENTS, "main", [x.shape, w.shape])
    return reference, [x, w], reference.evaluate([x, w]).results[0]


def test_movements_match_numpy(movements):
    _, (x, w), result = movements
    joined = np.concatenate([x[1::2, 2:9], x[:3, ::-1][:, :5]], axis=1)
    rows = np.pad(joined.astype(np.float64), [(0, 0), (2, 1), (0, 0)], constant_values=2)
    windows = np.lib.stride_tricks.sliding_window_view(rows, 3, axis=1)[:, ::2]
    powers = np.exp(np.einsum("bpck,kc->pbc", windows, w).reshape(14, 6))
    np.testing.assert_allclose(result.real, powers / powers.sum(axis=1, keepdims=True), rtol=1e-12)


def boxes_in(shape):
    sides = [st.lists(st.integers(0, n), min_size=2, max_size=2, unique=True) for n in shape]
    return st.tuples(*(side.map(lambda ends: range(*sorted(ends))) for side in sides))


@settings(max_examples=36)
@given(boxes_in((14, 6)))
def test_a_tile_equals_that_part_of_the_whole(movements, box):
    reference, inputs, result = movements
    np.testing.assert_array_equal(reference.evaluate(inputs, [box]).results[0], result[slices(box)])


def test_a_tile_costs_only_its_share():
    reference = Reference(matmul(2**17, 2**17, 8, "f32"), "main", [(2**17, 8), (8, 2**17)])
    a, b = np.ones((2**17, 8), np.float32), np.ones((8, 2**17), np.float32)
    box = (range(70_000, 70_002), range(5, 8))
    assert reference.cost([box]) < 1000
    assert reference.evaluate([a, b], [box]).results[0].real.tolist() == [[8] * 3] * 2  # Of 270 GB.


SHAPES = st.sampled_from([(24,), (4, 6), (6, 4), (2, 3, 4), (1, 24, 1), (2, 1, 12), (3, 2, 2, 2)])


@given(SHAPES.flatmap(lambda shape: st.tuples(st.just(shape), boxes_in(shape))), SHAPES)
def test_a_reshaped_box_holds_its_elements_and_keeps_the_axes_that_it_can(shape_and_box, new_shape):
    shape, box = shape_and_box
    points = points_of(np.arange(24).reshape(shape)[slices(box)].ravel(), new_shape)
    sides = reshaped(box, shape, new_shape)
    assert all(set(axis) <= set(side) for axis, side in zip(points.T, sides, strict=True))
    if shape == new_shape or volume(box) == 1:
        assert volume(sides) == volume(box)


@given(st.sets(st.integers(0, 209)))
def test_clusters_hold_each_point_once_and_are_dense(positions):
    points = points_of(np.array(sorted(positions), np.int64), (5, 6, 7))
    found = list(clusters(points))
    assert sorted(point for _, group in found for point in group.tolist()) == points.tolist()
    assert all(volume(box) < 2 * len(group) for box, group in found)


def test_sparse_and_repeated_arrays():
    flags, marked = sparse_zeros((2**33,), bool), [5, 4096, 2**32 + 1, 2**33 - 1]
    flags[marked] = True
    assert true_positions(flags[3:]).tolist() == [each - 3 for each in marked]
    period = np.arange(3 * 2**16, dtype=np.int32)
    assert repeated(period, (2**14, 2**14))[-1, -1] == (2**28 - 1) % period.size


def test_what_upstream_cannot_lower_is_an_error():
    source = "func.func private @f(f32) -> f32\n" + mapped("%y = func.call @f(%x0) : (f32) -> f32", "f32")
    with pytest.raises(NoReference, match="cannot build a reference for main"):
        Reference(source, "main", [(500,)]).evaluate([np.zeros(500, np.float32)])


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_the_bits_of_a_narrow_float(name, dtype):
    x = np.concatenate([normal(495), [0.0, -0.0, 1e-7, -np.inf, 65504]]).astype(dtype)
    source = mapped(f"%y = arith.bitcast %x0 : {name} to i16", name, result="i16")
    assert np.array_equal(Reference(source, "main", [x.shape]).evaluate([x]).results[0], x.view(np.int16))


def test_ops_that_upstream_does_not_lower():
    source = """func.func @main(%x: tensor<5x4xf32>, %at: tensor<3x1xi32>) -> tensor<3x5xui32> {
      %picked = tensor.gather %x[%at] gather_dims([1]) : (tensor<5x4xf32>, tensor<3x1xi32>) -> tensor<3x5xf32>
      %bits = tensor.bitcast %picked : tensor<3x5xf32> to tensor<3x5xui32>
      return %bits : tensor<3x5xui32>
    }"""
    x, at = normal(5, 4), np.array([[3], [0], [2]], np.int32)
    (result,) = Reference(source, "main", [x.shape, at.shape]).evaluate([x, at]).results
    assert np.array_equal(result, x.view(np.int32).T[at[:, 0]])


def test_a_tensor_that_the_machine_has_no_room_for_is_an_error():
    f = Function()
    x = f.argument((2**24,), "f32")
    reference = Reference(f.returning(f.apply("arith.mulf", x, x, subscripts="i,j->ij")), "main", [(2**24,)])
    with pytest.raises(UserError, match="no room"):
        reference.evaluate([np.zeros(2**24, np.float32)], [(range(1), range(1))])
