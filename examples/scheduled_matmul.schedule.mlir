!op = !transform.any_op
!value = !transform.any_value

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op

    // A workgroup for each 32 x 32 tile, which goes through k in steps of 16.
    %tile, %grid = transform.structured.tile_using_forall %matmul tile_sizes [32, 32]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %step, %k = transform.structured.tile_using_for %tile tile_sizes [0, 0, 16] : (!op) -> (!op, !op)

    // Both operands' tiles go through shared memory.
    %a = transform.get_operand %step[0] : (!op) -> !value
    %b = transform.get_operand %step[1] : (!op) -> !value
    %shared_a = transform.structured.promote_tensor %a : !value
    %shared_b = transform.structured.promote_tensor %b : !value

    // Each of 8 x 8 threads multiplies a 4 x 4 block, in vectors.
    %block, %threads = transform.structured.tile_using_forall %step tile_sizes [4, 4]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.structured.vectorize %block : !op
    transform.yield
  }
}
