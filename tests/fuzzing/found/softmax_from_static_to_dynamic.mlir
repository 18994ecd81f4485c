// fuzz: {"format": 1, "seed": 1476, "arguments": [["f32", [2, 3]], ["f32", [2, 3]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%x: tensor<2x3xf32>, %out: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x3xf32>) outs(%out : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
