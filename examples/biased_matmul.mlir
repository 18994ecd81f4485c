// The kernel that docs/internals/stages.md follows through the compiler.
func.func @main(%a: tensor<1600x2048xf16>, %b: tensor<2048x2048xf16>, %bias: tensor<2048xf32>) -> tensor<1600x2048xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1600x2048xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1600x2048xf32>) -> tensor<1600x2048xf32>
  %sums = linalg.matmul ins(%a, %b : tensor<1600x2048xf16>, tensor<2048x2048xf16>)
    outs(%zeros : tensor<1600x2048xf32>) -> tensor<1600x2048xf32>
  %rows = linalg.broadcast ins(%bias : tensor<2048xf32>) outs(%empty : tensor<1600x2048xf32>) dimensions = [0]
  %result = linalg.add ins(%sums, %rows : tensor<1600x2048xf32>, tensor<1600x2048xf32>)
    outs(%empty : tensor<1600x2048xf32>) -> tensor<1600x2048xf32>
  return %result : tensor<1600x2048xf32>
}
