#plan = [
  {
    arguments = [{buffer = "arg0", shape = [1024], type = "f32"}],
    assertions = [],
    constants = [{buffer = "const0", file = "constants/3c95c030570166ea376baed933c14cb3.bin"}],
    name = "main",
    outputs = [{buffer = "out0", bytes = 4096}],
    results = [{buffer = "out0", shape = [1024], type = "f32"}],
    steps = [{buffers = ["arg0", "const0", "out0"], dispatch = "main_0_elementwise", kind = "launch", sizes = []}],
    temporaries = []
  }
]

module attributes {gcg.plan = #plan} {
  func.func @main_0_elementwise(%arg0: tensor<1024xf32> {gcg.readonly} loc("s4"), %arg1: tensor<1024xf32> {gcg.readonly} loc("s4"), %arg2: tensor<1024xf32> loc("s4")) -> tensor<1024xf32> attributes {gcg.config = {declined = {matmul_mma_sync = "it is not a contraction", matmul_simt = "it is not a contraction", matmul_wgmma = "it is not a contraction", matmul_wmma = "it is not a contraction", pack_unpack = "it neither packs nor unpacks", tile_and_fuse = "it is not a contraction over windows", transpose = "no operand is transposed", vector_distribute = "sm_90 does not have mfma or mfma_cdna3 or mfma_cdna4 or wmma_rdna3", warp_reduction = "it has no reduction", winograd = "it is not a Winograd transform"}, pipeline = "vectorize", reason = "elementwise", threads = 256 : i64, vector_width = 4 : i64, workgroup_tile = [1024]}} {
    %0 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%arg0, %arg1 : tensor<1024xf32>, tensor<1024xf32>) outs(%arg2 : tensor<1024xf32>) {
    ^bb0(%in: f32 loc("s4"), %in_0: f32 loc("s4"), %out: f32 loc("s4")):
      %1 = arith.addf %in, %in_0 : f32 loc("s5")
      linalg.yield %1 : f32 loc("s4")
    } -> tensor<1024xf32> loc("s4")
    return %0 : tensor<1024xf32> loc("s4")
  } loc("s4")
} loc(unknown)
