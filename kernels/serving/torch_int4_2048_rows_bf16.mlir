#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
module {
  func.func @main(%arg0: tensor<2048x4096xbf16>, %arg1: tensor<4096x2048xi8>, %arg2: tensor<4096x32xbf16>) -> tensor<2048x4096xbf16> {
    %cst = arith.constant 0.000000e+00 : f32
    %c15_i8 = arith.constant 15 : i8
    %c4_i8 = arith.constant 4 : i8
    %cst_0 = arith.constant 8.000000e+00 : bf16
    %0 = tensor.empty() : tensor<4096x2048xi8>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<4096x2048xi8>) outs(%0 : tensor<4096x2048xi8>) {
    ^bb0(%in: i8, %out: i8):
      %14 = arith.andi %in, %c15_i8 : i8
      linalg.yield %14 : i8
    } -> tensor<4096x2048xi8>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<4096x2048xi8>) outs(%0 : tensor<4096x2048xi8>) {
    ^bb0(%in: i8, %out: i8):
      %14 = arith.shrsi %in, %c4_i8 : i8
      linalg.yield %14 : i8
    } -> tensor<4096x2048xi8>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%2 : tensor<4096x2048xi8>) outs(%0 : tensor<4096x2048xi8>) {
    ^bb0(%in: i8, %out: i8):
      %14 = arith.andi %in, %c15_i8 : i8
      linalg.yield %14 : i8
    } -> tensor<4096x2048xi8>
    %expanded = tensor.expand_shape %1 [[0], [1, 2]] output_shape [4096, 2048, 1] : tensor<4096x2048xi8> into tensor<4096x2048x1xi8>
    %expanded_1 = tensor.expand_shape %3 [[0], [1, 2]] output_shape [4096, 2048, 1] : tensor<4096x2048xi8> into tensor<4096x2048x1xi8>
    %concat = tensor.concat dim(2) %expanded, %expanded_1 : (tensor<4096x2048x1xi8>, tensor<4096x2048x1xi8>) -> tensor<4096x2048x2xi8>
    %collapsed = tensor.collapse_shape %concat [[0], [1, 2]] : tensor<4096x2048x2xi8> into tensor<4096x4096xi8>
    %expanded_2 = tensor.expand_shape %collapsed [[0], [1, 2]] output_shape [4096, 32, 128] : tensor<4096x4096xi8> into tensor<4096x32x128xi8>
    %4 = tensor.empty() : tensor<4096x32x128xbf16>
    %5 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_2 : tensor<4096x32x128xi8>) outs(%4 : tensor<4096x32x128xbf16>) {
    ^bb0(%in: i8, %out: bf16):
      %14 = arith.sitofp %in : i8 to bf16
      linalg.yield %14 : bf16
    } -> tensor<4096x32x128xbf16>
    %6 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<4096x32x128xbf16>) outs(%4 : tensor<4096x32x128xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %14 = arith.subf %in, %cst_0 : bf16
      linalg.yield %14 : bf16
    } -> tensor<4096x32x128xbf16>
    %expanded_3 = tensor.expand_shape %arg2 [[0], [1, 2]] output_shape [4096, 32, 1] : tensor<4096x32xbf16> into tensor<4096x32x1xbf16>
    %7 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6, %expanded_3 : tensor<4096x32x128xbf16>, tensor<4096x32x1xbf16>) outs(%4 : tensor<4096x32x128xbf16>) {
    ^bb0(%in: bf16, %in_5: bf16, %out: bf16):
      %14 = arith.mulf %in, %in_5 : bf16
      linalg.yield %14 : bf16
    } -> tensor<4096x32x128xbf16>
    %collapsed_4 = tensor.collapse_shape %7 [[0], [1, 2]] : tensor<4096x32x128xbf16> into tensor<4096x4096xbf16>
    %8 = tensor.empty() : tensor<4096x4096xbf16>
    %transposed = linalg.transpose ins(%collapsed_4 : tensor<4096x4096xbf16>) outs(%8 : tensor<4096x4096xbf16>) permutation = [1, 0] 
    %9 = tensor.empty() : tensor<2048x4096xf32>
    %10 = linalg.fill ins(%cst : f32) outs(%9 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %11 = linalg.matmul ins(%arg0, %transposed : tensor<2048x4096xbf16>, tensor<4096x4096xbf16>) outs(%10 : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
    %12 = tensor.empty() : tensor<2048x4096xbf16>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2048x4096xf32>) outs(%12 : tensor<2048x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %14 = arith.truncf %in : f32 to bf16
      linalg.yield %14 : bf16
    } -> tensor<2048x4096xbf16>
    return %13 : tensor<2048x4096xbf16>
  }
}
