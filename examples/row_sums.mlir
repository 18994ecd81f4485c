// The sum of each row. How long the rows are is known only at run time.
func.func @main(%x: tensor<65536x?xf32>) -> tensor<65536xf32> {
  %zeros = arith.constant dense<0.0> : tensor<65536xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<65536x?xf32>) outs(%zeros : tensor<65536xf32>)
      dimensions = [1]
  return %sums : tensor<65536xf32>
}
