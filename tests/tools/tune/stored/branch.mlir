!m = tensor<64x64xf32>
func.func @main(%multiplies: i1, %a: !m) -> !m {
  %result = scf.if %multiplies -> !m {
    %square = linalg.matmul ins(%a, %a : !m, !m) outs(%a : !m) -> !m
    scf.yield %square : !m
  } else {
    scf.yield %a : !m
  }
  return %result : !m
}
