// Transpose a 512 MiB matrix.
func.func @main(%x: tensor<16384x16384xbf16>) -> tensor<16384x16384xbf16> {
  %out = tensor.empty() : tensor<16384x16384xbf16>
  %result = linalg.transpose
      ins(%x : tensor<16384x16384xbf16>)
      outs(%out : tensor<16384x16384xbf16>) permutation = [1, 0]
  return %result : tensor<16384x16384xbf16>
}
