import numpy as np
import pytest
from compiled import VENDORS, Compiled, random, whole_numbers
from programs import DYNAMIC, Function
from sized import product

from gpucodegen.errors import UserError


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
def test_any_dynamic_size_of_a_product_may_be_0_or_1(target):
    kernel = Compiled(product(DYNAMIC, "f16", DYNAMIC, DYNAMIC), target)
    for m, k, n in [(0, 8, 8), (8, 0, 8), (8, 8, 0), (1, 8, 8), (8, 1, 1), (1, 1, 8)]:
        a, b = whole_numbers((m, k), "f16"), whole_numbers((k, n), "f16")
        kernel.check([a, b], a.astype(np.float32) @ b.astype(np.float32))


def views_and_sums(shape):
    f = Function()
    x = f.argument(shape, "i32")
    sums = (f.reduce("arith.addi", x, axes, 5) for axes in ([0], [1], [0, 1]))
    return f.returning(*sums, f.transpose(x, (1, 0)), f.pad(x, (1, 0), (0, 2), 7), f.collapse(x, 0))


@pytest.mark.parametrize(("target", "is_dynamic"), [("sm_90", False), ("gfx942", True)])
def test_sizes_of_0_and_1_pass_through_reductions_and_views(target, is_dynamic):
    for_any = Compiled(views_and_sums((DYNAMIC, DYNAMIC)), target) if is_dynamic else None
    for shape in [(0, 3), (3, 0), (1, 1)]:
        x = whole_numbers(shape, "i32")
        sums = (x.sum(axes, np.int32) + np.int32(5) for axes in (0, 1, (0, 1)))
        padded = np.pad(x, [(1, 0), (0, 2)], constant_values=7)
        (for_any or Compiled(views_and_sums(shape), target)).check([x], *sums, x.T, padded, x.ravel())


@pytest.mark.parametrize(("target", "first"), [("sm_90", 3), ("gfx942", DYNAMIC)])
def test_rank_8(target, first):
    rest, order = (2, 1, 3, 2, 5, 2, 4), (7, 0, 5, 2, 6, 1, 4, 3)
    f = Function()
    turned = f.transpose(f.argument((first, *rest), "i32"), order)
    kernel = Compiled(f.returning(turned, f.reduce("arith.maxsi", turned, [0, 2, 5], 0)), target)
    x = random((3, *rest), "i32")
    kernel.check([x], x.transpose(order), x.transpose(order).max((0, 2, 5), initial=0))


CLAIMS = {
    "tensor.cast": ("%x : tensor<?xf32> to", "tensor<12xf32>"),
    "tensor.expand_shape": ("%x [[0, 1]] output_shape [%third, 3] : tensor<?xf32> into", "tensor<?x3xf32>"),
    "tensor.reshape": ("%x(%sizes) : (tensor<?xf32>, tensor<2xindex>) ->", "tensor<4x3xf32>"),
}


@pytest.mark.parametrize("op", CLAIMS)
def test_a_shape_that_does_not_hold_is_an_error_before_any_launch(op):
    operands, result = CLAIMS[op]
    source = f"""func.func @main(%x: tensor<?xf32>) -> {result} {{
      %zero = arith.constant 0 : index
      %three = arith.constant 3 : index
      %length = tensor.dim %x, %zero : tensor<?xf32>
      %third = arith.divui %length, %three : index
      %sizes = arith.constant dense<[4, 3]> : tensor<2xindex>
      %y = {op} {operands} {result}
      %z = arith.negf %y : {result}
      return %z : {result}
    }}"""
    kernel, x = Compiled(source, "sm_90"), random((12,), "f32")
    np.testing.assert_array_equal(kernel(x)[0].ravel(), -x)
    with pytest.raises(UserError, match=rf"{op} needs two sizes to be equal, but has .*13"):
        kernel.program.prepare(random((13,), "f32"))
