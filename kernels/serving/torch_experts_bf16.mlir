#map = affine_map<(d0, d1, d2) -> (d0)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%arg0: tensor<32x128x4096xbf16>, %arg1: tensor<8x4096x4096xbf16>, %arg2: tensor<32xi64>) -> tensor<32x128x4096xbf16> {
    %c0_i64 = arith.constant 0 : i64
    %c8_i64 = arith.constant 8 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<32x4096x4096xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg2 : tensor<32xi64>) outs(%0 : tensor<32x4096x4096xbf16>) {
    ^bb0(%in: i64, %out: bf16):
      %7 = arith.cmpi slt, %in, %c0_i64 : i64
      %8 = arith.addi %in, %c8_i64 : i64
      %9 = arith.select %7, %8, %in : i64
      %10 = arith.index_cast %9 : i64 to index
      %11 = linalg.index 1 : index
      %12 = linalg.index 2 : index
      %extracted = tensor.extract %arg1[%10, %11, %12] : tensor<8x4096x4096xbf16>
      linalg.yield %extracted : bf16
    } -> tensor<32x4096x4096xbf16>
    %2 = tensor.empty() : tensor<32x128x4096xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<32x128x4096xf32>) -> tensor<32x128x4096xf32>
    %4 = linalg.batch_matmul ins(%arg0, %1 : tensor<32x128x4096xbf16>, tensor<32x4096x4096xbf16>) outs(%3 : tensor<32x128x4096xf32>) -> tensor<32x128x4096xf32>
    %5 = tensor.empty() : tensor<32x128x4096xbf16>
    %6 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<32x128x4096xf32>) outs(%5 : tensor<32x128x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %7 = arith.truncf %in : f32 to bf16
      linalg.yield %7 : bf16
    } -> tensor<32x128x4096xbf16>
    return %6 : tensor<32x128x4096xbf16>
  }
}
