import math
from pathlib import Path

import numpy as np
import pytest
from compiled import Compiled, count_dispatches, random, whole_numbers
from programs import DYNAMIC, Function

KERNELS = Path(__file__).parents[3] / "kernels"


def reduction(op, shape, element, axes, start):
    f = Function()
    return f.returning(f.reduce(op, f.argument(shape, element), axes, start))


@pytest.mark.parametrize(
    "source",
    [
        reduction("arith.addf", (1 << 26,), "f32", [0], 0),
        reduction("arith.maximumf", (3, 9_999_991), "f16", [1], 0),
        reduction("arith.addf", (32768, 4096), "f32", [0], 0),
        (KERNELS / "reduction/jax_mean_squared_error_f32.mlir").read_text(),
    ],
    ids=["whole", "few rows", "columns", "mean squared error"],
)
def test_a_few_long_reductions_fill_the_gpu(source):
    partial, _ = Compiled(source, "sm_90").dispatches
    assert 400 <= math.prod(partial["grid"]) <= 8192


@pytest.mark.parametrize(
    ("shape", "axes", "target"),
    [
        ((1 << 16,), (0,), "sm_90"),
        ((257, 259), (0, 1), "gfx942"),
        ((3, 40_001), (1,), "sm_90"),
        ((3001, 40), (0,), "gfx942"),
        ((7, 2, 5001), (0, 2), "sm_90"),
    ],
)
def test_the_parts_cover_each_element_once_and_the_start_counts_once(shape, axes, target):
    x = whole_numbers(shape, "f32")
    kernel = Compiled(reduction("arith.addf", shape, "f32", axes, 1000), target)
    kernel.check([x], x.sum(axes) + np.float32(1000), exact=True)
    assert len(kernel.dispatches) == 2


@pytest.mark.parametrize(("target", "axes"), [("sm_90", (0, 1)), ("gfx942", (0,))])
def test_a_dynamic_length_is_split_too(target, axes):
    source = reduction("arith.maxsi", (DYNAMIC, DYNAMIC), "i32", axes, -5)
    assert count_dispatches(source) == 2
    kernel = Compiled(source, target)
    for shape in [(0, 3), (3, 0), (1, 1), (2048, 32), (2501, 37)]:
        x = random(shape, "i32")
        kernel.check([x], x.max(axes, initial=-5))
        kernel.check([-abs(x // 2) - 9], np.full_like(x.max(axes, initial=0), -5))


def test_the_producers_of_a_dynamic_sum_are_fused_into_its_parts():
    f = Function()
    a, b = (f.argument([DYNAMIC], "f32") for _ in "ab")
    source = f.returning(f.reduce("arith.addf", f.apply("math.absf", f.apply("arith.subf", a, b)), [0], 0))
    x, y = whole_numbers((70_001,), "f32"), whole_numbers((70_001,), "f32", seed=1)
    Compiled(source, "gfx942").check([x, y], abs(x - y).sum(), exact=True)
    assert count_dispatches(source) == 2


def test_what_is_spread_back_over_a_long_row_is_not_left_to_one_workgroup():
    f = Function()
    x = f.argument((2, 50_000), "f32")
    largest = f.reduce("arith.maximumf", x, [1], -np.inf)
    kernel = Compiled(f.returning(f.apply("arith.subf", x, largest, subscripts="ij,i->ij")), "sm_90")
    x = random(x.shape, "f32")
    kernel.check([x], x - x.max(1, keepdims=True), exact=True)
    assert math.prod(kernel.dispatches[-1]["grid"]) > 2


@pytest.mark.parametrize(
    ("op", "shape", "axes"),
    [
        ("arith.divf", (1 << 20,), [0]),
        ("arith.addf", (4096, 1 << 16), [1]),
        ("arith.addf", (DYNAMIC, DYNAMIC), [1]),
        ("arith.addf", (10_000,), [0]),
    ],
    ids=["not associative", "many rows", "dynamic rows", "short"],
)
def test_others_stay_whole(op, shape, axes):
    assert count_dispatches(reduction(op, shape, "f32", axes, 0)) == 1
