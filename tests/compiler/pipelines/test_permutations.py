import numpy as np
import pytest
from compiled import VENDORS, Compiled, random
from hypothesis import given, settings
from hypothesis import strategies as st
from memory_bound import WAVES, Built, conflicts, packing, permutation
from programs import DYNAMIC, Function

ELEMENTS = st.sampled_from(["f16", "f32", "i8", "f64"])


@st.composite
def permutations(draw):
    """With a cast before, and an operand in the result's order after."""
    shape = draw(st.lists(st.sampled_from([2, 3, 4, 7, 8]), min_size=1, max_size=3))
    shape.insert(draw(st.integers(0, len(shape))), draw(st.sampled_from([33, 64, 150, DYNAMIC])))
    order = draw(st.permutations(range(len(shape))).filter(lambda order: order[-1] != len(shape) - 1))
    f, element = Function(), draw(ELEMENTS)
    x = f.argument(shape, element)
    if element == "f16" and draw(st.booleans()):
        x = f.apply("arith.extf", x, to="f32")
    x = f.transpose(x, order)
    return f.returning(
        f.apply("arith.subi" if element == "i8" else "arith.subf", x, f.argument(x.shape, x.element))
    )


@settings(max_examples=4)
@given(permutations(), st.sampled_from(WAVES))
def test_any_sides_in_any_order(source, target):
    assert set(Built(source, target).verified().pipelines) == {"transpose"}


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize(
    ("shape", "order", "element"),
    [
        ([2, 3, 4096], [0, 2, 1], "f16"),
        ([2, 4096, 3], [0, 2, 1], "f32"),
        ([256, 256], [1, 0], "i8"),
        ([64, 64, 4], [1, 0, 2], "f32"),
    ],
)
def test_small_sides_move_16_bytes_at_a_time_without_conflicts(target, shape, order, element):
    [profile] = Built(permutation(shape, order, element), target).profiles()
    traffic = profile.counts.global_memory
    assert traffic.bytes_moved == traffic.bytes_needed
    assert traffic.bytes_asked == traffic.requests * 16 * (32 if target == "sm_90" else 64)
    assert conflicts(profile) == 0


def test_odd_sides_are_coalesced_without_conflicts():
    [profile] = Built(permutation([301, 503], [1, 0], "f32"), "sm_90").profiles()
    assert profile.counts.global_memory.efficiency > 0.78  # A misaligned warp touches five sectors for four.
    assert conflicts(profile) == 0


def test_a_tensor_is_read_in_two_orders_for_two_results():
    f, x = Function(), random((37, 37), "f32")
    argument = f.argument(x.shape, "f32")
    turned = f.transpose(argument, [1, 0])
    source = f.returning(*(f.apply(op, turned, argument) for op in ("arith.subf", "arith.addf")))
    assert Compiled(source, "gfx942").check([x], x.T - x, x.T + x).pipelines == ["transpose"]


@st.composite
def packings(draw):
    shape = [draw(st.sampled_from(each)) for each in ([2, 3], [16, 21, 50], [24, 35, 64])]
    dims = draw(st.sampled_from([[1, 2], [2, 1], [1], [2, 0]]))
    tiles = [draw(st.sampled_from([8, 2, 1, 6, 16])) for _ in dims]
    outer = draw(st.sampled_from([[0, 2, 1], [2, 0, 1], [1, 0, 2]]))
    return packing(draw(st.sampled_from(["pack", "unpack"])), shape, dims, tiles, outer, draw(ELEMENTS))


@settings(max_examples=4)
@given(packings(), st.sampled_from(WAVES))
def test_any_packing_with_padding_and_outer_permutations(source, target):
    assert Built(source, target).verified().pipelines == ["pack_unpack"]


def test_packing_and_unpacking_match_numpy():
    x = random((21, 35), "f32")
    tiles = np.pad(x, [(0, 3), (0, 1)], constant_values=3).reshape(3, 8, 18, 2).transpose(2, 0, 3, 1).copy()
    for op, given_, expected in (("pack", x, tiles), ("unpack", tiles, x)):
        source = packing(op, x.shape, [1, 0], [2, 8], [1, 0], "f32")
        assert Compiled(source, "sm_90").check([given_], expected, exact=True).pipelines == ["pack_unpack"]


@pytest.mark.parametrize("op", ["pack", "unpack"])
def test_narrow_tiles_waste_no_sector(op):
    [profile] = Built(packing(op, [512, 512], [1, 0], [8, 2], [1, 0], "f16"), "sm_90").profiles()
    assert profile.counts.global_memory.bytes_moved == 2 * 512 * 512 * 2
    assert conflicts(profile) == 0
