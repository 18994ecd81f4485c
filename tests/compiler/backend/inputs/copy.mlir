// Moves 16 bytes a thread through shared memory, at constant offsets from computed addresses.
!shared = memref<4096x$T, #gpu.address_space<workgroup>>
!vector = vector<${lanes}x$T>
module attributes {gcg.plan = []} {
  func.func @copy(%in: memref<?x$T> {gcg.readonly}, %out: memref<65536x$T>, %start: index) attributes {
      gcg.config = {pipeline = "vectorize"},
      gcg.launch = {grid = [7, "s0", 1], block = [128, 1, 1], shared_bytes = 32832}} {
    %tile = memref.alloc() {gcg.offset = 64} : !shared
    %lanes = arith.constant $lanes : index
    %ahead = arith.constant $elements_in_512_bytes : index
    %thread = gpu.thread_id x
    %x = gpu.block_id x
    %y = gpu.block_id y
    %mine = arith.muli %thread, %lanes : index
    %next = arith.addi %mine, %ahead : index
    %row = arith.muli %y, %start : index
    %source = arith.addi %row, %mine : index
    %from = arith.addi %source, %ahead : index
    %loaded = vector.load %in[%from] {alignment = 16} : memref<?x$T>, !vector loc("s3")
    vector.store %loaded, %tile[%mine] {alignment = 16} : !shared, !vector
    gpu.barrier
    %moved = vector.load %tile[%next] {alignment = 16} : !shared, !vector
    %column = arith.muli %x, %ahead : index
    %to = arith.addi %column, %next : index
    vector.store %moved, %out[%to] {alignment = 16} : memref<65536x$T>, !vector
    return
  }
}
