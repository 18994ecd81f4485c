// Where each row's largest element is, by the routine in argmax.routines.ll. See docs/guides/control.md.
// The body says what the routine must compute, and `verify` holds it to that.
#element = affine_map<(row, column) -> (row, column)>
#row = affine_map<(row, column) -> (row)>

func.func @main(%x: tensor<?x?xf32>) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %lowest = arith.constant 0xFF800000 : f32
  %first = arith.constant 0 : i64
  %no_values = tensor.empty(%rows) : tensor<?xf32>
  %no_positions = tensor.empty(%rows) : tensor<?xi64>
  %values = linalg.fill ins(%lowest : f32) outs(%no_values : tensor<?xf32>) -> tensor<?xf32>
  %positions = linalg.fill ins(%first : i64) outs(%no_positions : tensor<?xi64>) -> tensor<?xi64>
  %largest, %where = linalg.generic {
      indexing_maps = [#element, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?x?xf32>) outs(%values, %positions : tensor<?xf32>, tensor<?xi64>)
      attrs = {gcg.routine = "argmax"} {
  ^bb0(%value: f32, %best: f32, %best_position: i64):
    %column = linalg.index 1 : index
    %position = arith.index_cast %column : index to i64
    %wins = arith.cmpf ogt, %value, %best : f32
    %new_best = arith.select %wins, %value, %best : f32
    %new_position = arith.select %wins, %position, %best_position : i64
    linalg.yield %new_best, %new_position : f32, i64
  } -> (tensor<?xf32>, tensor<?xi64>)
  return %where : tensor<?xi64>
}
