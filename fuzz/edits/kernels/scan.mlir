// Running sums, as the window that JAX writes.
func.func @main(%x: tensor<3x20xi32>) -> tensor<3x20xi32> {
  %zero = arith.constant 0 : i32
  %padded = tensor.pad %x low[0, 19] high[0, 0] {
  ^bb0(%row: index, %column: index):
    tensor.yield %zero : i32
  } : tensor<3x20xi32> to tensor<3x39xi32>
  %window = tensor.empty() : tensor<20xi32>
  %zeros = arith.constant dense<0> : tensor<3x20xi32>
  %sums = linalg.generic {indexing_maps = [affine_map<(r, i, k) -> (r, i + k)>, affine_map<(r, i, k) -> (k)>, affine_map<(r, i, k) -> (r, i)>], iterator_types = ["parallel", "parallel", "reduction"]}
    ins(%padded, %window : tensor<3x39xi32>, tensor<20xi32>) outs(%zeros : tensor<3x20xi32>) {
  ^bb0(%term: i32, %unused: i32, %total: i32):
    %next = arith.addi %total, %term : i32
    linalg.yield %next : i32
  } -> tensor<3x20xi32>
  return %sums : tensor<3x20xi32>
}
