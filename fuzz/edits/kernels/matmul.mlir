// Tiles cross an edge along every loop, and each column is scaled.
func.func @main(%a: tensor<72x88xf16>, %b: tensor<88x40xf16>, %scale: tensor<40xf32>) -> tensor<72x40xf32> {
  %zeros = arith.constant dense<0.0> : tensor<72x40xf32>
  %c = linalg.matmul ins(%a, %b : tensor<72x88xf16>, tensor<88x40xf16>) outs(%zeros : tensor<72x40xf32>) -> tensor<72x40xf32>
  %scales = linalg.broadcast ins(%scale : tensor<40xf32>) outs(%zeros : tensor<72x40xf32>) dimensions = [0]
  %scaled = arith.mulf %c, %scales : tensor<72x40xf32>
  return %scaled : tensor<72x40xf32>
}
