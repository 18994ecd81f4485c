// Causal attention, and the gradients of its queries, keys and values.
#map0 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d4)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map2 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map5 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d4, d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d4, d2)>
func.func @main(%arg0: tensor<3x12x3072x64xbf16>, %arg1: tensor<3x12x3072x64xbf16>, %arg2: tensor<3x12x3072x64xbf16>, %arg3: tensor<3x12x3072x64xbf16>) -> (tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) {
  %0 = arith.constant 0.0 : f32
  %1 = tensor.empty() : tensor<3x12x3072x3072xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<3x12x3072x3072xf32>) -> tensor<3x12x3072x3072xf32>
  %10 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%2 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%3: bf16, %4: bf16, %5: f32):
    %6 = arith.extf %3 : bf16 to f32
    %7 = arith.extf %4 : bf16 to f32
    %8 = arith.mulf %6, %7 : f32
    %9 = arith.addf %5, %8 : f32
    linalg.yield %9 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %17 = arith.constant 0.125 : f32
  %20 = arith.constant 0xFF800000 : f32
  %22 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<3x12x3072x3072xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%11: f32, %12: f32):
    %13 = linalg.index 0 : index
    %14 = linalg.index 1 : index
    %15 = linalg.index 2 : index
    %16 = linalg.index 3 : index
    %18 = arith.mulf %11, %17 : f32
    %19 = arith.cmpi sle, %16, %15 : index
    %21 = arith.select %19, %18, %20 : f32
    linalg.yield %21 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %23 = tensor.empty() : tensor<3x12x3072xf32>
  %24 = linalg.fill ins(%20 : f32) outs(%23 : tensor<3x12x3072xf32>) -> tensor<3x12x3072xf32>
  %28 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%22 : tensor<3x12x3072x3072xf32>) outs(%24 : tensor<3x12x3072xf32>) {
  ^bb0(%25: f32, %26: f32):
    %27 = arith.maximumf %26, %25 : f32
    linalg.yield %27 : f32
  } -> (tensor<3x12x3072xf32>)
  %34 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%22, %28 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%29: f32, %30: f32, %31: f32):
    %32 = arith.subf %29, %30 : f32
    %33 = math.exp %32 : f32
    linalg.yield %33 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %35 = linalg.fill ins(%0 : f32) outs(%23 : tensor<3x12x3072xf32>) -> tensor<3x12x3072xf32>
  %39 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%34 : tensor<3x12x3072x3072xf32>) outs(%35 : tensor<3x12x3072xf32>) {
  ^bb0(%36: f32, %37: f32):
    %38 = arith.addf %37, %36 : f32
    linalg.yield %38 : f32
  } -> (tensor<3x12x3072xf32>)
  %40 = tensor.empty() : tensor<3x12x3072x3072xbf16>
  %46 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%34, %39 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072xf32>) outs(%40 : tensor<3x12x3072x3072xbf16>) {
  ^bb0(%41: f32, %42: f32, %43: bf16):
    %44 = arith.divf %41, %42 : f32
    %45 = arith.truncf %44 : f32 to bf16
    linalg.yield %45 : bf16
  } -> (tensor<3x12x3072x3072xbf16>)
  %47 = tensor.empty() : tensor<3x12x3072x64xf32>
  %48 = linalg.fill ins(%0 : f32) outs(%47 : tensor<3x12x3072x64xf32>) -> tensor<3x12x3072x64xf32>
  %56 = linalg.generic {indexing_maps = [#map0, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%46, %arg2 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%49: bf16, %50: bf16, %51: f32):
    %52 = arith.extf %49 : bf16 to f32
    %53 = arith.extf %50 : bf16 to f32
    %54 = arith.mulf %52, %53 : f32
    %55 = arith.addf %51, %54 : f32
    linalg.yield %55 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %57 = tensor.empty() : tensor<3x12x3072x64xbf16>
  %61 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%56 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%58: f32, %59: bf16):
    %60 = arith.truncf %58 : f32 to bf16
    linalg.yield %60 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  %62 = tensor.empty() : tensor<3x12x3072x1xf32>
  %70 = linalg.generic {indexing_maps = [#map4, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %39 : tensor<3x12x3072xf32>, tensor<3x12x3072xf32>) outs(%62 : tensor<3x12x3072x1xf32>) {
  ^bb0(%63: f32, %64: f32, %65: f32):
    %66 = arith.cmpf oeq, %63, %20 : f32
    %67 = math.log %64 : f32
    %68 = arith.addf %63, %67 : f32
    %69 = arith.select %66, %0, %68 : f32
    linalg.yield %69 : f32
  } -> (tensor<3x12x3072x1xf32>)
  %77 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg3, %61 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%47 : tensor<3x12x3072x64xf32>) {
  ^bb0(%71: bf16, %72: bf16, %73: f32):
    %74 = arith.extf %71 : bf16 to f32
    %75 = arith.extf %72 : bf16 to f32
    %76 = arith.mulf %74, %75 : f32
    linalg.yield %76 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %81 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%77 : tensor<3x12x3072x64xf32>) outs(%35 : tensor<3x12x3072xf32>) {
  ^bb0(%78: f32, %79: f32):
    %80 = arith.addf %79, %78 : f32
    linalg.yield %80 : f32
  } -> (tensor<3x12x3072xf32>)
  %89 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%2 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%82: bf16, %83: bf16, %84: f32):
    %85 = arith.extf %82 : bf16 to f32
    %86 = arith.extf %83 : bf16 to f32
    %87 = arith.mulf %85, %86 : f32
    %88 = arith.addf %84, %87 : f32
    linalg.yield %88 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %99 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%89 : tensor<3x12x3072x3072xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%90: f32, %91: f32):
    %92 = linalg.index 0 : index
    %93 = linalg.index 1 : index
    %94 = linalg.index 2 : index
    %95 = linalg.index 3 : index
    %96 = arith.mulf %90, %17 : f32
    %97 = arith.cmpi sle, %95, %94 : index
    %98 = arith.select %97, %96, %20 : f32
    linalg.yield %98 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %105 = linalg.generic {indexing_maps = [#map3, #map6, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%99, %70 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072x1xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%100: f32, %101: f32, %102: f32):
    %103 = arith.subf %100, %101 : f32
    %104 = math.exp %103 : f32
    linalg.yield %104 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %113 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg3, %arg2 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%2 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%106: bf16, %107: bf16, %108: f32):
    %109 = arith.extf %106 : bf16 to f32
    %110 = arith.extf %107 : bf16 to f32
    %111 = arith.mulf %109, %110 : f32
    %112 = arith.addf %108, %111 : f32
    linalg.yield %112 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %122 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%105, %113, %81 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072x3072xf32>, tensor<3x12x3072xf32>) outs(%40 : tensor<3x12x3072x3072xbf16>) {
  ^bb0(%114: f32, %115: f32, %116: f32, %117: bf16):
    %118 = arith.subf %115, %116 : f32
    %119 = arith.mulf %114, %118 : f32
    %120 = arith.mulf %119, %17 : f32
    %121 = arith.truncf %120 : f32 to bf16
    linalg.yield %121 : bf16
  } -> (tensor<3x12x3072x3072xbf16>)
  %130 = linalg.generic {indexing_maps = [#map0, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%122, %arg1 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%123: bf16, %124: bf16, %125: f32):
    %126 = arith.extf %123 : bf16 to f32
    %127 = arith.extf %124 : bf16 to f32
    %128 = arith.mulf %126, %127 : f32
    %129 = arith.addf %125, %128 : f32
    linalg.yield %129 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %134 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%130 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%131: f32, %132: bf16):
    %133 = arith.truncf %131 : f32 to bf16
    linalg.yield %133 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  %142 = linalg.generic {indexing_maps = [#map7, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%122, %arg0 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%135: bf16, %136: bf16, %137: f32):
    %138 = arith.extf %135 : bf16 to f32
    %139 = arith.extf %136 : bf16 to f32
    %140 = arith.mulf %138, %139 : f32
    %141 = arith.addf %137, %140 : f32
    linalg.yield %141 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %146 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%105 : tensor<3x12x3072x3072xf32>) outs(%40 : tensor<3x12x3072x3072xbf16>) {
  ^bb0(%143: f32, %144: bf16):
    %145 = arith.truncf %143 : f32 to bf16
    linalg.yield %145 : bf16
  } -> (tensor<3x12x3072x3072xbf16>)
  %154 = linalg.generic {indexing_maps = [#map7, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%146, %arg3 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%147: bf16, %148: bf16, %149: f32):
    %150 = arith.extf %147 : bf16 to f32
    %151 = arith.extf %148 : bf16 to f32
    %152 = arith.mulf %150, %151 : f32
    %153 = arith.addf %149, %152 : f32
    linalg.yield %153 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %158 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%142 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%155: f32, %156: bf16):
    %157 = arith.truncf %155 : f32 to bf16
    linalg.yield %157 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  %162 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%154 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%159: f32, %160: bf16):
    %161 = arith.truncf %159 : f32 to bf16
    linalg.yield %161 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  return %61, %134, %158, %162 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>
}
