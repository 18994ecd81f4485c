func.func @main(%x: tensor<?x100xi32>, %start: tensor<?xi32>) -> tensor<?xi32> {
  %sums = linalg.reduce { arith.addi } ins(%x : tensor<?x100xi32>) outs(%start : tensor<?xi32>) dimensions = [1]
  return %sums : tensor<?xi32>
}
