// A 3x3 layer of ResNet-50's third stage, in NHWC.
#each = affine_map<(n, h, w, c) -> (n, h, w, c)>

func.func @main(%x: tensor<64x14x14x256xf16>, %filters: tensor<256x3x3x256xf16>)
    -> tensor<64x14x14x256xf16> {
  %border = arith.constant 0.0 : f16
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index, %l: index):
    tensor.yield %border : f16
  } : tensor<64x14x14x256xf16> to tensor<64x16x16x256xf16>

  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<64x14x14x256xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x14x14x256xf32>) -> tensor<64x14x14x256xf32>
  %sums = linalg.conv_2d_nhwc_fhwc
      {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%padded, %filters : tensor<64x16x16x256xf16>, tensor<256x3x3x256xf16>)
      outs(%zeros : tensor<64x14x14x256xf32>) -> tensor<64x14x14x256xf32>
  %out = tensor.empty() : tensor<64x14x14x256xf16>
  %result = linalg.generic {
        indexing_maps = [#each, #each],
        iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums : tensor<64x14x14x256xf32>)
      outs(%out : tensor<64x14x14x256xf16>) {
  ^bb0(%sum: f32, %unused: f16):
    %rounded = arith.truncf %sum : f32 to f16
    linalg.yield %rounded : f16
  } -> tensor<64x14x14x256xf16>
  return %result : tensor<64x14x14x256xf16>
}
