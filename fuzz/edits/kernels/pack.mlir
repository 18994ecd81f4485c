func.func @main(%x: tensor<14x20xf32>) -> tensor<4x3x8x4xf32> {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<4x3x8x4xf32>
  %packed = linalg.pack %x padding_value(%one : f32) inner_dims_pos = [1, 0] inner_tiles = [8, 4] into %empty
    : tensor<14x20xf32> -> tensor<4x3x8x4xf32>
  return %packed : tensor<4x3x8x4xf32>
}
