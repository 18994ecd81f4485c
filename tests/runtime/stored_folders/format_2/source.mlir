func.func @main(%a: tensor<8xf32>, %trips: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c0 to %trips step %c1 iter_args(%x = %a) -> tensor<8xf32> {
    %twice = arith.addf %x, %x : tensor<8xf32>
    scf.yield %twice : tensor<8xf32>
  }
  return %result : tensor<8xf32>
}
