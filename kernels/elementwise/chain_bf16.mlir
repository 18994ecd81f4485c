// tanh(x y + x) / 2 as four separate ops, which should fuse into one pass over memory.
func.func @main(%x: tensor<32768x4096xbf16>, %y: tensor<32768x4096xbf16>) -> tensor<32768x4096xbf16> {
  %halves = arith.constant dense<0.5> : tensor<32768x4096xbf16>
  %out = tensor.empty() : tensor<32768x4096xbf16>
  %product = linalg.mul
      ins(%x, %y : tensor<32768x4096xbf16>, tensor<32768x4096xbf16>)
      outs(%out : tensor<32768x4096xbf16>) -> tensor<32768x4096xbf16>
  %sum = linalg.add
      ins(%product, %x : tensor<32768x4096xbf16>, tensor<32768x4096xbf16>)
      outs(%out : tensor<32768x4096xbf16>) -> tensor<32768x4096xbf16>
  %tanh = linalg.tanh
      ins(%sum : tensor<32768x4096xbf16>)
      outs(%out : tensor<32768x4096xbf16>) -> tensor<32768x4096xbf16>
  %result = linalg.mul
      ins(%tanh, %halves : tensor<32768x4096xbf16>, tensor<32768x4096xbf16>)
      outs(%out : tensor<32768x4096xbf16>) -> tensor<32768x4096xbf16>
  return %result : tensor<32768x4096xbf16>
}
