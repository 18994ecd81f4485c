// fuzz: {"format": 1, "seed": 5089, "arguments": [["f32", [3, 32]], ["f32", [6, 41]], ["f32", [41, 32]], ["f32", [130, 9]], ["f32", [130, 9]], ["f32", [64, 9]], ["f32", [64, 9]], ["f32", [2, 2]], ["f32", [259, 12]]], "targets": ["sm_80"], "options": {"skip_pipelines": ["warp_reduction", "transpose", "vectorize"]}, "chip": {"compute_units": 1}, "assembles": true, "specials": ["equal"]}
func.func @main(%v0: tensor<3x32xf32>, %v5: tensor<6x41xf32>, %v17: tensor<41x32xf32>, %v27: tensor<130x9xf32>, %v28: tensor<130x9xf32>, %v29: tensor<64x9xf32>, %v30: tensor<64x9xf32>, %v85: tensor<2x2xf32>, %v86: tensor<259x12xf32>) -> (tensor<259x12xf32>, tensor<6x41xf32>, tensor<7x66xf32>) {
  %s1 = arith.constant 0.000000e+00 : f32
  %v4 = tensor.pad %v0 low[1, 1] high[2, 8] {
  ^bb0(%a2: index, %a3: index):
    tensor.yield %s1 : f32
  } : tensor<3x32xf32> to tensor<6x41xf32>
  %s11 = arith.constant 13 : i64
  %v16 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%v4, %v5 : tensor<6x41xf32>, tensor<6x41xf32>) outs(%v4 : tensor<6x41xf32>) {
  ^bb0(%a6: f32, %a7: f32, %a8: f32):
    %a9 = linalg.index 0 : index
    %a10 = arith.index_cast %a9 : index to i64
    %a12 = arith.remsi %a10, %s11 : i64
    %a13 = arith.sitofp %a12 : i64 to f32
    %a14 = arith.subf %a6, %a7 : f32
    %a15 = arith.addf %a14, %a13 : f32
    linalg.yield %a15 : f32
  } -> (tensor<6x41xf32>)
  %s18 = tensor.empty() : tensor<6x32xf32>
  %s19 = arith.constant 0.000000e+00 : f32
  %s20 = linalg.fill ins(%s19 : f32) outs(%s18 : tensor<6x32xf32>) -> tensor<6x32xf32>
  %v21 = linalg.matmul ins(%v4, %v17 : tensor<6x41xf32>, tensor<41x32xf32>) outs(%s20 : tensor<6x32xf32>) -> tensor<6x32xf32>
  %v22 = tensor.concat dim(1) %v21, %v21 : (tensor<6x32xf32>, tensor<6x32xf32>) -> tensor<6x64xf32>
  %s23 = arith.constant -1.000000e+00 : f32
  %v26 = tensor.pad %v22 low[1, 2] high[0, 0] {
  ^bb0(%a24: index, %a25: index):
    tensor.yield %s23 : f32
  } : tensor<6x64xf32> to tensor<7x66xf32>
  %s31 = tensor.empty() : tensor<130x64xf32>
  %s32 = arith.constant 0.000000e+00 : f32
  %s33 = linalg.fill ins(%s32 : f32) outs(%s31 : tensor<130x64xf32>) -> tensor<130x64xf32>
  %v34 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d2)>] ins(%v27, %v29 : tensor<130x9xf32>, tensor<64x9xf32>) outs(%s33 : tensor<130x64xf32>) -> tensor<130x64xf32>
  %s38 = arith.constant 3.333333e-01 : f32
  %v41 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%v34, %v34 : tensor<130x64xf32>, tensor<130x64xf32>) outs(%s31 : tensor<130x64xf32>) {
  ^bb0(%a35: f32, %a36: f32, %a37: f32):
    %a39 = arith.mulf %a35, %s38 : f32
    %a40 = arith.addf %a39, %a36 : f32
    linalg.yield %a40 : f32
  } -> (tensor<130x64xf32>)
  %v42 = linalg.softmax dimension(1) ins(%v41 : tensor<130x64xf32>) outs(%s31 : tensor<130x64xf32>) -> tensor<130x64xf32>
  %s43 = arith.constant 0.000000e+00 : f32
  %s44 = linalg.fill ins(%s43 : f32) outs(%s31 : tensor<130x64xf32>) -> tensor<130x64xf32>
  %v45 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d2)>] ins(%v28, %v30 : tensor<130x9xf32>, tensor<64x9xf32>) outs(%s44 : tensor<130x64xf32>) -> tensor<130x64xf32>
  %v48 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%v42 : tensor<130x64xf32>) outs(%s31 : tensor<130x64xf32>) {
  ^bb0(%a46: f32, %a47: f32):
    linalg.yield %a46 : f32
  } -> (tensor<130x64xf32>)
  %v53 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%v42, %v45 : tensor<130x64xf32>, tensor<130x64xf32>) outs(%s31 : tensor<130x64xf32>) {
  ^bb0(%a49: f32, %a50: f32, %a51: f32):
    %a52 = arith.mulf %a49, %a50 : f32
    linalg.yield %a52 : f32
  } -> (tensor<130x64xf32>)
  %s54 = tensor.empty() : tensor<64x9xf32>
  %s55 = arith.constant 0.000000e+00 : f32
  %s56 = linalg.fill ins(%s55 : f32) outs(%s54 : tensor<64x9xf32>) -> tensor<64x9xf32>
  %v62 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d2, d1)>], iterator_types = ["reduction", "parallel", "parallel"]}
      ins(%v48, %v28 : tensor<130x64xf32>, tensor<130x9xf32>) outs(%s56 : tensor<64x9xf32>) {
  ^bb0(%a57: f32, %a58: f32, %a59: f32):
    %a60 = arith.mulf %a57, %a58 : f32
    %a61 = arith.addf %a59, %a60 : f32
    linalg.yield %a61 : f32
  } -> (tensor<64x9xf32>)
  %s63 = tensor.empty() : tensor<130x9xf32>
  %s64 = arith.constant 0.000000e+00 : f32
  %s65 = linalg.fill ins(%s64 : f32) outs(%s63 : tensor<130x9xf32>) -> tensor<130x9xf32>
  %v71 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%v48, %v30 : tensor<130x64xf32>, tensor<64x9xf32>) outs(%s65 : tensor<130x9xf32>) {
  ^bb0(%a66: f32, %a67: f32, %a68: f32):
    %a69 = arith.mulf %a66, %a67 : f32
    %a70 = arith.addf %a68, %a69 : f32
    linalg.yield %a70 : f32
  } -> (tensor<130x9xf32>)
  %s72 = arith.constant 0.000000e+00 : f32
  %s73 = linalg.fill ins(%s72 : f32) outs(%s54 : tensor<64x9xf32>) -> tensor<64x9xf32>
  %v79 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d2, d1)>], iterator_types = ["reduction", "parallel", "parallel"]}
      ins(%v53, %v27 : tensor<130x64xf32>, tensor<130x9xf32>) outs(%s73 : tensor<64x9xf32>) {
  ^bb0(%a74: f32, %a75: f32, %a76: f32):
    %a77 = arith.mulf %a74, %a75 : f32
    %a78 = arith.addf %a76, %a77 : f32
    linalg.yield %a78 : f32
  } -> (tensor<64x9xf32>)
  %v80 = tensor.concat dim(0) %v62, %v71, %v79 : (tensor<64x9xf32>, tensor<130x9xf32>, tensor<64x9xf32>) -> tensor<258x9xf32>
  %s81 = arith.constant 0.000000e+00 : f32
  %v84 = tensor.pad %v80 low[1, 2] high[1, 2] {
  ^bb0(%a82: index, %a83: index):
    tensor.yield %s81 : f32
  } : tensor<258x9xf32> to tensor<260x13xf32>
  %v87 = linalg.conv_2d ins(%v84, %v85 : tensor<260x13xf32>, tensor<2x2xf32>) outs(%v86 : tensor<259x12xf32>) -> tensor<259x12xf32>
  return %v87, %v16, %v26 : tensor<259x12xf32>, tensor<6x41xf32>, tensor<7x66xf32>
}
