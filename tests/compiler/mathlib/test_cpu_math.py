"""On the CPU, whose vectors take the formulas whole and which has no exp2, against the same bounds."""

import numpy as np
import pytest
from compiled import Compiled
from math_reference import UNARY, documented_bounds, errors_in_ulp, samples, true_result
from programs import Function


@pytest.mark.parametrize("name", ["exp", "exp2", "tanh", "erf", "rsqrt", "cbrt", "log", "sin"])
def test_error_bound_on_the_cpu(name):
    f, x = Function(), samples(np.float32, 2_000 if name == "erf" else 20_000)
    (result,) = Compiled(f.returning(f.apply(f"math.{name}", f.argument(x.shape, "f32"))), "cpu")(x)
    assert errors_in_ulp(result, true_result(UNARY[name], x)).max() <= documented_bounds()[name]["f32"]
