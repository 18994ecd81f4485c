// Each element makes as many trips as its own low bits say.
func.func @main(%x: tensor<5x12xi32>) -> tensor<5x12xi32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : i32
  %empty = tensor.empty() : tensor<5x12xi32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
    ins(%x : tensor<5x12xi32>) outs(%empty : tensor<5x12xi32>) {
  ^bb0(%first: i32, %out: i32):
    %low = arith.andi %first, %three : i32
    %trips = arith.index_cast %low : i32 to index
    %last = scf.for %trip = %zero to %trips step %one iter_args(%value = %first) -> i32 {
      %number = arith.index_cast %trip : index to i32
      %tripled = arith.muli %value, %three : i32
      %next = arith.addi %tripled, %number : i32
      scf.yield %next : i32
    }
    linalg.yield %last : i32
  } -> tensor<5x12xi32>
  return %y : tensor<5x12xi32>
}
