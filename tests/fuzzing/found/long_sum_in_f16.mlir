// fuzz: {"format": 1, "seed": 10097, "arguments": [["f16", [48, 17]], ["f16", [48, 48]]], "targets": ["sm_90"], "options": {"skip_pipelines": ["warp_reduction", "transpose", "vectorize"], "allow_tf32": true}, "chip": {}, "assembles": false}
func.func @main(%v0: tensor<48x17xf16>, %v6: tensor<48x48xf16>) -> (tensor<f16>) {
  %v1 = tensor.extract_slice %v0[0, 0] [48, 1] [1, 1] : tensor<48x17xf16> to tensor<48xf16>
  %s2 = tensor.empty() : tensor<48x48xf16>
  %v7 = linalg.softmax dimension(1) ins(%v6 : tensor<48x48xf16>) outs(%s2 : tensor<48x48xf16>) -> tensor<48x48xf16>
  %v8 = linalg.transpose ins(%v7 : tensor<48x48xf16>) outs(%s2 : tensor<48x48xf16>) permutation = [1, 0]
  %s9 = tensor.empty() : tensor<f16>
  %s10 = arith.constant -1.000000e+02 : f16
  %s11 = linalg.fill ins(%s10 : f16) outs(%s9 : tensor<f16>) -> tensor<f16>
  %v17 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%v8, %v1 : tensor<48x48xf16>, tensor<48xf16>) outs(%s11 : tensor<f16>) {
  ^bb0(%a12: f16, %a13: f16, %a14: f16):
    %a15 = arith.subf %a12, %a13 : f16
    %a16 = arith.addf %a14, %a15 : f16
    linalg.yield %a16 : f16
  } -> (tensor<f16>)
  return %v17 : tensor<f16>
}
