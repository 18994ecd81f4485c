// A narrowing 1x1 layer of ResNet-50's last stage, in NHWC.
#each = affine_map<(n, h, w, c) -> (n, h, w, c)>

func.func @main(%x: tensor<64x7x7x2048xf16>, %filters: tensor<512x1x1x2048xf16>)
    -> tensor<64x7x7x512xf16> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<64x7x7x512xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x7x7x512xf32>) -> tensor<64x7x7x512xf32>
  %sums = linalg.conv_2d_nhwc_fhwc
      {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%x, %filters : tensor<64x7x7x2048xf16>, tensor<512x1x1x2048xf16>)
      outs(%zeros : tensor<64x7x7x512xf32>) -> tensor<64x7x7x512xf32>
  %out = tensor.empty() : tensor<64x7x7x512xf16>
  %result = linalg.generic {
        indexing_maps = [#each, #each],
        iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums : tensor<64x7x7x512xf32>)
      outs(%out : tensor<64x7x7x512xf16>) {
  ^bb0(%sum: f32, %unused: f16):
    %rounded = arith.truncf %sum : f32 to f16
    linalg.yield %rounded : f16
  } -> tensor<64x7x7x512xf16>
  return %result : tensor<64x7x7x512xf16>
}
