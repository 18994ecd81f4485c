// Group norm of a diffusion model's 320 channels in 32 groups, computed in f32. A group takes 80 KiB.
#each = affine_map<(n, g, i) -> (n, g, i)>
#group = affine_map<(n, g, i) -> (n, g)>
#pixel = affine_map<(n, c, h, w) -> (n, c, h, w)>
#channel = affine_map<(n, c, h, w) -> (c)>
!images = tensor<32x320x64x64xf16>
!wide = tensor<32x320x64x64xf32>
!groups = tensor<32x32x40960xf32>
!statistics = tensor<32x32xf32>

func.func @main(%x: tensor<32x320x64x64xf16>, %scale: tensor<320xf16>, %shift: tensor<320xf16>)
    -> tensor<32x320x64x64xf16> {
  %length = arith.constant 40960.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %zeros = arith.constant dense<0.0> : !statistics
  %wide = arith.extf %x : !images to !wide
  %flat = tensor.collapse_shape %wide [[0], [1, 2, 3]] : !wide into tensor<32x1310720xf32>
  %groups = tensor.expand_shape %flat [[0], [1, 2]] output_shape [32, 32, 40960]
      : tensor<32x1310720xf32> into !groups
  %sums = linalg.reduce { arith.addf } ins(%groups : !groups) outs(%zeros : !statistics) dimensions = [2]

  %empty = tensor.empty() : !groups
  %centred = linalg.generic {
        indexing_maps = [#each, #group, #each], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%groups, %sums : !groups, !statistics) outs(%empty : !groups) {
  ^bb0(%value: f32, %sum: f32, %unused: f32):
    %mean = arith.divf %sum, %length : f32
    %deviation = arith.subf %value, %mean : f32
    linalg.yield %deviation : f32
  } -> !groups
  %squared = arith.mulf %centred, %centred : !groups
  %squares = linalg.reduce { arith.addf } ins(%squared : !groups) outs(%zeros : !statistics) dimensions = [2]
  %normal = linalg.generic {
        indexing_maps = [#each, #group, #each], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%centred, %squares : !groups, !statistics) outs(%empty : !groups) {
  ^bb0(%deviation: f32, %sum: f32, %unused: f32):
    %variance = arith.divf %sum, %length : f32
    %positive = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %positive : f32
    %scaled = arith.mulf %deviation, %inverse : f32
    linalg.yield %scaled : f32
  } -> !groups

  %joined = tensor.collapse_shape %normal [[0], [1, 2]] : !groups into tensor<32x1310720xf32>
  %channels = tensor.expand_shape %joined [[0], [1, 2, 3]] output_shape [32, 320, 64, 64]
      : tensor<32x1310720xf32> into !wide
  %out = tensor.empty() : !images
  %result = linalg.generic {
        indexing_maps = [#pixel, #channel, #channel, #pixel],
        iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%channels, %scale, %shift : !wide, tensor<320xf16>, tensor<320xf16>) outs(%out : !images) {
  ^bb0(%value: f32, %gamma: f16, %beta: f16, %unused: f16):
    %factor = arith.extf %gamma : f16 to f32
    %term = arith.extf %beta : f16 to f32
    %scaled = arith.mulf %value, %factor : f32
    %shifted = arith.addf %scaled, %term : f32
    %narrow = arith.truncf %shifted : f32 to f16
    linalg.yield %narrow : f16
  } -> !images
  return %result : !images
}
