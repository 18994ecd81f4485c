#plan = [
  {
    arguments = [{buffer = "arg0", shape = [], type = "i1"}, {buffer = "arg1", shape = [64, 64], type = "f32"}],
    assertions = [],
    constants = [],
    name = "main",
    outputs = [{buffer = "out0", bytes = 16384}],
    results = [{buffer = "out0", shape = [64, 64], type = "f32"}],
    steps = [
      {buffers = ["arg0", "tmp0"], dispatch = "main_0_elementwise", kind = "launch", sizes = []},
      {buffer = "tmp0", kind = "read", name = "read0"},
      {
        condition = "read0",
        kind = "branch",
        otherwise = [{bytes = 16384, kind = "copy", offset = 0, source = "arg1", target = "out0"}],
        then = [{buffers = ["arg1", "out0"], dispatch = "main_1_matmul", kind = "launch", sizes = []}]
      }
    ],
    temporaries = [{buffer = "tmp0", bytes = 8}]
  }
]

module attributes {gcg.plan = #plan, gcg.redivided = ["main"]} {
  func.func @main_0_elementwise(%arg0: tensor<i8> {gcg.readonly} loc("s2"), %arg1: tensor<i64> loc("s2")) -> tensor<i64> {
    %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []} ins(%arg0 : tensor<i8>) outs(%arg1 : tensor<i64>) {
    ^bb0(%in: i8 loc("s2"), %out: i64 loc("s2")):
      %1 = arith.trunci %in : i8 to i1 loc("s2")
      %2 = arith.extui %1 : i1 to i64 loc("s2")
      linalg.yield %2 : i64 loc("s2")
    } -> tensor<i64> loc("s2")
    return %0 : tensor<i64> loc("s2")
  } loc("s2")
  func.func @main_1_matmul(%arg0: tensor<64x64xf32> {gcg.readonly} loc("s3"), %arg1: tensor<64x64xf32> loc("s3")) -> tensor<64x64xf32> {
    %0 = tensor.empty() : tensor<64x64xf32> loc("s3")
    %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<64x64xf32>) outs(%0 : tensor<64x64xf32>) {
    ^bb0(%in: f32 loc("s3"), %out: f32 loc("s3")):
      linalg.yield %in : f32 loc("s3")
    } -> tensor<64x64xf32> loc("s3")
    %2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg0 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%1 : tensor<64x64xf32>) {
    ^bb0(%in: f32 loc("s3"), %in_0: f32 loc("s3"), %out: f32 loc("s3")):
      %4 = arith.mulf %in, %in_0 : f32 loc("s4")
      %5 = arith.addf %out, %4 : f32 loc("s5")
      linalg.yield %5 : f32 loc("s3")
    } -> tensor<64x64xf32> loc("s3")
    %3 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%2 : tensor<64x64xf32>) outs(%arg1 : tensor<64x64xf32>) {
    ^bb0(%in: f32 loc("s3"), %out: f32 loc("s3")):
      linalg.yield %in : f32 loc("s3")
    } -> tensor<64x64xf32> loc("s3")
    return %3 : tensor<64x64xf32> loc("s3")
  } loc("s3")
} loc(unknown)
