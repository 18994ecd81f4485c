// The gradient of the NHWC input of a 3 x 3 convolution with a stride of 2.
#map0 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d2 * 1 + d5 * 1, d3 * 1 + d6 * 1, d4)>
#map2 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d4, d1, d5, d6)>
#map3 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>
#map5 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, d2 * 1 + d5 * 1, d3 * 1 + d6 * 1)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d1, d2)>
func.func @main(%arg0: tensor<32x28x28x128xbf16>, %arg1: tensor<128x3x3x128xbf16>) -> (tensor<32x56x56x128xbf16>) {
  %0 = tensor.empty() : tensor<128x128x3x3xbf16>
  %6 = arith.constant 0 : index
  %8 = arith.constant 2 : index
  %13 = linalg.generic {indexing_maps = [#map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%0 : tensor<128x128x3x3xbf16>) {
  ^bb0(%1: bf16):
    %2 = linalg.index 0 : index
    %3 = linalg.index 1 : index
    %4 = linalg.index 2 : index
    %5 = linalg.index 3 : index
    %7 = arith.subi %6, %4 : index
    %9 = arith.addi %7, %8 : index
    %10 = arith.subi %6, %5 : index
    %11 = arith.addi %10, %8 : index
    %12 = tensor.extract %arg1[%2, %9, %11, %3] : tensor<128x3x3x128xbf16>
    linalg.yield %12 : bf16
  } -> (tensor<128x128x3x3xbf16>)
  %14 = tensor.extract_slice %13[0, 0, 1, 0] [128, 128, 1, 3] [1, 1, 2, 1] : tensor<128x128x3x3xbf16> to tensor<128x128x1x3xbf16>
  %15 = tensor.extract_slice %14[0, 0, 0, 1] [128, 128, 1, 1] [1, 1, 1, 2] : tensor<128x128x1x3xbf16> to tensor<128x128x1x1xbf16>
  %16 = arith.constant 0.0 : f32
  %17 = tensor.empty() : tensor<32x128x28x28xf32>
  %18 = linalg.fill ins(%16 : f32) outs(%17 : tensor<32x128x28x28xf32>) -> tensor<32x128x28x28xf32>
  %26 = linalg.generic {indexing_maps = [#map1, #map2, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%arg0, %15 : tensor<32x28x28x128xbf16>, tensor<128x128x1x1xbf16>) outs(%18 : tensor<32x128x28x28xf32>) {
  ^bb0(%19: bf16, %20: bf16, %21: f32):
    %22 = arith.extf %19 : bf16 to f32
    %23 = arith.extf %20 : bf16 to f32
    %24 = arith.mulf %22, %23 : f32
    %25 = arith.addf %21, %24 : f32
    linalg.yield %25 : f32
  } -> (tensor<32x128x28x28xf32>)
  %27 = tensor.empty() : tensor<32x128x28x28xbf16>
  %31 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%26 : tensor<32x128x28x28xf32>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%28: f32, %29: bf16):
    %30 = arith.truncf %28 : f32 to bf16
    linalg.yield %30 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %32 = tensor.extract_slice %13[0, 0, 1, 0] [128, 128, 1, 3] [1, 1, 2, 1] : tensor<128x128x3x3xbf16> to tensor<128x128x1x3xbf16>
  %33 = tensor.extract_slice %32[0, 0, 0, 0] [128, 128, 1, 2] [1, 1, 1, 2] : tensor<128x128x1x3xbf16> to tensor<128x128x1x2xbf16>
  %36 = linalg.generic {indexing_maps = [#map4, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<32x28x28x128xbf16>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%34: bf16, %35: bf16):
    linalg.yield %34 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %37 = arith.constant 0.0 : bf16
  %42 = tensor.pad %36 low[0, 0, 0, 0] high[0, 0, 0, 1] {
  ^bb0(%38: index, %39: index, %40: index, %41: index):
    tensor.yield %37 : bf16
  } : tensor<32x128x28x28xbf16> to tensor<32x128x28x29xbf16>
  %50 = linalg.generic {indexing_maps = [#map5, #map2, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%42, %33 : tensor<32x128x28x29xbf16>, tensor<128x128x1x2xbf16>) outs(%18 : tensor<32x128x28x28xf32>) {
  ^bb0(%43: bf16, %44: bf16, %45: f32):
    %46 = arith.extf %43 : bf16 to f32
    %47 = arith.extf %44 : bf16 to f32
    %48 = arith.mulf %46, %47 : f32
    %49 = arith.addf %45, %48 : f32
    linalg.yield %49 : f32
  } -> (tensor<32x128x28x28xf32>)
  %54 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%50 : tensor<32x128x28x28xf32>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%51: f32, %52: bf16):
    %53 = arith.truncf %51 : f32 to bf16
    linalg.yield %53 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %55 = tensor.extract_slice %13[0, 0, 0, 0] [128, 128, 2, 3] [1, 1, 2, 1] : tensor<128x128x3x3xbf16> to tensor<128x128x2x3xbf16>
  %56 = tensor.extract_slice %55[0, 0, 0, 1] [128, 128, 2, 1] [1, 1, 1, 2] : tensor<128x128x2x3xbf16> to tensor<128x128x2x1xbf16>
  %59 = linalg.generic {indexing_maps = [#map4, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<32x28x28x128xbf16>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%57: bf16, %58: bf16):
    linalg.yield %57 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %64 = tensor.pad %59 low[0, 0, 0, 0] high[0, 0, 1, 0] {
  ^bb0(%60: index, %61: index, %62: index, %63: index):
    tensor.yield %37 : bf16
  } : tensor<32x128x28x28xbf16> to tensor<32x128x29x28xbf16>
  %72 = linalg.generic {indexing_maps = [#map5, #map2, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%64, %56 : tensor<32x128x29x28xbf16>, tensor<128x128x2x1xbf16>) outs(%18 : tensor<32x128x28x28xf32>) {
  ^bb0(%65: bf16, %66: bf16, %67: f32):
    %68 = arith.extf %65 : bf16 to f32
    %69 = arith.extf %66 : bf16 to f32
    %70 = arith.mulf %68, %69 : f32
    %71 = arith.addf %67, %70 : f32
    linalg.yield %71 : f32
  } -> (tensor<32x128x28x28xf32>)
  %76 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%72 : tensor<32x128x28x28xf32>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%73: f32, %74: bf16):
    %75 = arith.truncf %73 : f32 to bf16
    linalg.yield %75 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %77 = tensor.extract_slice %13[0, 0, 0, 0] [128, 128, 2, 3] [1, 1, 2, 1] : tensor<128x128x3x3xbf16> to tensor<128x128x2x3xbf16>
  %78 = tensor.extract_slice %77[0, 0, 0, 0] [128, 128, 2, 2] [1, 1, 1, 2] : tensor<128x128x2x3xbf16> to tensor<128x128x2x2xbf16>
  %81 = linalg.generic {indexing_maps = [#map4, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<32x28x28x128xbf16>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%79: bf16, %80: bf16):
    linalg.yield %79 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %86 = tensor.pad %81 low[0, 0, 0, 0] high[0, 0, 1, 1] {
  ^bb0(%82: index, %83: index, %84: index, %85: index):
    tensor.yield %37 : bf16
  } : tensor<32x128x28x28xbf16> to tensor<32x128x29x29xbf16>
  %94 = linalg.generic {indexing_maps = [#map5, #map2, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%86, %78 : tensor<32x128x29x29xbf16>, tensor<128x128x2x2xbf16>) outs(%18 : tensor<32x128x28x28xf32>) {
  ^bb0(%87: bf16, %88: bf16, %89: f32):
    %90 = arith.extf %87 : bf16 to f32
    %91 = arith.extf %88 : bf16 to f32
    %92 = arith.mulf %90, %91 : f32
    %93 = arith.addf %89, %92 : f32
    linalg.yield %93 : f32
  } -> (tensor<32x128x28x28xf32>)
  %98 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%94 : tensor<32x128x28x28xf32>) outs(%27 : tensor<32x128x28x28xbf16>) {
  ^bb0(%95: f32, %96: bf16):
    %97 = arith.truncf %95 : f32 to bf16
    linalg.yield %97 : bf16
  } -> (tensor<32x128x28x28xbf16>)
  %99 = tensor.empty() : tensor<32x128x56x56xbf16>
  %117 = arith.constant 1 : index
  %122 = arith.constant 3 : index
  %125 = linalg.generic {indexing_maps = [#map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%99 : tensor<32x128x56x56xbf16>) {
  ^bb0(%100: bf16):
    %101 = linalg.index 0 : index
    %102 = linalg.index 1 : index
    %103 = linalg.index 2 : index
    %104 = linalg.index 3 : index
    %105 = arith.muli %6, %8 : index
    %106 = arith.remsi %103, %8 : index
    %107 = arith.addi %105, %106 : index
    %108 = arith.muli %107, %8 : index
    %109 = arith.remsi %104, %8 : index
    %110 = arith.addi %108, %109 : index
    %111 = arith.floordivsi %103, %8 : index
    %112 = arith.floordivsi %104, %8 : index
    %113 = tensor.extract %31[%101, %102, %111, %112] : tensor<32x128x28x28xbf16>
    %114 = tensor.extract %54[%101, %102, %111, %112] : tensor<32x128x28x28xbf16>
    %115 = tensor.extract %76[%101, %102, %111, %112] : tensor<32x128x28x28xbf16>
    %116 = tensor.extract %98[%101, %102, %111, %112] : tensor<32x128x28x28xbf16>
    %118 = arith.cmpi eq, %110, %117 : index
    %119 = arith.select %118, %114, %113 : bf16
    %120 = arith.cmpi eq, %110, %8 : index
    %121 = arith.select %120, %115, %119 : bf16
    %123 = arith.cmpi eq, %110, %122 : index
    %124 = arith.select %123, %116, %121 : bf16
    linalg.yield %124 : bf16
  } -> (tensor<32x128x56x56xbf16>)
  %126 = tensor.empty() : tensor<32x56x56x128xbf16>
  %129 = linalg.generic {indexing_maps = [#map6, #map0], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%125 : tensor<32x128x56x56xbf16>) outs(%126 : tensor<32x56x56x128xbf16>) {
  ^bb0(%127: bf16, %128: bf16):
    linalg.yield %127 : bf16
  } -> (tensor<32x56x56x128xbf16>)
  return %129 : tensor<32x56x56x128xbf16>
}
