// fuzz: {"format": 1, "seed": 3039, "arguments": [["bf16", [3, 1]], ["bf16", [100, 1]], ["i8", [3, 1]], ["ui16", [12]], ["bf16", [100, 12]], ["ui32", [100, 1]], ["ui32", [1000, 1]], ["i8", [100, 1]]], "targets": ["gfx942"], "options": {}, "chip": {}, "assembles": false, "specials": ["extremes"]}
func.func @main(%v0: tensor<3x1xbf16>, %v1: tensor<100x1xbf16>, %v2: tensor<3x1xi8>, %v13: tensor<12xui16>, %v15: tensor<100x12xbf16>, %v20: tensor<100x1xui32>, %v29: tensor<1000x1xui32>, %v30: tensor<100x1xi8>) -> (tensor<5x1xi32>, tensor<100x1xbf16>, tensor<1000x1xui32>) {
  %v7 = "stablehlo.scatter"(%v1, %v2, %v0) ({
  ^bb0(%a4: tensor<bf16>, %a5: tensor<bf16>):
    %a6 = stablehlo.add %a4, %a5 : tensor<bf16>
    stablehlo.return %a6 : tensor<bf16>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<100x1xbf16>, tensor<3x1xi8>, tensor<3x1xbf16>) -> (tensor<100x1xbf16>)
  %s8 = stablehlo.constant dense<0x7F80> : tensor<bf16>
  %v12 = "stablehlo.reduce_window"(%v7, %s8) ({
  ^bb0(%a9: tensor<bf16>, %a10: tensor<bf16>):
    %a11 = stablehlo.minimum %a9, %a10 : tensor<bf16>
    stablehlo.return %a11 : tensor<bf16>
  }) {window_dimensions = array<i64: 100, 1>, padding = dense<[[0, 99], [0, 0]]> : tensor<2x2xi64>} : (tensor<100x1xbf16>, tensor<bf16>) -> (tensor<100x1xbf16>)
  %v19 = "stablehlo.scatter"(%v12, %v13, %v15) ({
  ^bb0(%a16: tensor<bf16>, %a17: tensor<bf16>):
    %a18 = stablehlo.minimum %a16, %a17 : tensor<bf16>
    stablehlo.return %a18 : tensor<bf16>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>} : (tensor<100x1xbf16>, tensor<12xui16>, tensor<100x12xbf16>) -> (tensor<100x1xbf16>)
  %v26, %v27 = "stablehlo.sort"(%v20, %v19) ({
  ^bb0(%a21: tensor<ui32>, %a22: tensor<ui32>, %a24: tensor<bf16>, %a25: tensor<bf16>):
    %a23 = stablehlo.compare LT, %a21, %a22 : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %a23 : tensor<i1>
  }) {dimension = 1 : i64, is_stable = true} : (tensor<100x1xui32>, tensor<100x1xbf16>) -> (tensor<100x1xui32>, tensor<100x1xbf16>)
  %v28 = "stablehlo.popcnt"(%v26) {} : (tensor<100x1xui32>) -> (tensor<100x1xui32>)
  %v35 = "stablehlo.scatter"(%v29, %v30, %v28) ({
  ^bb0(%a32: tensor<ui32>, %a33: tensor<ui32>):
    %a34 = stablehlo.add %a32, %a33 : tensor<ui32>
    stablehlo.return %a34 : tensor<ui32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<1000x1xui32>, tensor<100x1xi8>, tensor<100x1xui32>) -> (tensor<1000x1xui32>)
  %v36 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> (tensor<1000x1xi32>)
  %v42, %v43 = "stablehlo.sort"(%v35, %v36) ({
  ^bb0(%a37: tensor<ui32>, %a38: tensor<ui32>, %a40: tensor<i32>, %a41: tensor<i32>):
    %a39 = stablehlo.compare GT, %a37, %a38 : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %a39 : tensor<i1>
  }) {dimension = 0 : i64, is_stable = true} : (tensor<1000x1xui32>, tensor<1000x1xi32>) -> (tensor<1000x1xui32>, tensor<1000x1xi32>)
  %v45 = "stablehlo.slice"(%v43) {start_indices = array<i64: 0, 0>, limit_indices = array<i64: 5, 1>, strides = array<i64: 1, 1>} : (tensor<1000x1xi32>) -> (tensor<5x1xi32>)
  return %v45, %v27, %v35 : tensor<5x1xi32>, tensor<100x1xbf16>, tensor<1000x1xui32>
}
