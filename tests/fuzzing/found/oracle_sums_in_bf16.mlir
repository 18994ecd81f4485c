// fuzz: {"format": 1, "seed": 3048, "arguments": [["bf16", [8, 8, 2, 6]]], "targets": ["sm_90"], "options": {"winograd": true}, "chip": {}, "assembles": false, "specials": ["equal"]}
func.func @main(%v0: tensor<8x8x2x6xbf16>) -> (tensor<bf16>) {
  %s1 = stablehlo.constant dense<0.0> : tensor<bf16>
  %v5 = "stablehlo.reduce"(%v0, %s1) ({
  ^bb0(%a2: tensor<bf16>, %a3: tensor<bf16>):
    %a4 = stablehlo.add %a2, %a3 : tensor<bf16>
    stablehlo.return %a4 : tensor<bf16>
  }) {dimensions = array<i64: 0, 3, 2, 1>} : (tensor<8x8x2x6xbf16>, tensor<bf16>) -> (tensor<bf16>)
  return %v5 : tensor<bf16>
}
