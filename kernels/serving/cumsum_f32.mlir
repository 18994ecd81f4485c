// The running sums of 32 rows of a vocabulary, written as JAX does: a window as long as the row, over padding.
func.func @main(%x: tensor<32x128256xf32>) -> tensor<32x128256xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 128255] high[0, 0] {
  ^bb0(%row: index, %column: index):
    tensor.yield %zero : f32
  } : tensor<32x128256xf32> to tensor<32x256511xf32>
  %window = tensor.empty() : tensor<128256xf32>
  %zeros = arith.constant dense<0.0> : tensor<32x128256xf32>
  %sums = linalg.generic {indexing_maps = [affine_map<(r, i, k) -> (r, i + k)>, affine_map<(r, i, k) -> (k)>,
                                           affine_map<(r, i, k) -> (r, i)>],
                          iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%padded, %window : tensor<32x256511xf32>, tensor<128256xf32>) outs(%zeros : tensor<32x128256xf32>) {
  ^bb0(%term: f32, %unused: f32, %total: f32):
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<32x128256xf32>
  return %sums : tensor<32x128256xf32>
}
