// A kernel around a few lines, which find %x and %y loaded and leave %result to be stored.
module attributes {gcg.plan = []} {
  func.func @kernel(%in: memref<?xf32> {gcg.readonly}, %out: memref<?xf32>, %n: index) attributes {
      gcg.config = {pipeline = "distribute"},
      gcg.launch = {grid = [1, 1, 1], block = [1024, 1, 1], shared_bytes = 0}} {
    %thread = gpu.thread_id x
    %x = memref.load %in[%thread] : memref<?xf32>
    %y = memref.load %in[%n] : memref<?xf32>
    $body
    memref.store %result, %out[%thread] : memref<?xf32>
    return
  }
  func.func private @helper(%x: f32) -> f32 attributes {llvm.linkage = #llvm.linkage<internal>} {
    %square = arith.mulf %x, %x : f32
    %sum = arith.addf %square, %x : f32
    return %sum : f32
  }
  func.func private @missing(f32) -> f32
}
