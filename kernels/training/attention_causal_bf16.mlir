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
  %68 = linalg.generic {indexing_maps = [#map4, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %39 : tensor<3x12x3072xf32>, tensor<3x12x3072xf32>) outs(%62 : tensor<3x12x3072x1xf32>) {
  ^bb0(%63: f32, %64: f32, %65: f32):
    %66 = arith.cmpf oeq, %63, %20 : f32
    %67 = arith.select %66, %0, %63 : f32
    linalg.yield %67 : f32
  } -> (tensor<3x12x3072x1xf32>)
  %73 = arith.constant 1.0 : f32
  %76 = linalg.generic {indexing_maps = [#map4, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %39 : tensor<3x12x3072xf32>, tensor<3x12x3072xf32>) outs(%62 : tensor<3x12x3072x1xf32>) {
  ^bb0(%69: f32, %70: f32, %71: f32):
    %72 = arith.cmpf oeq, %69, %20 : f32
    %74 = arith.divf %73, %70 : f32
    %75 = arith.select %72, %0, %74 : f32
    linalg.yield %75 : f32
  } -> (tensor<3x12x3072x1xf32>)
  %83 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg3, %61 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%47 : tensor<3x12x3072x64xf32>) {
  ^bb0(%77: bf16, %78: bf16, %79: f32):
    %80 = arith.extf %77 : bf16 to f32
    %81 = arith.extf %78 : bf16 to f32
    %82 = arith.mulf %80, %81 : f32
    linalg.yield %82 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %87 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%83 : tensor<3x12x3072x64xf32>) outs(%35 : tensor<3x12x3072xf32>) {
  ^bb0(%84: f32, %85: f32):
    %86 = arith.addf %85, %84 : f32
    linalg.yield %86 : f32
  } -> (tensor<3x12x3072xf32>)
  %95 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%2 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%88: bf16, %89: bf16, %90: f32):
    %91 = arith.extf %88 : bf16 to f32
    %92 = arith.extf %89 : bf16 to f32
    %93 = arith.mulf %91, %92 : f32
    %94 = arith.addf %90, %93 : f32
    linalg.yield %94 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %105 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%95 : tensor<3x12x3072x3072xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%96: f32, %97: f32):
    %98 = linalg.index 0 : index
    %99 = linalg.index 1 : index
    %100 = linalg.index 2 : index
    %101 = linalg.index 3 : index
    %102 = arith.mulf %96, %17 : f32
    %103 = arith.cmpi sle, %101, %100 : index
    %104 = arith.select %103, %102, %20 : f32
    linalg.yield %104 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %113 = linalg.generic {indexing_maps = [#map3, #map6, #map6, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%105, %68, %76 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072x1xf32>, tensor<3x12x3072x1xf32>) outs(%1 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%106: f32, %107: f32, %108: f32, %109: f32):
    %110 = arith.subf %106, %107 : f32
    %111 = math.exp %110 : f32
    %112 = arith.mulf %111, %108 : f32
    linalg.yield %112 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %121 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%arg3, %arg2 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>) outs(%2 : tensor<3x12x3072x3072xf32>) {
  ^bb0(%114: bf16, %115: bf16, %116: f32):
    %117 = arith.extf %114 : bf16 to f32
    %118 = arith.extf %115 : bf16 to f32
    %119 = arith.mulf %117, %118 : f32
    %120 = arith.addf %116, %119 : f32
    linalg.yield %120 : f32
  } -> (tensor<3x12x3072x3072xf32>)
  %130 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%113, %121, %87 : tensor<3x12x3072x3072xf32>, tensor<3x12x3072x3072xf32>, tensor<3x12x3072xf32>) outs(%40 : tensor<3x12x3072x3072xbf16>) {
  ^bb0(%122: f32, %123: f32, %124: f32, %125: bf16):
    %126 = arith.subf %123, %124 : f32
    %127 = arith.mulf %122, %126 : f32
    %128 = arith.mulf %127, %17 : f32
    %129 = arith.truncf %128 : f32 to bf16
    linalg.yield %129 : bf16
  } -> (tensor<3x12x3072x3072xbf16>)
  %138 = linalg.generic {indexing_maps = [#map0, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%130, %arg1 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%131: bf16, %132: bf16, %133: f32):
    %134 = arith.extf %131 : bf16 to f32
    %135 = arith.extf %132 : bf16 to f32
    %136 = arith.mulf %134, %135 : f32
    %137 = arith.addf %133, %136 : f32
    linalg.yield %137 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %142 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%138 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%139: f32, %140: bf16):
    %141 = arith.truncf %139 : f32 to bf16
    linalg.yield %141 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  %150 = linalg.generic {indexing_maps = [#map7, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%130, %arg0 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%143: bf16, %144: bf16, %145: f32):
    %146 = arith.extf %143 : bf16 to f32
    %147 = arith.extf %144 : bf16 to f32
    %148 = arith.mulf %146, %147 : f32
    %149 = arith.addf %145, %148 : f32
    linalg.yield %149 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %154 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%113 : tensor<3x12x3072x3072xf32>) outs(%40 : tensor<3x12x3072x3072xbf16>) {
  ^bb0(%151: f32, %152: bf16):
    %153 = arith.truncf %151 : f32 to bf16
    linalg.yield %153 : bf16
  } -> (tensor<3x12x3072x3072xbf16>)
  %162 = linalg.generic {indexing_maps = [#map7, #map5, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]} ins(%154, %arg3 : tensor<3x12x3072x3072xbf16>, tensor<3x12x3072x64xbf16>) outs(%48 : tensor<3x12x3072x64xf32>) {
  ^bb0(%155: bf16, %156: bf16, %157: f32):
    %158 = arith.extf %155 : bf16 to f32
    %159 = arith.extf %156 : bf16 to f32
    %160 = arith.mulf %158, %159 : f32
    %161 = arith.addf %157, %160 : f32
    linalg.yield %161 : f32
  } -> (tensor<3x12x3072x64xf32>)
  %166 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%150 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%163: f32, %164: bf16):
    %165 = arith.truncf %163 : f32 to bf16
    linalg.yield %165 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  %170 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%162 : tensor<3x12x3072x64xf32>) outs(%57 : tensor<3x12x3072x64xbf16>) {
  ^bb0(%167: f32, %168: bf16):
    %169 = arith.truncf %167 : f32 to bf16
    linalg.yield %169 : bf16
  } -> (tensor<3x12x3072x64xbf16>)
  return %61, %142, %166, %170 : tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>, tensor<3x12x3072x64xbf16>
}
