// fuzz: {"format": 1, "seed": 408, "arguments": [["i32", [5, 8, 256]], ["i32", [5, 8, 256]]], "targets": ["sm_90"], "options": {"allow_tf32": true, "winograd": true}, "chip": {}, "assembles": true, "specials": []}
func.func @main(%v0: tensor<?x?x?xi32>, %v7: tensor<?x?x?xi32>) -> (tensor<?x?x?xi32>) {
  %v14 = "stablehlo.remainder"(%v7, %v0) {} : (tensor<?x?x?xi32>, tensor<?x?x?xi32>) -> (tensor<?x?x?xi32>)
  %v21 = "stablehlo.power"(%v0, %v14) {} : (tensor<?x?x?xi32>, tensor<?x?x?xi32>) -> (tensor<?x?x?xi32>)
  return %v21 : tensor<?x?x?xi32>
}
