// fuzz: {"format": 1, "seed": 0, "arguments": [["i16", [40]], ["i32", [40, 64]]], "targets": ["gfx942"], "options": {"skip_pipelines": ["warp_reduction"]}, "chip": {}, "assembles": false, "specials": []}
func.func @main(%keys: tensor<40xi16>, %x: tensor<40x64xi32>) -> tensor<64xi32> {
  %least = arith.constant dense<-2147483648> : tensor<64xi32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%keys, %x : tensor<40xi16>, tensor<40x64xi32>) outs(%least : tensor<64xi32>) {
  ^bb0(%key: i16, %element: i32, %best: i32):
    %wide = arith.extsi %key : i16 to i32
    %mixed = arith.xori %wide, %element : i32
    %next = arith.maxsi %best, %mixed : i32
    linalg.yield %next : i32
  } -> tensor<64xi32>
  return %y : tensor<64xi32>
}
