func.func @main(%x: tensor<1x6x6x16xf16>, %w: tensor<3x3x16x16xf16>) -> tensor<1x6x6x16xf32> {
  %zero = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : tensor<1x6x6x16xf32>
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f16
  } : tensor<1x6x6x16xf16> to tensor<1x8x8x16xf16>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<1x8x8x16xf16>, tensor<3x3x16x16xf16>)
    outs(%zeros : tensor<1x6x6x16xf32>) -> tensor<1x6x6x16xf32>
  return %y : tensor<1x6x6x16xf32>
}
