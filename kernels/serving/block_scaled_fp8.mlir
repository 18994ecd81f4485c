// A B^T on 8-bit floats, with a scale for each 128 of A's rows and for each 128 x 128 of B.
#a = affine_map<(m, n, block, k) -> (m, block, k)>
#b = affine_map<(m, n, block, k) -> (n, block, k)>
#partial = affine_map<(m, n, block, k) -> (m, n, block)>
#each = affine_map<(m, n, block) -> (m, n, block)>
#of_a = affine_map<(m, n, block) -> (m, block)>
#of_b = affine_map<(m, n, block) -> (n floordiv 128, block)>
#sum = affine_map<(m, n, block) -> (m, n)>

func.func @main(%a: tensor<4096x32x128xf8E4M3FN>, %b: tensor<4096x32x128xf8E4M3FN>,
                %a_scales: tensor<4096x32xf32>, %b_scales: tensor<32x32xf32>) -> tensor<4096x4096xbf16> {
  %no_partials = arith.constant dense<0.0> : tensor<4096x4096x32xf32>
  %partials = linalg.contract indexing_maps = [#a, #b, #partial]
      ins(%a, %b : tensor<4096x32x128xf8E4M3FN>, tensor<4096x32x128xf8E4M3FN>)
      outs(%no_partials : tensor<4096x4096x32xf32>) -> tensor<4096x4096x32xf32>
  %zeros = arith.constant dense<0.0> : tensor<4096x4096xf32>
  %sums = linalg.generic {indexing_maps = [#each, #of_a, #of_b, #sum],
                          iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%partials, %a_scales, %b_scales : tensor<4096x4096x32xf32>, tensor<4096x32xf32>, tensor<32x32xf32>)
      outs(%zeros : tensor<4096x4096xf32>) {
  ^bb0(%partial: f32, %first: f32, %second: f32, %total: f32):
    %scale = arith.mulf %first, %second : f32
    %scaled = arith.mulf %partial, %scale : f32
    %next = arith.addf %total, %scaled : f32
    linalg.yield %next : f32
  } -> tensor<4096x4096xf32>
  %result = arith.truncf %sums : tensor<4096x4096xf32> to tensor<4096x4096xbf16>
  return %result : tensor<4096x4096xbf16>
}
