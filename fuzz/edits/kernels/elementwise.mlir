// A broadcast, a pad, a comparison and two results.
func.func @main(%x: tensor<10x28xf32>, %y: tensor<10x30xf32>, %row: tensor<30xf32>) -> (tensor<10x30xf32>, tensor<10x30xf32>) {
  %half = arith.constant 0.5 : f32
  %padded = tensor.pad %x low[0, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %half : f32
  } : tensor<10x28xf32> to tensor<10x30xf32>
  %rows = linalg.broadcast ins(%row : tensor<30xf32>) outs(%y : tensor<10x30xf32>) dimensions = [0]
  %gap = arith.subf %padded, %rows : tensor<10x30xf32>
  %is_over = arith.cmpf ogt, %gap, %y : tensor<10x30xf32>
  %chosen = arith.select %is_over, %gap, %rows : tensor<10x30xi1>, tensor<10x30xf32>
  return %gap, %chosen : tensor<10x30xf32>, tensor<10x30xf32>
}
