// Integers, a batch, a dynamic size, and a right operand that runs along k.
func.func @main(%a: tensor<2x?x48xi8>, %b: tensor<2x32x48xi8>, %c: tensor<2x?x32xi32>) -> tensor<2x?x32xi32> {
  %sum = linalg.batch_matmul
    indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
    ins(%a, %b : tensor<2x?x48xi8>, tensor<2x32x48xi8>) outs(%c : tensor<2x?x32xi32>) -> tensor<2x?x32xi32>
  return %sum : tensor<2x?x32xi32>
}
