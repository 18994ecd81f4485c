// A few rows times weights of 8 bits.
func.func @main(%x: tensor<5x384xf16>, %codes: tensor<16x384xi8>) -> tensor<5x16xf32> {
  %weights = arith.sitofp %codes : tensor<16x384xi8> to tensor<16x384xf16>
  %zeros = arith.constant dense<0.0> : tensor<5x16xf32>
  %sums = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%x, %weights : tensor<5x384xf16>, tensor<16x384xf16>) outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32>
  return %sums : tensor<5x16xf32>
}
