func.func @main(%x: tensor<27x27xf32>, %y: tensor<27x27xf32>) -> tensor<27x27xf32> {
  %transposed = linalg.transpose ins(%x : tensor<27x27xf32>) outs(%y : tensor<27x27xf32>) permutation = [1, 0]
  %gap = arith.subf %transposed, %y : tensor<27x27xf32>
  return %gap : tensor<27x27xf32>
}
