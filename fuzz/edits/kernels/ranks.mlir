// For each query, how many keys of its row are less.
func.func @main(%keys: tensor<2x40xi32>, %queries: tensor<2x24xi32>) -> tensor<2x24xi32> {
  %zeros = arith.constant dense<0> : tensor<2x24xi32>
  %counts = linalg.generic {indexing_maps = [affine_map<(r, i, k) -> (r, k)>, affine_map<(r, i, k) -> (r, i)>, affine_map<(r, i, k) -> (r, i)>], iterator_types = ["parallel", "parallel", "reduction"]}
    ins(%keys, %queries : tensor<2x40xi32>, tensor<2x24xi32>) outs(%zeros : tensor<2x24xi32>) {
  ^bb0(%key: i32, %query: i32, %total: i32):
    %is_less = arith.cmpi slt, %key, %query : i32
    %one = arith.extui %is_less : i1 to i32
    %next = arith.addi %total, %one : i32
    linalg.yield %next : i32
  } -> tensor<2x24xi32>
  return %counts : tensor<2x24xi32>
}
