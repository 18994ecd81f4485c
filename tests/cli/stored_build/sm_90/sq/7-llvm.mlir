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
  llvm.func @main_0_elementwise(%arg0: !llvm.ptr<1> {gcg.readonly, llvm.align = 16 : i64, llvm.noalias, llvm.noundef, llvm.readonly} loc("s4"), %arg1: !llvm.ptr<1> {gcg.readonly, llvm.align = 16 : i64, llvm.noalias, llvm.noundef, llvm.readonly} loc("s4"), %arg2: !llvm.ptr<1> {llvm.align = 16 : i64, llvm.noalias, llvm.noundef} loc("s4")) attributes {gcg.config = {declined = {matmul_mma_sync = "it is not a contraction", matmul_simt = "it is not a contraction", matmul_wgmma = "it is not a contraction", matmul_wmma = "it is not a contraction", pack_unpack = "it neither packs nor unpacks", tile_and_fuse = "it is not a contraction over windows", transpose = "no operand is transposed", vector_distribute = "sm_90 does not have mfma or mfma_cdna3 or mfma_cdna4 or wmma_rdna3", warp_reduction = "it has no reduction", winograd = "it is not a Winograd transform"}, pipeline = "vectorize", reason = "elementwise", threads = 256 : i64, vector_width = 4 : i64, workgroup_tile = [1024]}, gcg.launch = {block = [256, 1, 1], grid = [1, 1, 1], shared_bytes = 0 : i64}, nvvm.kernel, nvvm.reqntid = array<i32: 256, 1, 1>} {
    %0 = llvm.mlir.constant(4 : i32) : i32 loc("s4")
    %1 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 256> : i32 loc("s4")
    %2 = llvm.zext %1 : i32 to i64 loc("s4")
    %3 = llvm.trunc %2 : i64 to i32 loc("s4")
    %4 = llvm.mul %3, %0 : i32 loc("s4")
    %5 = llvm.zext %4 : i32 to i64 loc("s4")
    %6 = llvm.getelementptr inbounds|nuw %arg0[%5] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32 loc("s4")
    %7 = llvm.load %6 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32> loc("s4")
    %8 = llvm.getelementptr inbounds|nuw %arg1[%5] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32 loc("s4")
    %9 = llvm.load %8 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32> loc("s4")
    %10 = llvm.fadd %7, %9 {fastmathFlags = #llvm.fastmath<contract>} : vector<4xf32> loc("s5")
    %11 = llvm.getelementptr inbounds|nuw %arg2[%5] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32 loc("s4")
    llvm.store %10, %11 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr<1> loc("s4")
    llvm.return loc("s4")
  } loc("s4")
} loc(unknown)
