// Weights that need no maximum, as in a gradient of attention. The last step is not full, and some keys are hidden.
!scores = tensor<40x136xf32>
func.func @main(%q: tensor<40x16xf16>, %k: tensor<136x16xf16>, %v: tensor<136x16xf16>) -> tensor<40x16xf16> {
  %offsets = arith.constant dense<1.5> : !scores
  %zeros = arith.constant dense<0.0> : !scores
  %products = linalg.matmul
    indexing_maps = [affine_map<(i, j, d) -> (i, d)>, affine_map<(i, j, d) -> (j, d)>, affine_map<(i, j, d) -> (i, j)>]
    ins(%q, %k : tensor<40x16xf16>, tensor<136x16xf16>) outs(%zeros : !scores) -> !scores
  %scores = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
    outs(%products : !scores) {
  ^bb0(%product: f32):
    %scale = arith.constant 0.25 : f32
    %hidden = arith.constant 0xFF800000 : f32
    %ahead = arith.constant 100 : index
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %last = arith.addi %i, %ahead : index
    %shown = arith.cmpi sle, %j, %last : index
    %scaled = arith.mulf %product, %scale : f32
    %score = arith.select %shown, %scaled, %hidden : f32
    linalg.yield %score : f32
  } -> !scores
  %gaps = arith.subf %scores, %offsets : !scores
  %weights = math.exp %gaps : !scores
  %rounded = arith.truncf %weights : !scores to tensor<40x136xf16>
  %start = arith.constant dense<0.0> : tensor<40x16xf32>
  %sums = linalg.matmul ins(%rounded, %v : tensor<40x136xf16>, tensor<136x16xf16>) outs(%start : tensor<40x16xf32>) -> tensor<40x16xf32>
  %result = arith.truncf %sums : tensor<40x16xf32> to tensor<40x16xf16>
  return %result : tensor<40x16xf16>
}
