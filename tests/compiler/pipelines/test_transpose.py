import re

import numpy as np
import pytest
from compiled import VENDORS, Compiled, random
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Function


@settings(max_examples=6)
@given(
    st.sampled_from(VENDORS),
    st.tuples(*[st.sampled_from([16, 17, 24, 40, 70])] * 2),
    st.sampled_from([[0, 2, 1], [2, 1, 0], [1, 2, 0], [2, 0, 1]]),
    st.sampled_from(["f16", "f32", "f64", "i8"]),
)
def test_any_permutation_with_work_fused(target, sides, order, element):
    shape = [3, 3, sides[1]]
    shape[order[-1]] = sides[0]
    f, x = Function(), random(shape, element)
    y = random(x.transpose(order).shape, element, seed=1)
    turned = f.transpose(f.argument(x.shape, element), order)
    total = f.apply("arith.addi" if element == "i8" else "arith.addf", turned, f.argument(y.shape, element))
    kernel = Compiled(f.returning(total), target).check([x, y], x.transpose(order) + y, exact=True)
    assert kernel.pipelines == ["transpose"]


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_both_sides_move_16_bytes_at_a_time(element):
    f, x = Function(), random((256, 128), element)
    kernel = Compiled(f.returning(f.transpose(f.argument(x.shape, element), [1, 0])), "sm_90")
    kernel.check([x], np.ascontiguousarray(x.T), exact=True)
    assert set(re.findall(r"(?:ld|st)\.global[.\w]*", kernel.assembly)) == {
        "ld.global.nc.v4.b32",
        "st.global.v4.b32",
    }
