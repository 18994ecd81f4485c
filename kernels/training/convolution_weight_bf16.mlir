// The gradient of the filters of a 3 x 3 convolution with a stride of 2, in NHWC.
#map0 = affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3, d4, d5, d6, d7) -> (d5, d6, d7, d1)>
#map3 = affine_map<(d0, d1, d2, d3, d4, d5, d6, d7) -> (d5, d2, d6 * 2 + d3 * 1, d7 * 2 + d4 * 1)>
#map4 = affine_map<(d0, d1, d2, d3, d4, d5, d6, d7) -> (d0, d1, d2, d3, d4)>
#map5 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map6 = affine_map<(d0, d1, d2, d3) -> (0, d0, d3, d1, d2)>
func.func @main(%arg0: tensor<32x28x28x128xbf16>, %arg1: tensor<32x56x56x128xbf16>) -> (tensor<128x3x3x128xbf16>) {
  %0 = arith.constant 0.0 : bf16
  %1 = tensor.empty() : tensor<bf16>
  %2 = linalg.fill ins(%0 : bf16) outs(%1 : tensor<bf16>) -> tensor<bf16>
  %3 = tensor.empty() : tensor<32x128x56x56xbf16>
  %6 = linalg.generic {indexing_maps = [#map0, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<32x56x56x128xbf16>) outs(%3 : tensor<32x128x56x56xbf16>) {
  ^bb0(%4: bf16, %5: bf16):
    linalg.yield %4 : bf16
  } -> (tensor<32x128x56x56xbf16>)
  %11 = tensor.pad %6 low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%7: index, %8: index, %9: index, %10: index):
    tensor.yield %0 : bf16
  } : tensor<32x128x56x56xbf16> to tensor<32x128x58x58xbf16>
  %12 = arith.constant 0.0 : f32
  %13 = tensor.empty() : tensor<1x128x128x3x3xf32>
  %14 = linalg.fill ins(%12 : f32) outs(%13 : tensor<1x128x128x3x3xf32>) -> tensor<1x128x128x3x3xf32>
  %22 = linalg.generic {indexing_maps = [#map2, #map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%arg0, %11 : tensor<32x28x28x128xbf16>, tensor<32x128x58x58xbf16>) outs(%14 : tensor<1x128x128x3x3xf32>) {
  ^bb0(%15: bf16, %16: bf16, %17: f32):
    %18 = arith.extf %15 : bf16 to f32
    %19 = arith.extf %16 : bf16 to f32
    %20 = arith.mulf %18, %19 : f32
    %21 = arith.addf %17, %20 : f32
    linalg.yield %21 : f32
  } -> (tensor<1x128x128x3x3xf32>)
  %23 = tensor.empty() : tensor<1x128x128x3x3xbf16>
  %27 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%22 : tensor<1x128x128x3x3xf32>) outs(%23 : tensor<1x128x128x3x3xbf16>) {
  ^bb0(%24: f32, %25: bf16):
    %26 = arith.truncf %24 : f32 to bf16
    linalg.yield %26 : bf16
  } -> (tensor<1x128x128x3x3xbf16>)
  %28 = tensor.empty() : tensor<128x3x3x128xbf16>
  %31 = linalg.generic {indexing_maps = [#map6, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%27 : tensor<1x128x128x3x3xbf16>) outs(%28 : tensor<128x3x3x128xbf16>) {
  ^bb0(%29: bf16, %30: bf16):
    linalg.yield %29 : bf16
  } -> (tensor<128x3x3x128xbf16>)
  return %31 : tensor<128x3x3x128xbf16>
}
