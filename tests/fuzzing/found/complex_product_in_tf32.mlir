// fuzz: {"format": 1, "seed": 1482, "arguments": [["complex<f32>", [3, 2, 3, 3]], ["complex<f32>", [2, 2, 24, 1]]], "targets": ["sm_90"], "options": {"allow_tf32": true}, "chip": {"compute_units": 3}, "assembles": false, "specials": ["masks", "extremes"]}
func.func @main(%v12: tensor<3x2x3x3xcomplex<f32>>, %v13: tensor<2x2x24x1xcomplex<f32>>) -> (tensor<4x24x3x2xcomplex<f32>>) {
  %v14 = "stablehlo.convolution"(%v12, %v13) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, o, i]->[1, f, b, 0]>, window_strides = array<i64: 2, 2>, padding = dense<[[1, 0], [1, 0]]> : tensor<2x2xi64>, lhs_dilation = array<i64: 2, 3>, rhs_dilation = array<i64: 1, 1>, window_reversal = array<i1: false, false>, feature_group_count = 3 : i64, batch_group_count = 1 : i64} : (tensor<3x2x3x3xcomplex<f32>>, tensor<2x2x24x1xcomplex<f32>>) -> (tensor<4x24x3x2xcomplex<f32>>)
  return %v14 : tensor<4x24x3x2xcomplex<f32>>
}
