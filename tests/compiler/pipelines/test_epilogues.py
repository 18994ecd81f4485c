"""What may follow a product in its own dispatch, beyond plain arithmetic."""

import numpy as np
import pytest
from compiled import Compiled, whole_numbers
from programs import Function

from gpucodegen import UserError
from gpucodegen.verify.api import verify_source

TARGETS = ("sm_90", "sm_80", "gfx942")
ASSERTING = """%limit = arith.constant 1.0e4 : f32
    %is_small = arith.cmpf olt, %x0, %limit : f32
    cf.assert %is_small, "the product is too large"
    linalg.yield %x0 : f32"""
GUARDED = """%zero = arith.constant 0.0 : f32
    %is_positive = arith.cmpf ogt, %x0, %zero : f32
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %y = scf.if %is_positive -> f32 {
      %element = tensor.extract %arg2[%i, %j] : tensor<72x64xf32>
      scf.yield %element : f32
    } else {
      scf.yield %zero : f32
    }
    linalg.yield %y : f32"""


def followed_by(body):
    f = Function()
    product = f.contract("mk,nk->mn", f.argument((72, 64), "f16"), f.argument((64, 64), "f16"), (0, "f32"))
    f.argument((72, 64), "f32")
    return f.returning(f.generic("mn->mn", [product], body, (0, "f32")))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("body", [ASSERTING, GUARDED], ids=["assertion", "guarded load"])
def test_a_mask_from_the_product_needs_no_other_threads_elements(target, body):
    assert verify_source(followed_by(body), target)


def test_an_assertion_sees_each_element():
    a, b = np.zeros((72, 64), np.float16), np.zeros((64, 64), np.float16)
    a[70, 5] = b[33, 5] = 200
    with pytest.raises(UserError, match="the product is too large"):
        Compiled(followed_by(ASSERTING), "sm_90")(a, b, np.zeros((72, 64), np.float32))


@pytest.mark.parametrize("target", TARGETS)
def test_a_product_may_cancel_itself(target):
    f, a = Function(), whole_numbers((64, 64), "i8")
    product = f.contract("mk,nk->mn", f.argument(a.shape, "i8"), f.argument(a.shape, "i8"), (0, "i32"))
    kernel = Compiled(f.returning(f.apply("arith.subi", product, product)), target)
    kernel.check([a, a], np.zeros(a.shape, np.int32))
