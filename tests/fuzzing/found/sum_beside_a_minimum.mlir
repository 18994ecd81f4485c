// fuzz: {"format": 1, "seed": 10137, "arguments": [["f32", [4, 4, 6]], ["f32", [4, 6]]], "targets": ["sm_90"], "options": {"allow_tf32": true}, "chip": {"compute_units": 1}, "assembles": false}
func.func @main(%v0: tensor<4x4x6xf32>, %v4: tensor<4x6xf32>) -> (tensor<4x1x6xf32>, tensor<4x6xf32>) {
  %s1 = tensor.empty() : tensor<4x6xf32>
  %s2 = arith.constant -1.000000e+02 : f32
  %s3 = linalg.fill ins(%s2 : f32) outs(%s1 : tensor<4x6xf32>) -> tensor<4x6xf32>
  %s10 = arith.constant 13 : i32
  %v16, %v17 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>], iterator_types = ["reduction", "parallel", "parallel"]}
      ins(%v0 : tensor<4x4x6xf32>) outs(%s3, %v4 : tensor<4x6xf32>, tensor<4x6xf32>) {
  ^bb0(%a5: f32, %a6: f32, %a7: f32):
    %a8 = linalg.index 2 : index
    %a9 = arith.index_cast %a8 : index to i32
    %a11 = arith.remsi %a9, %s10 : i32
    %a12 = arith.sitofp %a11 : i32 to f32
    %a13 = arith.addf %a5, %a12 : f32
    %a14 = arith.minimumf %a6, %a13 : f32
    %a15 = arith.addf %a5, %a7 : f32
    linalg.yield %a14, %a15 : f32, f32
  } -> (tensor<4x6xf32>, tensor<4x6xf32>)
  %v18 = tensor.expand_shape %v17 [[0], [1, 2]] output_shape [4, 1, 6] : tensor<4x6xf32> into tensor<4x1x6xf32>
  %s19 = tensor.empty() : tensor<4x1x6xf32>
  %s22 = arith.constant 1.000000e+00 : f32
  %v24 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v18 : tensor<4x1x6xf32>) outs(%s19 : tensor<4x1x6xf32>) {
  ^bb0(%a20: f32, %a21: f32):
    %a23 = arith.mulf %a20, %s22 : f32
    linalg.yield %a23 : f32
  } -> (tensor<4x1x6xf32>)
  return %v24, %v16 : tensor<4x1x6xf32>, tensor<4x6xf32>
}
