// A gather at positions from memory, which an assertion keeps in range.
func.func @main(%table: tensor<16x8xf32>, %positions: tensor<12xi32>) -> tensor<12x8xf16> {
  %eight = arith.constant 8 : i32
  %empty = tensor.empty() : tensor<12x8xf16>
  %rows = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
    ins(%positions : tensor<12xi32>) outs(%empty : tensor<12x8xf16>) {
  ^bb0(%position: i32, %out: f16):
    %shifted = arith.addi %position, %eight : i32
    %holds = arith.cmpi sgt, %shifted, %position : i32
    cf.assert %holds, "the position overflows"
    %i = arith.index_cast %shifted : i32 to index
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%i, %j] : tensor<16x8xf32>
    %third = arith.constant 0.333333343 : f32
    %scaled = arith.mulf %element, %third : f32
    %rounded = arith.truncf %scaled : f32 to f16
    linalg.yield %rounded : f16
  } -> tensor<12x8xf16>
  return %rows : tensor<12x8xf16>
}
