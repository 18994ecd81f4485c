// X W^T for MXFP4 weights as checkpoints hold them: two to a byte, and a power of two for each 32.
#codes = affine_map<(n, k) -> (n, k floordiv 2)>
#scales = affine_map<(n, k) -> (n, k floordiv 32)>
#each = affine_map<(n, k) -> (n, k)>
#left = affine_map<(m, n, k) -> (m, k)>
#right = affine_map<(m, n, k) -> (n, k)>
#sum = affine_map<(m, n, k) -> (m, n)>

func.func @main(%x: tensor<16x4096xbf16>, %codes: tensor<14336x2048xi8>, %scales: tensor<14336x128xi8>)
    -> tensor<16x14336xbf16> {
  %even = arith.constant 0 : index
  %two = arith.constant 2 : index
  %four = arith.constant 4 : i8
  %empty = tensor.empty() : tensor<14336x4096xbf16>
  %weights = linalg.generic {indexing_maps = [#codes, #scales, #each], iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : tensor<14336x2048xi8>, tensor<14336x128xi8>) outs(%empty : tensor<14336x4096xbf16>) {
  ^bb0(%byte: i8, %exponent: i8, %unused: bf16):
    %k = linalg.index 1 : index
    %parity = arith.remui %k, %two : index
    %is_low = arith.cmpi eq, %parity, %even : index
    %high = arith.shrui %byte, %four : i8
    %half = arith.select %is_low, %byte, %high : i8
    %bits = arith.trunci %half : i8 to i4
    %code = arith.bitcast %bits : i4 to f4E2M1FN
    %power = arith.bitcast %exponent : i8 to f8E8M0FNU
    %element = arith.extf %code : f4E2M1FN to bf16
    %scale = arith.extf %power : f8E8M0FNU to bf16
    %weight = arith.mulf %element, %scale : bf16
    linalg.yield %weight : bf16
  } -> tensor<14336x4096xbf16>

  %zeros = arith.constant dense<0.0> : tensor<16x14336xf32>
  %sums = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%x, %weights : tensor<16x4096xbf16>, tensor<14336x4096xbf16>)
      outs(%zeros : tensor<16x14336xf32>) -> tensor<16x14336xf32>
  %result = arith.truncf %sums : tensor<16x14336xf32> to tensor<16x14336xbf16>
  return %result : tensor<16x14336xbf16>
}
