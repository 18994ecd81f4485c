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
    %0 = scf.forall (%arg3) in (1) shared_outs(%arg4 = %arg2) -> (tensor<1024xf32>) {
      %1 = affine.apply affine_map<(d0) -> (d0 * 1024)>(%arg3) loc("s4")
      %extracted_slice = tensor.extract_slice %arg0[%1] [1024] [1] : tensor<1024xf32> to tensor<1024xf32> loc("s4")
      %extracted_slice_0 = tensor.extract_slice %arg1[%1] [1024] [1] : tensor<1024xf32> to tensor<1024xf32> loc("s4")
      %extracted_slice_1 = tensor.extract_slice %arg4[%1] [1024] [1] : tensor<1024xf32> to tensor<1024xf32> loc("s4")
      %2 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%extracted_slice, %extracted_slice_0 : tensor<1024xf32>, tensor<1024xf32>) outs(%extracted_slice_1 : tensor<1024xf32>) attrs =  {gcg.tile = [1024]} {
      ^bb0(%in: f32 loc("s4"), %in_2: f32 loc("s4"), %out: f32 loc("s4")):
        %3 = arith.addf %in, %in_2 : f32 loc("s5")
        linalg.yield %3 : f32 loc("s4")
      } -> tensor<1024xf32> loc("s4")
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %2 into %arg4[%1] [1024] [1] : tensor<1024xf32> into tensor<1024xf32> loc("s4")
      } loc("s4")
    } {mapping = [#gpu.block<linear_dim_0>]} loc("s4")
    return %0 : tensor<1024xf32> loc("s4")
  } loc("s4")
} loc(unknown)
