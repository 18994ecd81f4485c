"""Each reshape of a transpose may double the terms of an index, so import must cut a long chain of them."""

import re

import numpy as np
import pytest
from compiled import Compiled, imported


def shuffles(factors):
    """Each step views the vector as `factor` rows, and reads those by column."""
    steps = "".join(
        f"""%k{n} = arith.constant {rows} : index
        %b{n} = arith.divui %n, %k{n} : index
        %x{n} = tensor.expand_shape %v{n} [[0, 1]] output_shape [{rows}, %b{n}]
          : tensor<?xf32> into tensor<{rows}x?xf32>
        %e{n} = tensor.empty(%b{n}) : tensor<?x{rows}xf32>
        %t{n} = linalg.transpose ins(%x{n} : tensor<{rows}x?xf32>) outs(%e{n} : tensor<?x{rows}xf32>)
          permutation = [1, 0]
        %v{n + 1} = tensor.collapse_shape %t{n} [[0, 1]] : tensor<?x{rows}xf32> into tensor<?xf32>
        """
        for n, rows in enumerate(factors)
    )
    return f"""func.func @main(%v0: tensor<?xf32>) -> tensor<?xf32> {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %v0, %c0 : tensor<?xf32>
      {steps} return %v{len(factors)} : tensor<?xf32>
    }}"""


@pytest.mark.parametrize("target", ["sm_90", pytest.param("cpu", marks=pytest.mark.long)])
def test_a_long_chain_gives_the_right_order(target):
    factors = [3, 4, 5] * 4
    expected = given = np.arange(180, dtype=np.float32)
    for rows in factors:
        expected = expected.reshape(rows, -1).T.ravel()
    Compiled(shuffles(factors), target).check([given], expected, exact=True)


def test_the_code_grows_in_proportion_to_the_chain():
    short, long = (len(imported(shuffles([3, 4, 5] * repeats))) for repeats in (3, 9))
    assert long < 5 * short


def test_the_copies_that_cut_a_chain_take_no_number_from_the_work_after_them():
    *cuts, last = re.findall(r"func.func @(\w+)", imported(shuffles([3, 4, 5] * 4)))
    assert last == "main_0_elementwise"
    assert cuts and all(name.startswith("main_0_view") for name in cuts)
