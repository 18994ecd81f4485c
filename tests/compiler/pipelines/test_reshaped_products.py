"""Import splits a long sum for few results, and pads ragged rows that are read again and again."""

import numpy as np
import pytest
from compiled import MATRIX_PIPELINES, VENDORS, Compiled, count_dispatches, whole_numbers
from programs import Function

from gpucodegen.compiler.frontend.rewrite import operand_padding


def check(target, m, n, k, right="kn"):
    """A product that starts from a tensor, and has an epilogue."""
    shapes = (m, k), (k, n) if right == "kn" else (n, k), (m, n)
    f, types = Function(), ("f16", "f16", "f32")
    y = f.contract(f"mk,{right}->mn", *map(f.argument, shapes, types))
    a, b, c = map(whole_numbers, shapes, types)
    expected = -(c + np.einsum(f"mk,{right}->mn", a.astype(np.float32), b.astype(np.float32)))
    kernel = Compiled(f.returning(f.apply("arith.negf", y)), target)
    np.testing.assert_array_equal(kernel(a, b, c)[0], expected)
    return kernel


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("k", [2048, 2600])
def test_few_results_of_a_long_sum_are_split_among_workgroups(target, k):
    partial, _ = check(target, 16, 24, k).dispatches
    assert partial["pipeline"] in MATRIX_PIPELINES
    assert partial["grid"][0] >= 4


@pytest.mark.parametrize(
    ("sizes", "right", "copies"),
    [((33, 41, 35), "kn", 3), ((33, 40, 35), "nk", 2), ((33, 41, 40), "kn", 2), ((33, 41, 40), "nk", 0)],
)
def test_ragged_rows_are_padded_so_that_the_copy_engine_can_load_them(monkeypatch, sizes, right, copies):
    monkeypatch.setattr(operand_padding, "_LEAST_REUSE", 32)
    dispatches = check("sm_90", *sizes, right).dispatches
    (product,) = [dispatch for dispatch in dispatches if dispatch["pipeline"] == "matmul_wgmma"]
    assert len(dispatches) == 1 + copies
    assert sum(each["box"][0] > 16 for each in product["tensor_maps"]) == 2  # The result's box has 16 rows.


@pytest.mark.parametrize("sizes", [(4096, 4096, 4096), (16, 14336, 4093), (300, 4097, 4093), (64, 64, 1024)])
def test_other_products_are_left_alone(sizes):
    (m, n, k), f = sizes, Function()
    y = f.contract("mk,kn->mn", f.argument((m, k), "f16"), f.argument((k, n), "f16"), (0, "f32"))
    assert count_dispatches(f.returning(y)) == 1


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [("mkz,nkz->mnz", [(512, 512, 3)] * 2), ("mk,n->mn", [(512, 513), (512,)])],
    ids=["a short loop would grow 21 times", "zeros would meet an infinity"],
)
def test_padding_that_would_do_harm_is_left_out(subscripts, shapes):
    f = Function()
    y = f.contract(subscripts, *(f.argument(shape, "f16") for shape in shapes), (0, "f32"))
    assert count_dispatches(f.returning(y)) == 1


@pytest.mark.parametrize("total", ["f16", "f32"])
def test_a_padded_product_is_rounded_before_it_is_stored(monkeypatch, total):
    monkeypatch.setattr(operand_padding, "_LEAST_REUSE", 32)
    f, a, b = Function(), whole_numbers((33, 40), "f16"), whole_numbers((40, 41), "f16")
    y = f.contract("mk,kn->mn", f.argument(a.shape, "f16"), f.argument(b.shape, "f16"), (2, total))
    kernel = Compiled(f.returning(y if total == "f16" else f.apply("arith.truncf", y, to="f16")), "sm_80")
    kernel.check([a, b], 2 + a @ b, exact=True)
    temporaries = kernel.plan["functions"][0]["temporaries"]
    assert [each["bytes"] for each in temporaries] == [40 * 64 * 2, 33 * 64 * 2]
