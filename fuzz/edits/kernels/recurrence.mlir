// A reduction that must be taken in order.
func.func @main(%x: tensor<3x5x6xi32>) -> tensor<3x5xi32> {
  %ones = arith.constant dense<1> : tensor<3x5xi32>
  %three = arith.constant 3 : i32
  %y = linalg.reduce ins(%x : tensor<3x5x6xi32>) outs(%ones : tensor<3x5xi32>) dimensions = [2]
    (%digit: i32, %number: i32) {
      %shifted = arith.muli %number, %three : i32
      %next = arith.addi %shifted, %digit : i32
      linalg.yield %next : i32
    }
  return %y : tensor<3x5xi32>
}
