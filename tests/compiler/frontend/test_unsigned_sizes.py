import numpy as np
import pytest
from compiled import Compiled

from gpucodegen.errors import UserError

WINDOWS = """func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %length = tensor.dim %x, %zero : tensor<?xi32>
  %room = arith.subi %length, %three : index
  %steps = arith.divui %room, %three : index
  %count = arith.addi %steps, %one : index
  %y = tensor.extract_slice %x[2] [%count] [3] : tensor<?xi32> to tensor<?xi32>
  return %y : tensor<?xi32>
}"""


def test_a_size_may_come_from_an_unsigned_division_of_a_difference():
    kernel = Compiled(WINDOWS, "sm_90")
    for length in (3, 10, 12):
        x = np.arange(length, dtype=np.int32)
        kernel.check([x], x[2::3])
    with pytest.raises(UserError, match=r"needs an operand of arith\.divui that is not negative"):
        kernel(np.zeros(2, np.int32))
