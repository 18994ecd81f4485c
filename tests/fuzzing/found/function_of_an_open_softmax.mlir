// fuzz: {"format": 1, "seed": 1466, "arguments": [["f32", [16, 16]], ["f32", [20, 16]], ["f32", [20, 20]], ["f32", [3, 3]], ["f32", [14, 18]], ["f32", []]], "targets": ["sm_90"], "options": {"skip_pipelines": ["matmul_wgmma"]}, "chip": {"compute_units": 1}, "assembles": false, "specials": ["ties", "masks"]}
func.func @main(%v40: tensor<16x?xf32>, %v43: tensor<20x?xf32>, %v61: tensor<20x?xf32>, %v72: tensor<?x3xf32>, %v75: tensor<14x18xf32>, %v100: tensor<f32>) -> (tensor<14x18xf32>) {
  %s46 = tensor.empty() : tensor<16x20xf32>
  %s47 = arith.constant 0.000000e+00 : f32
  %s48 = linalg.fill ins(%s47 : f32) outs(%s46 : tensor<16x20xf32>) -> tensor<16x20xf32>
  %v54 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d2)>], iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%v40, %v43 : tensor<16x?xf32>, tensor<20x?xf32>) outs(%s48 : tensor<16x20xf32>) {
  ^bb0(%a49: f32, %a50: f32, %a51: f32):
    %a52 = arith.mulf %a49, %a50 : f32
    %a53 = arith.addf %a52, %a51 : f32
    linalg.yield %a53 : f32
  } -> (tensor<16x20xf32>)
  %s57 = arith.constant 2.500000e-01 : f32
  %v59 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%v54 : tensor<16x20xf32>) outs(%s46 : tensor<16x20xf32>) {
  ^bb0(%a55: f32, %a56: f32):
    %a58 = arith.mulf %a55, %s57 : f32
    linalg.yield %a58 : f32
  } -> (tensor<16x20xf32>)
  %v60 = linalg.softmax dimension(1) ins(%v59 : tensor<16x20xf32>) outs(%s46 : tensor<16x20xf32>) -> tensor<16x20xf32>
  %s64 = arith.constant 0.000000e+00 : f32
  %s65 = linalg.fill ins(%s64 : f32) outs(%s46 : tensor<16x20xf32>) -> tensor<16x20xf32>
  %v71 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d2)>], iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%v60, %v61 : tensor<16x20xf32>, tensor<20x?xf32>) outs(%s65 : tensor<16x20xf32>) {
  ^bb0(%a66: f32, %a67: f32, %a68: f32):
    %a69 = arith.mulf %a66, %a67 : f32
    %a70 = arith.addf %a68, %a69 : f32
    linalg.yield %a70 : f32
  } -> (tensor<16x20xf32>)
  %v76 = linalg.conv_2d ins(%v71, %v72 : tensor<16x20xf32>, tensor<?x3xf32>) outs(%v75 : tensor<14x18xf32>) -> tensor<14x18xf32>
  %s77 = arith.constant 14 : index
  %s78 = arith.constant 4 : index
  %s79 = arith.cmpi sgt, %s77, %s78 : index
  %s81 = tensor.empty() : tensor<14x18xf32>
  %s85 = arith.constant 14 : index
  %s86 = arith.constant 3 : index
  %s97 = tensor.empty() : tensor<f32>
  %s98 = arith.constant 0.000000e+00 : f32
  %s99 = linalg.fill ins(%s98 : f32) outs(%s97 : tensor<f32>) -> tensor<f32>
  %v118 = scf.if %s79 -> (tensor<14x18xf32>) {
    %s80 = tensor.cast %v76 : tensor<14x18xf32> to tensor<14x18xf32>
    %v91 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
        outs(%s81 : tensor<14x18xf32>) {
    ^bb0(%a82: f32):
      %a83 = linalg.index 0 : index
      %a84 = linalg.index 1 : index
      %a88 = arith.addi %a83, %s86 : index
      %a89 = arith.remsi %a88, %s85 : index
      %a90 = tensor.extract %s80[%a89, %a84] : tensor<14x18xf32>
      linalg.yield %a90 : f32
    } -> (tensor<14x18xf32>)
    %v95 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
        ins(%v91 : tensor<14x18xf32>) outs(%s81 : tensor<14x18xf32>) {
    ^bb0(%a92: f32, %a93: f32):
      %a94 = math.tanh %a92 : f32
      linalg.yield %a94 : f32
    } -> (tensor<14x18xf32>)
    scf.yield %v95 : tensor<14x18xf32>
  } else {
    %s96 = tensor.cast %v76 : tensor<14x18xf32> to tensor<14x18xf32>
    %v106, %v107 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> ()>], iterator_types = ["reduction", "reduction"]}
        ins(%s96 : tensor<14x18xf32>) outs(%s99, %v100 : tensor<f32>, tensor<f32>) {
    ^bb0(%a101: f32, %a102: f32, %a103: f32):
      %a104 = arith.addf %a102, %a101 : f32
      %a105 = arith.addf %a103, %a101 : f32
      linalg.yield %a104, %a105 : f32, f32
    } -> (tensor<f32>, tensor<f32>)
    %v113 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
        ins(%s96, %v107 : tensor<14x18xf32>, tensor<f32>) outs(%s81 : tensor<14x18xf32>) {
    ^bb0(%a108: f32, %a109: f32, %a110: f32):
      %a111 = arith.minnumf %a108, %a109 : f32
      %a112 = arith.negf %a111 : f32
      linalg.yield %a112 : f32
    } -> (tensor<14x18xf32>)
    %v117 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
        ins(%v113 : tensor<14x18xf32>) outs(%s81 : tensor<14x18xf32>) {
    ^bb0(%a114: f32, %a115: f32):
      %a116 = math.tanh %a114 : f32
      linalg.yield %a116 : f32
    } -> (tensor<14x18xf32>)
    scf.yield %v117 : tensor<14x18xf32>
  }
  return %v118 : tensor<14x18xf32>
}
