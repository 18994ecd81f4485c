func.func @main(%x: tensor<32x32xf32>, %row: tensor<32xf32>) -> tensor<32x32xf32> {
  %transposed = linalg.transpose ins(%x : tensor<32x32xf32>) outs(%x : tensor<32x32xf32>) permutation = [1, 0]
  %rows = linalg.broadcast ins(%row : tensor<32xf32>) outs(%x : tensor<32x32xf32>) dimensions = [0]
  %gap = arith.subf %transposed, %rows : tensor<32x32xf32>
  return %gap : tensor<32x32xf32>
}
