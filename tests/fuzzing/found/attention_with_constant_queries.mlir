// fuzz: {"format": 1, "seed": 10153, "arguments": [["f32", [2, 7, 8]], ["f32", [2, 8, 8]], ["f32", [2, 8, 8]], ["f32", [2, 7, 8]], ["f32", [2, 8, 4]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%v0: tensor<2x7x8xf32>, %v19: tensor<2x8x8xf32>, %v32: tensor<2x8x8xf32>, %v41: tensor<2x7x8xf32>, %v52: tensor<2x8x4xf32>) -> (tensor<2x7x4xf32>) {
  %s1 = tensor.empty() : tensor<2x7x8xf32>
  %s6 = arith.constant 3 : index
  %s9 = arith.constant -1.000000e+00 : f32
  %v11 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v0 : tensor<2x7x8xf32>) outs(%s1 : tensor<2x7x8xf32>) {
  ^bb0(%a2: f32, %a3: f32):
    %a4 = linalg.index 1 : index
    %a5 = linalg.index 0 : index
    %a7 = arith.addi %a4, %s6 : index
    %a8 = arith.cmpi sgt, %a5, %a7 : index
    %a10 = arith.select %a8, %a2, %s9 : f32
    linalg.yield %a10 : f32
  } -> (tensor<2x7x8xf32>)
  %s20 = arith.constant 0.000000e+00 : f32
  %s21 = linalg.fill ins(%s20 : f32) outs(%s1 : tensor<2x7x8xf32>) -> tensor<2x7x8xf32>
  %v22 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>] ins(%v11, %v19 : tensor<2x7x8xf32>, tensor<2x8x8xf32>) outs(%s21 : tensor<2x7x8xf32>) -> tensor<2x7x8xf32>
  %s26 = arith.constant 3.535534e-01 : f32
  %v30 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v22, %v11 : tensor<2x7x8xf32>, tensor<2x7x8xf32>) outs(%s1 : tensor<2x7x8xf32>) {
  ^bb0(%a23: f32, %a24: f32, %a25: f32):
    %a27 = arith.mulf %a23, %s26 : f32
    %a28 = arith.subf %a27, %a24 : f32
    %a29 = math.atan %a28 : f32
    linalg.yield %a29 : f32
  } -> (tensor<2x7x8xf32>)
  %v31 = linalg.softmax dimension(2) ins(%v30 : tensor<2x7x8xf32>) outs(%s1 : tensor<2x7x8xf32>) -> tensor<2x7x8xf32>
  %s33 = arith.constant 0.000000e+00 : f32
  %s34 = linalg.fill ins(%s33 : f32) outs(%s1 : tensor<2x7x8xf32>) -> tensor<2x7x8xf32>
  %v40 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%v31, %v32 : tensor<2x7x8xf32>, tensor<2x8x8xf32>) outs(%s34 : tensor<2x7x8xf32>) {
  ^bb0(%a35: f32, %a36: f32, %a37: f32):
    %a38 = arith.mulf %a35, %a36 : f32
    %a39 = arith.addf %a37, %a38 : f32
    linalg.yield %a39 : f32
  } -> (tensor<2x7x8xf32>)
  %s46 = arith.constant 1 : index
  %s49 = arith.constant -1.000000e+00 : f32
  %v51 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v40 : tensor<2x7x8xf32>) outs(%v41 : tensor<2x7x8xf32>) {
  ^bb0(%a42: f32, %a43: f32):
    %a44 = linalg.index 0 : index
    %a45 = linalg.index 2 : index
    %a47 = arith.muli %a44, %s46 : index
    %a48 = arith.cmpi sgt, %a45, %a47 : index
    %a50 = arith.select %a48, %a42, %s49 : f32
    linalg.yield %a50 : f32
  } -> (tensor<2x7x8xf32>)
  %s53 = tensor.empty() : tensor<2x7x4xf32>
  %s54 = arith.constant 0.000000e+00 : f32
  %s55 = linalg.fill ins(%s54 : f32) outs(%s53 : tensor<2x7x4xf32>) -> tensor<2x7x4xf32>
  %v56 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>] ins(%v51, %v52 : tensor<2x7x8xf32>, tensor<2x8x4xf32>) outs(%s55 : tensor<2x7x4xf32>) -> tensor<2x7x4xf32>
  %s60 = arith.constant 3.535534e-01 : f32
  %s63 = arith.constant 1.000000e+00 : f32
  %s66 = arith.constant 0.000000e+00 : f32
  %s68 = arith.constant 2.500000e-01 : f32
  %v71 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v56, %v56 : tensor<2x7x4xf32>, tensor<2x7x4xf32>) outs(%s53 : tensor<2x7x4xf32>) {
  ^bb0(%a57: f32, %a58: f32, %a59: f32):
    %a61 = arith.mulf %a57, %s60 : f32
    %a62 = math.absf %a58 : f32
    %a64 = arith.addf %a62, %s63 : f32
    %a65 = arith.divf %a61, %a64 : f32
    %a67 = arith.cmpf ogt, %a65, %s66 : f32
    %a69 = arith.mulf %a65, %s68 : f32
    %a70 = arith.select %a67, %a65, %a69 : f32
    linalg.yield %a70 : f32
  } -> (tensor<2x7x4xf32>)
  %v72 = linalg.softmax dimension(2) ins(%v71 : tensor<2x7x4xf32>) outs(%s53 : tensor<2x7x4xf32>) -> tensor<2x7x4xf32>
  return %v72 : tensor<2x7x4xf32>
}
