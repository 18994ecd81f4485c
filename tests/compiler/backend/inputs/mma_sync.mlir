!shared = memref<512x$T, #gpu.address_space<workgroup>>
module attributes {gcg.plan = []} {
  func.func @matmul(%in: memref<512x$T> {gcg.readonly}, %out: memref<32xf32>) attributes {
      gcg.config = {pipeline = "matmul_mma_sync"},
      gcg.launch = {grid = [1, 1, 1], block = [32, 1, 1], shared_bytes = 1024}} {
    %tile = memref.alloc() {gcg.offset = 0} : !shared
    %c8 = arith.constant 8 : index
    %zero = arith.constant 0.0 : f32
    %thread = gpu.thread_id x
    %row = arith.muli %thread, %c8 : index
    %loaded = vector.load %in[%row] {alignment = 16} : memref<512x$T>, vector<8x$T>
    vector.store %loaded, %tile[%row] {alignment = 16} : !shared, vector<8x$T>
    gpu.barrier
    %a = nvgpu.ldmatrix %tile[%row] {numTiles = 4 : i32, transpose = false} : !shared -> vector<4x2x$T>
    %b = nvgpu.ldmatrix %tile[%row] {numTiles = 2 : i32, transpose = true} : !shared -> vector<2x2x$T>
    %c = nvgpu.ldmatrix %tile[%row] {numTiles = 1 : i32, transpose = false} : !shared -> vector<1x2x$T>
    %pair0 = vector.extract %a[0] : vector<2x$T> from vector<4x2x$T>
    %pair1 = vector.extract %a[3] : vector<2x$T> from vector<4x2x$T>
    %pair2 = vector.extract %b[1] : vector<2x$T> from vector<2x2x$T>
    %pair3 = vector.shape_cast %c : vector<1x2x$T> to vector<2x$T>
    %r0 = llvm.bitcast %pair0 : vector<2x$T> to $register
    %r1 = llvm.bitcast %pair1 : vector<2x$T> to $register
    %r2 = llvm.bitcast %pair2 : vector<2x$T> to $register
    %r3 = llvm.bitcast %pair3 : vector<2x$T> to $register
    %product = nvvm.mma.sync A[%r0, %r1, %r0, %r1] B[%r2, %r3] C[%zero, %zero, %zero, %zero] {
        layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>,
        multiplicandAPtxType = #nvvm.mma_type<$T>, multiplicandBPtxType = #nvvm.mma_type<$T>}
      : ($register, $register, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %first = llvm.extractvalue %product[0] : !llvm.struct<(f32, f32, f32, f32)>
    memref.store %first, %out[%thread] : memref<32xf32>
    return
  }
}
