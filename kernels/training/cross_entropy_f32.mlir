// The mean cross-entropy of some logits, and its gradient.
#map0 = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> (d0, 0)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> ()>
#map6 = affine_map<() -> (0, 0)>
#map7 = affine_map<() -> ()>
func.func @main(%arg0: tensor<4096x50304xf32>, %arg1: tensor<4096xi64>) -> (tensor<f32>, tensor<4096x50304xf32>) {
  %0 = arith.constant 0xFF800000 : f32
  %1 = tensor.empty() : tensor<4096xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<4096xf32>) -> tensor<4096xf32>
  %6 = linalg.generic {indexing_maps = [#map0, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<4096x50304xf32>) outs(%2 : tensor<4096xf32>) {
  ^bb0(%3: f32, %4: f32):
    %5 = arith.maximumf %4, %3 : f32
    linalg.yield %5 : f32
  } -> (tensor<4096xf32>)
  %7 = tensor.empty() : tensor<4096x50304xf32>
  %12 = linalg.generic {indexing_maps = [#map0, #map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%arg0, %6 : tensor<4096x50304xf32>, tensor<4096xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%8: f32, %9: f32, %10: f32):
    %11 = arith.subf %8, %9 : f32
    linalg.yield %11 : f32
  } -> (tensor<4096x50304xf32>)
  %16 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<4096x50304xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%13: f32, %14: f32):
    %15 = math.exp %13 : f32
    linalg.yield %15 : f32
  } -> (tensor<4096x50304xf32>)
  %17 = arith.constant 0.0 : f32
  %18 = linalg.fill ins(%17 : f32) outs(%1 : tensor<4096xf32>) -> tensor<4096xf32>
  %22 = linalg.generic {indexing_maps = [#map0, #map1], iterator_types = ["parallel", "reduction"]} ins(%16 : tensor<4096x50304xf32>) outs(%18 : tensor<4096xf32>) {
  ^bb0(%19: f32, %20: f32):
    %21 = arith.addf %20, %19 : f32
    linalg.yield %21 : f32
  } -> (tensor<4096xf32>)
  %23 = tensor.empty() : tensor<4096x1xf32>
  %27 = linalg.generic {indexing_maps = [#map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<4096xf32>) outs(%23 : tensor<4096x1xf32>) {
  ^bb0(%24: f32, %25: f32):
    %26 = math.log %24 : f32
    linalg.yield %26 : f32
  } -> (tensor<4096x1xf32>)
  %32 = linalg.generic {indexing_maps = [#map0, #map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%arg0, %6 : tensor<4096x50304xf32>, tensor<4096xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%28: f32, %29: f32, %30: f32):
    %31 = arith.subf %28, %29 : f32
    linalg.yield %31 : f32
  } -> (tensor<4096x50304xf32>)
  %37 = linalg.generic {indexing_maps = [#map0, #map2, #map0], iterator_types = ["parallel", "parallel"]} ins(%32, %27 : tensor<4096x50304xf32>, tensor<4096x1xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%33: f32, %34: f32, %35: f32):
    %36 = arith.subf %33, %34 : f32
    linalg.yield %36 : f32
  } -> (tensor<4096x50304xf32>)
  %41 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%37 : tensor<4096x50304xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%38: f32, %39: f32):
    %40 = math.exp %38 : f32
    linalg.yield %40 : f32
  } -> (tensor<4096x50304xf32>)
  %42 = tensor.empty() : tensor<50304xi64>
  %46 = arith.constant 1 : i64
  %48 = arith.constant 0 : i64
  %50 = linalg.generic {indexing_maps = [#map3], iterator_types = ["parallel"]} outs(%42 : tensor<50304xi64>) {
  ^bb0(%43: i64):
    %44 = linalg.index 0 : index
    %45 = arith.index_cast %44 : index to i64
    %47 = arith.muli %45, %46 : i64
    %49 = arith.addi %47, %48 : i64
    linalg.yield %49 : i64
  } -> (tensor<50304xi64>)
  %51 = tensor.empty() : tensor<4096x50304xi1>
  %56 = linalg.generic {indexing_maps = [#map4, #map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%50, %arg1 : tensor<50304xi64>, tensor<4096xi64>) outs(%51 : tensor<4096x50304xi1>) {
  ^bb0(%52: i64, %53: i64, %54: i1):
    %55 = arith.cmpi eq, %52, %53 : i64
    linalg.yield %55 : i1
  } -> (tensor<4096x50304xi1>)
  %63 = linalg.generic {indexing_maps = [#map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<4096xi64>) outs(%23 : tensor<4096x1xf32>) {
  ^bb0(%57: i64, %58: f32):
    %59 = linalg.index 0 : index
    %60 = linalg.index 1 : index
    %61 = arith.index_cast %57 : i64 to index
    %62 = tensor.extract %arg0[%59, %61] : tensor<4096x50304xf32>
    linalg.yield %62 : f32
  } -> (tensor<4096x1xf32>)
  %68 = linalg.generic {indexing_maps = [#map0, #map1, #map0], iterator_types = ["parallel", "parallel"]} ins(%63, %6 : tensor<4096x1xf32>, tensor<4096xf32>) outs(%23 : tensor<4096x1xf32>) {
  ^bb0(%64: f32, %65: f32, %66: f32):
    %67 = arith.subf %64, %65 : f32
    linalg.yield %67 : f32
  } -> (tensor<4096x1xf32>)
  %73 = linalg.generic {indexing_maps = [#map0, #map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%27, %68 : tensor<4096x1xf32>, tensor<4096x1xf32>) outs(%23 : tensor<4096x1xf32>) {
  ^bb0(%69: f32, %70: f32, %71: f32):
    %72 = arith.subf %69, %70 : f32
    linalg.yield %72 : f32
  } -> (tensor<4096x1xf32>)
  %74 = tensor.empty() : tensor<f32>
  %75 = linalg.fill ins(%17 : f32) outs(%74 : tensor<f32>) -> tensor<f32>
  %79 = linalg.generic {indexing_maps = [#map0, #map5], iterator_types = ["reduction", "reduction"]} ins(%73 : tensor<4096x1xf32>) outs(%75 : tensor<f32>) {
  ^bb0(%76: f32, %77: f32):
    %78 = arith.addf %77, %76 : f32
    linalg.yield %78 : f32
  } -> (tensor<f32>)
  %80 = tensor.empty() : tensor<1x1xf32>
  %83 = arith.constant 4096.0 : f32
  %85 = linalg.generic {indexing_maps = [#map5, #map0], iterator_types = ["parallel", "parallel"]} ins(%79 : tensor<f32>) outs(%80 : tensor<1x1xf32>) {
  ^bb0(%81: f32, %82: f32):
    %84 = arith.divf %81, %83 : f32
    linalg.yield %84 : f32
  } -> (tensor<1x1xf32>)
  %88 = arith.constant 1.0 : f32
  %90 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%41 : tensor<4096x50304xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%86: f32, %87: f32):
    %89 = arith.subf %86, %88 : f32
    linalg.yield %89 : f32
  } -> (tensor<4096x50304xf32>)
  %96 = linalg.generic {indexing_maps = [#map0, #map0, #map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%56, %90, %41 : tensor<4096x50304xi1>, tensor<4096x50304xf32>, tensor<4096x50304xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%91: i1, %92: f32, %93: f32, %94: f32):
    %95 = arith.select %91, %92, %93 : f32
    linalg.yield %95 : f32
  } -> (tensor<4096x50304xf32>)
  %100 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel"]} ins(%96 : tensor<4096x50304xf32>) outs(%7 : tensor<4096x50304xf32>) {
  ^bb0(%97: f32, %98: f32):
    %99 = arith.divf %97, %83 : f32
    linalg.yield %99 : f32
  } -> (tensor<4096x50304xf32>)
  %103 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = []} ins(%85 : tensor<1x1xf32>) outs(%74 : tensor<f32>) {
  ^bb0(%101: f32, %102: f32):
    linalg.yield %101 : f32
  } -> (tensor<f32>)
  return %103, %100 : tensor<f32>, tensor<4096x50304xf32>
}
