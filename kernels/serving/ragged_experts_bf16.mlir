// Eight groups of rows, of the given sizes, each times its own expert's matrix: JAX's ragged_dot.
#pairs = affine_map<(g, h) -> (h)>
#of_group = affine_map<(g, h) -> (g)>
#rows = affine_map<(g, m, k) -> (m, k)>
#group = affine_map<(g, m, k) -> (g)>
#each = affine_map<(g, m, k) -> (g, m, k)>
#left = affine_map<(m, n, g, k) -> (g, m, k)>
#right = affine_map<(m, n, g, k) -> (g, k, n)>
#sum = affine_map<(m, n, g, k) -> (m, n)>

func.func @main(%x: tensor<8192x4096xbf16>, %experts: tensor<8x4096x4096xbf16>, %sizes: tensor<8xi32>)
    -> tensor<8192x4096xbf16> {
  %none = arith.constant 0 : i32
  %no_starts = arith.constant dense<0> : tensor<8xi32>
  %starts = linalg.generic {indexing_maps = [#pairs, #of_group], iterator_types = ["parallel", "reduction"]}
      ins(%sizes : tensor<8xi32>) outs(%no_starts : tensor<8xi32>) {
  ^bb0(%size: i32, %total: i32):
    %g = linalg.index 0 : index
    %h = linalg.index 1 : index
    %is_earlier = arith.cmpi slt, %h, %g : index
    %term = arith.select %is_earlier, %size, %none : i32
    %next = arith.addi %total, %term : i32
    linalg.yield %next : i32
  } -> tensor<8xi32>
  %ends = arith.addi %starts, %sizes : tensor<8xi32>

  %zero = arith.constant 0.0 : bf16
  %empty = tensor.empty() : tensor<8x8192x4096xbf16>
  %masked = linalg.generic {indexing_maps = [#rows, #group, #group, #each],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %starts, %ends : tensor<8192x4096xbf16>, tensor<8xi32>, tensor<8xi32>)
      outs(%empty : tensor<8x8192x4096xbf16>) {
  ^bb0(%element: bf16, %start: i32, %end: i32, %unused: bf16):
    %m = linalg.index 1 : index
    %row = arith.index_cast %m : index to i32
    %has_begun = arith.cmpi sle, %start, %row : i32
    %goes_on = arith.cmpi slt, %row, %end : i32
    %is_inside = arith.andi %has_begun, %goes_on : i1
    %kept = arith.select %is_inside, %element, %zero : bf16
    linalg.yield %kept : bf16
  } -> tensor<8x8192x4096xbf16>

  %zeros = arith.constant dense<0.0> : tensor<8192x4096xf32>
  %sums = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%masked, %experts : tensor<8x8192x4096xbf16>, tensor<8x4096x4096xbf16>)
      outs(%zeros : tensor<8192x4096xf32>) -> tensor<8192x4096xf32>
  %result = arith.truncf %sums : tensor<8192x4096xf32> to tensor<8192x4096xbf16>
  return %result : tensor<8192x4096xbf16>
}
