#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d2, d1, d4)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d1, d4)>
#map2 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> ()>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map5 = affine_map<(d0, d1) -> (d0, d1)>
#map6 = affine_map<(d0, d1) -> ()>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1, d2) -> ()>
#map9 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map11 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d1, d2)>
#map12 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map13 = affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
module @jit_attention attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<4x4096x16x128xbf16>, %arg1: tensor<4x4096x16x128xbf16>, %arg2: tensor<4x4096x16x128xbf16>) -> (tensor<4x4096x16x128xbf16> {jax.result_info = "result"}) {
    %0 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<4x16x4096x4096xf32>) -> tensor<4x16x4096x4096xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<4x4096x16x128xbf16>, tensor<4x4096x16x128xbf16>) outs(%1 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: f32):
      %49 = arith.extf %in : bf16 to f32
      %50 = arith.extf %in_9 : bf16 to f32
      %51 = arith.mulf %49, %50 : f32
      %52 = arith.addf %out, %51 : f32
      linalg.yield %52 : f32
    } -> tensor<4x16x4096x4096xf32>
    %cst_0 = arith.constant dense<0.0883883461> : tensor<f32>
    %3 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %4 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_0 : tensor<f32>) outs(%3 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x4096xf32>
    %5 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %6 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%2, %4 : tensor<4x16x4096x4096xf32>, tensor<4x16x4096x4096xf32>) outs(%5 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %49 = arith.mulf %in, %in_9 : f32
      linalg.yield %49 : f32
    } -> tensor<4x16x4096x4096xf32>
    %7 = tensor.empty() : tensor<4096x4096xi32>
    %8 = linalg.generic {indexing_maps = [#map5], iterator_types = ["parallel", "parallel"]} outs(%7 : tensor<4096x4096xi32>) {
    ^bb0(%out: i32):
      %49 = linalg.index 0 : index
      %50 = arith.index_cast %49 : index to i32
      linalg.yield %50 : i32
    } -> tensor<4096x4096xi32>
    %cst_1 = arith.constant dense<0> : tensor<i32>
    %9 = tensor.empty() : tensor<4096x4096xi32>
    %10 = linalg.generic {indexing_maps = [#map6, #map5], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<i32>) outs(%9 : tensor<4096x4096xi32>) {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %in : i32
    } -> tensor<4096x4096xi32>
    %11 = tensor.empty() : tensor<4096x4096xi32>
    %12 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%8, %10 : tensor<4096x4096xi32>, tensor<4096x4096xi32>) outs(%11 : tensor<4096x4096xi32>) {
    ^bb0(%in: i32, %in_9: i32, %out: i32):
      %49 = arith.addi %in, %in_9 : i32
      linalg.yield %49 : i32
    } -> tensor<4096x4096xi32>
    %13 = tensor.empty() : tensor<4096x4096xi32>
    %14 = linalg.generic {indexing_maps = [#map5], iterator_types = ["parallel", "parallel"]} outs(%13 : tensor<4096x4096xi32>) {
    ^bb0(%out: i32):
      %49 = linalg.index 1 : index
      %50 = arith.index_cast %49 : index to i32
      linalg.yield %50 : i32
    } -> tensor<4096x4096xi32>
    %15 = tensor.empty() : tensor<4096x4096xi1>
    %16 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%12, %14 : tensor<4096x4096xi32>, tensor<4096x4096xi32>) outs(%15 : tensor<4096x4096xi1>) {
    ^bb0(%in: i32, %in_9: i32, %out: i1):
      %49 = arith.cmpi sge, %in, %in_9 : i32
      linalg.yield %49 : i1
    } -> tensor<4096x4096xi1>
    %cst_2 = arith.constant dense<-3.40282347E+38> : tensor<f32>
    %17 = call @_where(%16, %6, %cst_2) : (tensor<4096x4096xi1>, tensor<4x16x4096x4096xf32>, tensor<f32>) -> tensor<4x16x4096x4096xf32>
    %cst_3 = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_4 = arith.constant 0xFF800000 : f32
    %18 = tensor.empty() : tensor<4x16x4096xf32>
    %19 = linalg.fill ins(%cst_4 : f32) outs(%18 : tensor<4x16x4096xf32>) -> tensor<4x16x4096xf32>
    %20 = linalg.generic {indexing_maps = [#map4, #map7], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%17 : tensor<4x16x4096x4096xf32>) outs(%19 : tensor<4x16x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_9 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_9[] : tensor<f32>
      %extracted_10 = tensor.extract %from_elements[] : tensor<f32>
      %49 = arith.maximumf %extracted, %extracted_10 : f32
      %from_elements_11 = tensor.from_elements %49 : tensor<f32>
      %extracted_12 = tensor.extract %from_elements_11[] : tensor<f32>
      linalg.yield %extracted_12 : f32
    } -> tensor<4x16x4096xf32>
    %cst_5 = arith.constant dense<0xFF800000> : tensor<f32>
    %21 = tensor.empty() : tensor<4x16x4096xf32>
    %22 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_5 : tensor<f32>) outs(%21 : tensor<4x16x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096xf32>
    %23 = tensor.empty() : tensor<4x16x4096xf32>
    %24 = linalg.generic {indexing_maps = [#map9, #map9, #map9], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22, %20 : tensor<4x16x4096xf32>, tensor<4x16x4096xf32>) outs(%23 : tensor<4x16x4096xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %49 = arith.maximumf %in, %in_9 : f32
      linalg.yield %49 : f32
    } -> tensor<4x16x4096xf32>
    %25 = tensor.empty() : tensor<4x16x4096x1xf32>
    %26 = linalg.generic {indexing_maps = [#map7, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24 : tensor<4x16x4096xf32>) outs(%25 : tensor<4x16x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x1xf32>
    %27 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %28 = linalg.generic {indexing_maps = [#map10, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%26 : tensor<4x16x4096x1xf32>) outs(%27 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x4096xf32>
    %29 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %30 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17, %28 : tensor<4x16x4096x4096xf32>, tensor<4x16x4096x4096xf32>) outs(%29 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %49 = arith.subf %in, %in_9 : f32
      linalg.yield %49 : f32
    } -> tensor<4x16x4096x4096xf32>
    %31 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %32 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%30 : tensor<4x16x4096x4096xf32>) outs(%31 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %49 = math.exp %in : f32
      linalg.yield %49 : f32
    } -> tensor<4x16x4096x4096xf32>
    %cst_6 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_7 = arith.constant 0.000000e+00 : f32
    %33 = tensor.empty() : tensor<4x16x4096xf32>
    %34 = linalg.fill ins(%cst_7 : f32) outs(%33 : tensor<4x16x4096xf32>) -> tensor<4x16x4096xf32>
    %35 = linalg.generic {indexing_maps = [#map4, #map7], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%32 : tensor<4x16x4096x4096xf32>) outs(%34 : tensor<4x16x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_9 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_9[] : tensor<f32>
      %extracted_10 = tensor.extract %from_elements[] : tensor<f32>
      %49 = arith.addf %extracted, %extracted_10 : f32
      %from_elements_11 = tensor.from_elements %49 : tensor<f32>
      %extracted_12 = tensor.extract %from_elements_11[] : tensor<f32>
      linalg.yield %extracted_12 : f32
    } -> tensor<4x16x4096xf32>
    %36 = tensor.empty() : tensor<4x16x4096x1xf32>
    %37 = linalg.generic {indexing_maps = [#map7, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%35 : tensor<4x16x4096xf32>) outs(%36 : tensor<4x16x4096x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x1xf32>
    %38 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %39 = linalg.generic {indexing_maps = [#map10, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%37 : tensor<4x16x4096x1xf32>) outs(%38 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x4096xf32>
    %40 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %41 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%32, %39 : tensor<4x16x4096x4096xf32>, tensor<4x16x4096x4096xf32>) outs(%40 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %49 = arith.divf %in, %in_9 : f32
      linalg.yield %49 : f32
    } -> tensor<4x16x4096x4096xf32>
    %42 = tensor.empty() : tensor<4x16x4096x4096xbf16>
    %43 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%41 : tensor<4x16x4096x4096xf32>) outs(%42 : tensor<4x16x4096x4096xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %49 = arith.truncf %in : f32 to bf16
      linalg.yield %49 : bf16
    } -> tensor<4x16x4096x4096xbf16>
    %44 = tensor.empty() : tensor<4x16x128x4096xbf16>
    %cst_8 = arith.constant 0.000000e+00 : bf16
    %45 = linalg.fill ins(%cst_8 : bf16) outs(%44 : tensor<4x16x128x4096xbf16>) -> tensor<4x16x128x4096xbf16>
    %46 = linalg.generic {indexing_maps = [#map11, #map12, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg2, %43 : tensor<4x4096x16x128xbf16>, tensor<4x16x4096x4096xbf16>) outs(%45 : tensor<4x16x128x4096xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %49 = arith.mulf %in, %in_9 : bf16
      %50 = arith.addf %out, %49 : bf16
      linalg.yield %50 : bf16
    } -> tensor<4x16x128x4096xbf16>
    %47 = tensor.empty() : tensor<4x4096x16x128xbf16>
    %48 = linalg.generic {indexing_maps = [#map13, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%46 : tensor<4x16x128x4096xbf16>) outs(%47 : tensor<4x4096x16x128xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<4x4096x16x128xbf16>
    return %48 : tensor<4x4096x16x128xbf16>
  }
  func.func private @_where(%arg0: tensor<4096x4096xi1>, %arg1: tensor<4x16x4096x4096xf32>, %arg2: tensor<f32>) -> tensor<4x16x4096x4096xf32> {
    %0 = tensor.empty() : tensor<4x16x4096x4096xi1>
    %1 = linalg.generic {indexing_maps = [#map14, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<4096x4096xi1>) outs(%0 : tensor<4x16x4096x4096xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<4x16x4096x4096xi1>
    %2 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %3 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg2 : tensor<f32>) outs(%2 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x16x4096x4096xf32>
    %4 = tensor.empty() : tensor<4x16x4096x4096xf32>
    %5 = linalg.generic {indexing_maps = [#map4, #map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %arg1, %3 : tensor<4x16x4096x4096xi1>, tensor<4x16x4096x4096xf32>, tensor<4x16x4096x4096xf32>) outs(%4 : tensor<4x16x4096x4096xf32>) {
    ^bb0(%in: i1, %in_0: f32, %in_1: f32, %out: f32):
      %6 = arith.select %in, %in_0, %in_1 : f32
      linalg.yield %6 : f32
    } -> tensor<4x16x4096x4096xf32>
    return %5 : tensor<4x16x4096x4096xf32>
  }
}
