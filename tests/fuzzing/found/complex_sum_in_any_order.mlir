// fuzz: {"format": 1, "seed": 2025, "arguments": [["complex<f32>", [63, 32]], ["complex<f32>", [32, 3, 64]]], "targets": ["sm_90"], "options": {"skip_pipelines": ["matmul_wgmma"], "winograd": true}, "chip": {}, "assembles": false, "specials": []}
func.func @main(%v7: tensor<63x32xcomplex<f32>>, %v9: tensor<32x3x64xcomplex<f32>>) -> (tensor<63x3x64xcomplex<f32>>) {
  %v10 = "stablehlo.dot_general"(%v7, %v9) {dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>} : (tensor<63x32xcomplex<f32>>, tensor<32x3x64xcomplex<f32>>) -> (tensor<63x3x64xcomplex<f32>>)
  return %v10 : tensor<63x3x64xcomplex<f32>>
}
