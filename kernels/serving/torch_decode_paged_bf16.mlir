#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> ()>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, 0, d2, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
module {
  func.func @main(%arg0: tensor<32x32x1x128xbf16>, %arg1: tensor<4096x16x8x128xbf16>, %arg2: tensor<4096x16x8x128xbf16>, %arg3: tensor<32x128xi64>, %arg4: tensor<32xi64>) -> tensor<32x32x1x128xbf16> {
    %c0_i64 = arith.constant 0 : i64
    %c4096_i64 = arith.constant 4096 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %true = arith.constant true
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<32x32x1x2048xf32>
    %cst_2 = arith.constant dense<0.000000e+00> : tensor<bf16>
    %cst_3 = arith.constant dense<0xFF80> : tensor<bf16>
    %cst_4 = arith.constant 0.29730177875068026 : f64
    %cst_5 = arith.constant 0xFFF0000000000000 : f64
    %0 = tensor.empty() : tensor<32x128x16x8x128xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg3 : tensor<32x128xi64>) outs(%0 : tensor<32x128x16x8x128xbf16>) {
    ^bb0(%in: i64, %out: bf16):
      %48 = arith.cmpi slt, %in, %c0_i64 : i64
      %49 = arith.addi %in, %c4096_i64 : i64
      %50 = arith.select %48, %49, %in : i64
      %51 = arith.index_cast %50 : i64 to index
      %52 = linalg.index 2 : index
      %53 = linalg.index 3 : index
      %54 = linalg.index 4 : index
      %extracted = tensor.extract %arg1[%51, %52, %53, %54] : tensor<4096x16x8x128xbf16>
      linalg.yield %extracted : bf16
    } -> tensor<32x128x16x8x128xbf16>
    %collapsed = tensor.collapse_shape %1 [[0], [1, 2], [3], [4]] : tensor<32x128x16x8x128xbf16> into tensor<32x2048x8x128xbf16>
    %2 = tensor.empty() : tensor<32x8x2048x128xbf16>
    %transposed = linalg.transpose ins(%collapsed : tensor<32x2048x8x128xbf16>) outs(%2 : tensor<32x8x2048x128xbf16>) permutation = [0, 2, 1, 3] 
    %3 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg3 : tensor<32x128xi64>) outs(%0 : tensor<32x128x16x8x128xbf16>) {
    ^bb0(%in: i64, %out: bf16):
      %48 = arith.cmpi slt, %in, %c0_i64 : i64
      %49 = arith.addi %in, %c4096_i64 : i64
      %50 = arith.select %48, %49, %in : i64
      %51 = arith.index_cast %50 : i64 to index
      %52 = linalg.index 2 : index
      %53 = linalg.index 3 : index
      %54 = linalg.index 4 : index
      %extracted = tensor.extract %arg2[%51, %52, %53, %54] : tensor<4096x16x8x128xbf16>
      linalg.yield %extracted : bf16
    } -> tensor<32x128x16x8x128xbf16>
    %collapsed_6 = tensor.collapse_shape %3 [[0], [1, 2], [3], [4]] : tensor<32x128x16x8x128xbf16> into tensor<32x2048x8x128xbf16>
    %transposed_7 = linalg.transpose ins(%collapsed_6 : tensor<32x2048x8x128xbf16>) outs(%2 : tensor<32x8x2048x128xbf16>) permutation = [0, 2, 1, 3] 
    %4 = tensor.empty() : tensor<2048xi64>
    %5 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%4 : tensor<2048xi64>) {
    ^bb0(%out: i64):
      %48 = linalg.index 0 : index
      %49 = arith.index_cast %48 : index to i64
      linalg.yield %49 : i64
    } -> tensor<2048xi64>
    %expanded = tensor.expand_shape %arg4 [[0, 1, 2, 3]] output_shape [32, 1, 1, 1] : tensor<32xi64> into tensor<32x1x1x1xi64>
    %6 = tensor.empty() : tensor<32x1x1x2048xi1>
    %7 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%5, %expanded : tensor<2048xi64>, tensor<32x1x1x1xi64>) outs(%6 : tensor<32x1x1x2048xi1>) {
    ^bb0(%in: i64, %in_17: i64, %out: i1):
      %48 = arith.cmpi slt, %in, %in_17 : i64
      linalg.yield %48 : i1
    } -> tensor<32x1x1x2048xi1>
    %8 = tensor.empty() : tensor<32x1x1x2048xbf16>
    %9 = linalg.generic {indexing_maps = [#map5, #map6, #map6, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7, %cst_2, %cst_3 : tensor<32x1x1x2048xi1>, tensor<bf16>, tensor<bf16>) outs(%8 : tensor<32x1x1x2048xbf16>) {
    ^bb0(%in: i1, %in_17: bf16, %in_18: bf16, %out: bf16):
      %48 = arith.select %in, %in_17, %in_18 : bf16
      linalg.yield %48 : bf16
    } -> tensor<32x1x1x2048xbf16>
    %10 = tensor.empty() : tensor<32x32x1x128xf32>
    %11 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<32x32x1x128xbf16>) outs(%10 : tensor<32x32x1x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %48 = arith.extf %in : bf16 to f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x128xf32>
    %12 = tensor.empty() : tensor<32x8x2048x128xf32>
    %13 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed : tensor<32x8x2048x128xbf16>) outs(%12 : tensor<32x8x2048x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %48 = arith.extf %in : bf16 to f32
      linalg.yield %48 : f32
    } -> tensor<32x8x2048x128xf32>
    %14 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_7 : tensor<32x8x2048x128xbf16>) outs(%12 : tensor<32x8x2048x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %48 = arith.extf %in : bf16 to f32
      linalg.yield %48 : f32
    } -> tensor<32x8x2048x128xf32>
    %15 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<32x32x1x128xf32>) outs(%10 : tensor<32x32x1x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %48 = arith.truncf %cst_4 : f64 to f32
      %49 = arith.mulf %in, %48 : f32
      linalg.yield %49 : f32
    } -> tensor<32x32x1x128xf32>
    %16 = tensor.empty() : tensor<32x8x4x2048x128xf32>
    %17 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%13 : tensor<32x8x2048x128xf32>) outs(%16 : tensor<32x8x4x2048x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<32x8x4x2048x128xf32>
    %collapsed_8 = tensor.collapse_shape %17 [[0], [1, 2], [3], [4]] : tensor<32x8x4x2048x128xf32> into tensor<32x32x2048x128xf32>
    %18 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%14 : tensor<32x8x2048x128xf32>) outs(%16 : tensor<32x8x4x2048x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<32x8x4x2048x128xf32>
    %19 = tensor.empty() : tensor<32x32x128x2048xf32>
    %transposed_9 = linalg.transpose ins(%collapsed_8 : tensor<32x32x2048x128xf32>) outs(%19 : tensor<32x32x128x2048xf32>) permutation = [0, 1, 3, 2] 
    %20 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_9 : tensor<32x32x128x2048xf32>) outs(%19 : tensor<32x32x128x2048xf32>) {
    ^bb0(%in: f32, %out: f32):
      %48 = arith.truncf %cst_4 : f64 to f32
      %49 = arith.mulf %in, %48 : f32
      linalg.yield %49 : f32
    } -> tensor<32x32x128x2048xf32>
    %collapsed_10 = tensor.collapse_shape %15 [[0, 1], [2], [3]] : tensor<32x32x1x128xf32> into tensor<1024x1x128xf32>
    %collapsed_11 = tensor.collapse_shape %20 [[0, 1], [2], [3]] : tensor<32x32x128x2048xf32> into tensor<1024x128x2048xf32>
    %21 = tensor.empty() : tensor<1024x1x2048xf32>
    %22 = linalg.fill ins(%cst : f32) outs(%21 : tensor<1024x1x2048xf32>) -> tensor<1024x1x2048xf32>
    %23 = linalg.batch_matmul ins(%collapsed_10, %collapsed_11 : tensor<1024x1x128xf32>, tensor<1024x128x2048xf32>) outs(%22 : tensor<1024x1x2048xf32>) -> tensor<1024x1x2048xf32>
    %expanded_12 = tensor.expand_shape %23 [[0, 1], [2], [3]] output_shape [32, 32, 1, 2048] : tensor<1024x1x2048xf32> into tensor<32x32x1x2048xf32>
    %24 = tensor.empty() : tensor<32x32x1x2048xf32>
    %25 = linalg.generic {indexing_maps = [#map5, #map8, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_12, %9 : tensor<32x32x1x2048xf32>, tensor<32x1x1x2048xbf16>) outs(%24 : tensor<32x32x1x2048xf32>) {
    ^bb0(%in: f32, %in_17: bf16, %out: f32):
      %48 = arith.extf %in_17 : bf16 to f32
      %49 = arith.addf %in, %48 : f32
      linalg.yield %49 : f32
    } -> tensor<32x32x1x2048xf32>
    %26 = tensor.empty() : tensor<32x32x1xi64>
    %27 = linalg.fill ins(%c0_i64 : i64) outs(%26 : tensor<32x32x1xi64>) -> tensor<32x32x1xi64>
    %28 = tensor.empty() : tensor<32x32x1xf32>
    %29 = linalg.fill ins(%cst_0 : f32) outs(%28 : tensor<32x32x1xf32>) -> tensor<32x32x1xf32>
    %30:2 = linalg.generic {indexing_maps = [#map5, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%25 : tensor<32x32x1x2048xf32>) outs(%29, %27 : tensor<32x32x1xf32>, tensor<32x32x1xi64>) {
    ^bb0(%in: f32, %out: f32, %out_17: i64):
      %48 = linalg.index 3 : index
      %49 = arith.index_cast %48 : index to i64
      %50 = arith.maximumf %in, %out : f32
      %51 = arith.cmpf ogt, %in, %out : f32
      %52 = arith.select %51, %49, %out_17 : i64
      linalg.yield %50, %52 : f32, i64
    } -> (tensor<32x32x1xf32>, tensor<32x32x1xi64>)
    %expanded_13 = tensor.expand_shape %30#0 [[0], [1], [2, 3]] output_shape [32, 32, 1, 1] : tensor<32x32x1xf32> into tensor<32x32x1x1xf32>
    %31 = linalg.generic {indexing_maps = [#map5, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%25, %expanded_13 : tensor<32x32x1x2048xf32>, tensor<32x32x1x1xf32>) outs(%24 : tensor<32x32x1x2048xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %48 = arith.subf %in, %in_17 : f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x2048xf32>
    %32 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%31 : tensor<32x32x1x2048xf32>) outs(%24 : tensor<32x32x1x2048xf32>) {
    ^bb0(%in: f32, %out: f32):
      %48 = math.exp %in : f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x2048xf32>
    %33 = tensor.empty() : tensor<32x32x1x1xf32>
    %34 = linalg.fill ins(%cst : f32) outs(%33 : tensor<32x32x1x1xf32>) -> tensor<32x32x1x1xf32>
    %35 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%32 : tensor<32x32x1x2048xf32>) outs(%34 : tensor<32x32x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %48 = arith.addf %in, %out : f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x1xf32>
    %36 = linalg.generic {indexing_maps = [#map5, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%32, %35 : tensor<32x32x1x2048xf32>, tensor<32x32x1x1xf32>) outs(%24 : tensor<32x32x1x2048xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %48 = arith.divf %in, %in_17 : f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x2048xf32>
    %37 = tensor.empty() : tensor<32x32x1x2048xi1>
    %38 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%25 : tensor<32x32x1x2048xf32>) outs(%37 : tensor<32x32x1x2048xi1>) {
    ^bb0(%in: f32, %out: i1):
      %48 = arith.extf %in : f32 to f64
      %49 = arith.cmpf oeq, %48, %cst_5 : f64
      linalg.yield %49 : i1
    } -> tensor<32x32x1x2048xi1>
    %39 = tensor.empty() : tensor<32x32x1x1xi1>
    %40 = linalg.fill ins(%true : i1) outs(%39 : tensor<32x32x1x1xi1>) -> tensor<32x32x1x1xi1>
    %41 = linalg.generic {indexing_maps = [#map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%38 : tensor<32x32x1x2048xi1>) outs(%40 : tensor<32x32x1x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %48 = arith.andi %in, %out : i1
      linalg.yield %48 : i1
    } -> tensor<32x32x1x1xi1>
    %42 = linalg.generic {indexing_maps = [#map4, #map5, #map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%41, %cst_1, %36 : tensor<32x32x1x1xi1>, tensor<32x32x1x2048xf32>, tensor<32x32x1x2048xf32>) outs(%24 : tensor<32x32x1x2048xf32>) {
    ^bb0(%in: i1, %in_17: f32, %in_18: f32, %out: f32):
      %48 = arith.select %in, %in_17, %in_18 : f32
      linalg.yield %48 : f32
    } -> tensor<32x32x1x2048xf32>
    %collapsed_14 = tensor.collapse_shape %42 [[0, 1], [2], [3]] : tensor<32x32x1x2048xf32> into tensor<1024x1x2048xf32>
    %collapsed_15 = tensor.collapse_shape %18 [[0, 1, 2], [3], [4]] : tensor<32x8x4x2048x128xf32> into tensor<1024x2048x128xf32>
    %43 = tensor.empty() : tensor<1024x1x128xf32>
    %44 = linalg.fill ins(%cst : f32) outs(%43 : tensor<1024x1x128xf32>) -> tensor<1024x1x128xf32>
    %45 = linalg.batch_matmul ins(%collapsed_14, %collapsed_15 : tensor<1024x1x2048xf32>, tensor<1024x2048x128xf32>) outs(%44 : tensor<1024x1x128xf32>) -> tensor<1024x1x128xf32>
    %expanded_16 = tensor.expand_shape %45 [[0, 1], [2], [3]] output_shape [32, 32, 1, 128] : tensor<1024x1x128xf32> into tensor<32x32x1x128xf32>
    %46 = tensor.empty() : tensor<32x32x1x128xbf16>
    %47 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_16 : tensor<32x32x1x128xf32>) outs(%46 : tensor<32x32x1x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %48 = arith.truncf %in : f32 to bf16
      linalg.yield %48 : bf16
    } -> tensor<32x32x1x128xbf16>
    return %47 : tensor<32x32x1x128xbf16>
  }
}
