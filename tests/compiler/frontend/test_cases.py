from pathlib import Path

import numpy as np
import pytest
from checked import needs_jax
from compiled import FAMILIES, MATRIX_PIPELINES, Compiled, count_dispatches, imported
from ml_dtypes import bfloat16

CASES = Path(__file__).parents[2] / "cases"
WITH_DATA = sorted(str(data.parent.relative_to(CASES)) for data in CASES.glob("*/*/data.npz"))
SEMANTICS = [case for case in WITH_DATA if case.startswith("semantics/")]
PROGRAMS = [case for case in WITH_DATA if case not in SEMANTICS]
HALF_MATMULS = ("exported/matmul_f16", "exported/linear_bf16")


def source(case):
    return (CASES / case / "kernel.mlir").read_text()


def arrays(case, prefix):
    data = np.load(CASES / case / "data.npz")
    found = (data[f"{prefix}{number}"] for number in range(sum(name.startswith(prefix) for name in data)))
    return [array.view(bfloat16) if array.dtype == np.uint16 else array for array in found]


def targets(number, case):
    """Each in turn, and all where the matrix unit matters."""
    return FAMILIES if case in HALF_MATMULS else [FAMILIES[number % len(FAMILIES)]]


@pytest.mark.parametrize(
    ("case", "target"), [(case, target) for n, case in enumerate(PROGRAMS) for target in targets(n, case)]
)
def test_a_case_gives_its_expected_values_in_parallel(case, target):
    kernel = Compiled(source(case), target).check(arrays(case, "in"), *arrays(case, "out"))
    assert "base" not in kernel.pipelines
    if case in HALF_MATMULS:
        assert not any(dispatch["spill_bytes"] for dispatch in kernel.dispatches)
        assert set(kernel.pipelines) <= MATRIX_PIPELINES
    if case.startswith("exported/ew_"):
        assert kernel.pipelines == ["vectorize"]


@pytest.mark.parametrize(
    "target", ["sm_90", *(pytest.param(t, marks=pytest.mark.long) for t in ("gfx942", "cpu"))]
)
@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[needs_jax] * ("stablehlo." in source(case))) for case in SEMANTICS]
)
def test_a_corner_of_a_specification(case, target):
    Compiled(source(case), target).check(arrays(case, "in"), *arrays(case, "out"))


def test_the_exports_need_at_most_65_dispatches_where_iree_needs_89():
    cases = [case for case in (CASES / "exported").iterdir() if not case.name.startswith("tosa")]
    assert len(cases) == 36
    assert sum(count_dispatches(source(case)) for case in cases) <= 65


@pytest.mark.parametrize(
    ("case", "most"),
    [
        ("exported/softmax", 1),
        ("exported/layernorm", 1),
        ("exported/linear_gelu", 1),
        ("exported/conv2d_stride_pad", 1),
        ("exported/slice_cat_pad_flip", 1),
        ("exported/permute_identity", 0),
        ("exported/sdpa", 1),
        ("more_exported/max_with_index", 1),
        ("more_exported/reduce_axis_by_axis", 3),
        ("more_exported/tosa_dynamic_broadcast", 1),
        ("more_exported/tosa_gather", 1),
        ("more_exported/tosa_layernorm_two_axes", 1),
    ],
)
def test_what_can_be_fused_is(case, most):
    assert count_dispatches(source(case)) <= most


@pytest.mark.parametrize("case", ["exported/softmax", "exported/sdpa"])
def test_the_argmax_that_torch_leaves_in_a_softmax_is_dropped(case):
    assert "xi64>" in source(case)
    assert "i64" not in imported(source(case))


def test_attention_gives_zeros_for_a_row_that_is_all_masked_and_tests_for_it_in_f32():
    query, key, value = (array.copy() for array in arrays("exported/sdpa", "in"))
    key[0, 0] = 1
    query[0, 0, 5] = -np.inf
    kernel = Compiled(source("exported/sdpa"), "sm_90")
    (result,) = kernel(query, key, value)
    assert not result[0, 0, 5].any()
    np.testing.assert_allclose(result[0, 0, 4], value[0, 0].mean(0), atol=1e-5)
    assert ".f64" not in kernel.assembly
