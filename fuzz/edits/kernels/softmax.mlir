func.func @main(%x: tensor<3x200xf32>) -> tensor<3x200xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<3x200xf32>) outs(%x : tensor<3x200xf32>) -> tensor<3x200xf32>
  return %y : tensor<3x200xf32>
}
