// fuzz: {"format": 1, "seed": 1625, "arguments": [["bf16", [8, 4]], ["i32", [8, 8]]], "targets": ["sm_90"], "options": {}, "chip": {"compute_units": 3}, "assembles": true}
func.func @main(%v0: tensor<8x4xbf16>, %v1: tensor<8x8xi32>) -> (tensor<8x8xbf16>) {
  %s2 = tensor.empty() : tensor<8x8x8xbf16>
  %s6 = arith.constant 4 : index
  %v10 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%v1 : tensor<8x8xi32>) outs(%s2 : tensor<8x8x8xbf16>) {
  ^bb0(%a3: i32, %a4: bf16):
    %a5 = linalg.index 0 : index
    %a7 = arith.index_castui %a3 : i32 to index
    %a8 = arith.remui %a7, %s6 : index
    %a9 = tensor.extract %v0[%a5, %a8] : tensor<8x4xbf16>
    linalg.yield %a9 : bf16
  } -> (tensor<8x8x8xbf16>)
  %s11 = tensor.empty() : tensor<8x8xbf16>
  %s12 = arith.constant 0.000000e+00 : bf16
  %s13 = linalg.fill ins(%s12 : bf16) outs(%s11 : tensor<8x8xbf16>) -> tensor<8x8xbf16>
  %v17 = linalg.reduce ins(%v10 : tensor<8x8x8xbf16>) outs(%s13 : tensor<8x8xbf16>) dimensions = [1]
  (%a14: bf16, %a15: bf16) {
    %a16 = arith.subf %a15, %a14 : bf16
    linalg.yield %a16 : bf16
  }
  return %v17 : tensor<8x8xbf16>
}
