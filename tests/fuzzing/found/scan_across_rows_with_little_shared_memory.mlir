// fuzz: {"format": 1, "seed": 92, "arguments": [["i32", [8, 6, 100]], ["i32", [20, 6, 100]], ["ui8", [8, 1]]], "targets": ["sm_90"], "options": {"shared_memory_limit": 12000, "fuse_block_scales": false}, "chip": {}, "assembles": false, "specials": ["ties"]}
func.func @main(%v0: tensor<8x6x100xi32>, %v1: tensor<20x6x100xi32>, %v2: tensor<8x1xui8>) -> (tensor<20x6x100xi32>, tensor<20x6x100xi32>) {
  %v7 = "stablehlo.scatter"(%v1, %v2, %v0) ({
  ^bb0(%a4: tensor<i32>, %a5: tensor<i32>):
    %a6 = stablehlo.maximum %a4, %a5 : tensor<i32>
    stablehlo.return %a6 : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<20x6x100xi32>, tensor<8x1xui8>, tensor<8x6x100xi32>) -> (tensor<20x6x100xi32>)
  %v8 = "stablehlo.iota"() {iota_dimension = 0 : i64} : () -> (tensor<20x6x100xi32>)
  %v14, %v15 = "stablehlo.sort"(%v7, %v8) ({
  ^bb0(%a9: tensor<i32>, %a10: tensor<i32>, %a12: tensor<i32>, %a13: tensor<i32>):
    %a11 = stablehlo.compare LT, %a9, %a10 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %a11 : tensor<i1>
  }) {dimension = 0 : i64, is_stable = true} : (tensor<20x6x100xi32>, tensor<20x6x100xi32>) -> (tensor<20x6x100xi32>, tensor<20x6x100xi32>)
  %v17 = "stablehlo.slice"(%v14) {start_indices = array<i64: 0, 0, 0>, limit_indices = array<i64: 20, 6, 100>, strides = array<i64: 1, 1, 1>} : (tensor<20x6x100xi32>) -> (tensor<20x6x100xi32>)
  %s18 = stablehlo.constant dense<2147483647> : tensor<i32>
  %v22 = "stablehlo.reduce_window"(%v17, %s18) ({
  ^bb0(%a19: tensor<i32>, %a20: tensor<i32>):
    %a21 = stablehlo.minimum %a19, %a20 : tensor<i32>
    stablehlo.return %a21 : tensor<i32>
  }) {window_dimensions = array<i64: 20, 1, 1>, padding = dense<[[19, 0], [0, 0], [0, 0]]> : tensor<3x2xi64>} : (tensor<20x6x100xi32>, tensor<i32>) -> (tensor<20x6x100xi32>)
  return %v22, %v7 : tensor<20x6x100xi32>, tensor<20x6x100xi32>
}
