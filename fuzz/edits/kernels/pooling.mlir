func.func @main(%x: tensor<1x7x7x8xf32>) -> tensor<1x5x5x8xf32> {
  %lowest = arith.constant dense<-8.0> : tensor<1x5x5x8xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %y = linalg.pooling_nhwc_max ins(%x, %window : tensor<1x7x7x8xf32>, tensor<3x3xf32>)
    outs(%lowest : tensor<1x5x5x8xf32>) -> tensor<1x5x5x8xf32>
  return %y : tensor<1x5x5x8xf32>
}
