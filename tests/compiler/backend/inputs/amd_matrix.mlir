!operand = vector<${inputs}x$T>
!sums = vector<${outputs}xf32>
module attributes {gcg.plan = []} {
  func.func @matmul(%in: memref<1024x$T> {gcg.readonly}, %out: memref<1024xf32>) attributes {
      gcg.config = {pipeline = "vector_distribute"},
      gcg.launch = {grid = [1, 1, 1], block = [$warp, 1, 1], shared_bytes = 0}} {
    %c16 = arith.constant 16 : index
    %zeros = arith.constant dense<0.0> : !sums
    %thread = gpu.thread_id x
    %row = arith.muli %thread, %c16 : index
    %a = vector.load %in[%row] {alignment = 16} : memref<1024x$T>, !operand
    %product = amdgpu.$instruction %a * %a + %zeros $modifiers : !operand, !operand, !sums
    vector.store %product, %out[%row] {alignment = 16} : memref<1024xf32>, !sums
    return
  }
}
