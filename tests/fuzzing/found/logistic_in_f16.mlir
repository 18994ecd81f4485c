// fuzz: {"format": 1, "seed": 1449, "arguments": [["f16", [5, 8, 8]]], "targets": ["sm_90"], "options": {"winograd": true}, "chip": {}, "assembles": false, "specials": []}
func.func @main(%v8: tensor<5x8x8xf16>) -> (tensor<5x8x8xf16>) {
  %v9 = "stablehlo.logistic"(%v8) {} : (tensor<5x8x8xf16>) -> (tensor<5x8x8xf16>)
  return %v9 : tensor<5x8x8xf16>
}
