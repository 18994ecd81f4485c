func.func @main(%a: tensor<12x20xf32>, %b: tensor<20x12xf32>, %c: tensor<12x12xf32>) -> tensor<12x12xf32> {
  %sum = linalg.matmul ins(%a, %b : tensor<12x20xf32>, tensor<20x12xf32>) outs(%c : tensor<12x12xf32>) -> tensor<12x12xf32>
  return %sum : tensor<12x12xf32>
}
