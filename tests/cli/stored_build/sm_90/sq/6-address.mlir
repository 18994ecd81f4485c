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
  func.func @main_0_elementwise(%arg0: memref<1024xf32> {gcg.readonly} loc("s4"), %arg1: memref<1024xf32> {gcg.readonly} loc("s4"), %arg2: memref<1024xf32> loc("s4")) attributes {gcg.config = {declined = {matmul_mma_sync = "it is not a contraction", matmul_simt = "it is not a contraction", matmul_wgmma = "it is not a contraction", matmul_wmma = "it is not a contraction", pack_unpack = "it neither packs nor unpacks", tile_and_fuse = "it is not a contraction over windows", transpose = "no operand is transposed", vector_distribute = "sm_90 does not have mfma or mfma_cdna3 or mfma_cdna4 or wmma_rdna3", warp_reduction = "it has no reduction", winograd = "it is not a Winograd transform"}, pipeline = "vectorize", reason = "elementwise", threads = 256 : i64, vector_width = 4 : i64, workgroup_tile = [1024]}, gcg.launch = {block = [256, 1, 1], grid = [1, 1, 1], shared_bytes = 0 : i64}} {
    %c4_i32 = arith.constant 4 : i32 loc("s4")
    %thread_id_x = gpu.thread_id  x upper_bound 256 loc("s4")
    %0 = arith.index_castui %thread_id_x : index to i32 loc("s4")
    %1 = arith.muli %c4_i32, %0 : i32 loc("s4")
    %2 = arith.index_castui %1 : i32 to index loc("s4")
    %3 = vector.load %arg0[%2] {alignment = 16 : i64} : memref<1024xf32>, vector<4xf32> loc("s4")
    %4 = vector.load %arg1[%2] {alignment = 16 : i64} : memref<1024xf32>, vector<4xf32> loc("s4")
    %5 = arith.addf %3, %4 : vector<4xf32> loc("s5")
    vector.store %5, %arg2[%2] {alignment = 16 : i64} : memref<1024xf32>, vector<4xf32> loc("s4")
    return loc("s4")
  } loc("s4")
} loc(unknown)
