// fuzz: {"format": 1, "seed": 518, "arguments": [["f16", [8, 11, 5]], ["f16", [8, 1, 5]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%v5: tensor<8x11x5xf16>, %v18: tensor<8x1x5xf16>) -> (tensor<8x11x1xf16>) {
  %s6 = tensor.empty() : tensor<8x11x5xf16>
  %s11 = arith.constant 5 : index
  %s12 = arith.constant 3 : index
  %v17 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%s6 : tensor<8x11x5xf16>) {
  ^bb0(%a7: f16):
    %a8 = linalg.index 0 : index
    %a9 = linalg.index 1 : index
    %a10 = linalg.index 2 : index
    %a14 = arith.addi %a10, %s12 : index
    %a15 = arith.remui %a14, %s11 : index
    %a16 = tensor.extract %v5[%a8, %a9, %a15] : tensor<8x11x5xf16>
    linalg.yield %a16 : f16
  } -> (tensor<8x11x5xf16>)
  %s19 = tensor.empty() : tensor<8x11x1xf16>
  %s20 = arith.constant 0.000000e+00 : f16
  %s21 = linalg.fill ins(%s20 : f16) outs(%s19 : tensor<8x11x1xf16>) -> tensor<8x11x1xf16>
  %v27 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%v17, %v18 : tensor<8x11x5xf16>, tensor<8x1x5xf16>) outs(%s21 : tensor<8x11x1xf16>) {
  ^bb0(%a22: f16, %a23: f16, %a24: f16):
    %a25 = arith.mulf %a22, %a23 : f16
    %a26 = arith.addf %a24, %a25 : f16
    linalg.yield %a26 : f16
  } -> (tensor<8x11x1xf16>)
  return %v27 : tensor<8x11x1xf16>
}
