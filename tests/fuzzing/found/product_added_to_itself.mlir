// fuzz: {"format": 1, "seed": 1066, "arguments": [["f32", [64, 15, 9]], ["f32", [64, 4, 15]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%v21: tensor<?x15x9xf32>, %v24: tensor<?x4x15xf32>) -> (tensor<?x4x9xf32>) {
  %s22 = arith.constant 0 : index
  %s23 = tensor.dim %v21, %s22 : tensor<?x15x9xf32>
  %s27 = tensor.empty(%s23) : tensor<?x4x9xf32>
  %s28 = arith.constant 0.000000e+00 : f32
  %s29 = linalg.fill ins(%s28 : f32) outs(%s27 : tensor<?x4x9xf32>) -> tensor<?x4x9xf32>
  %v30 = linalg.batch_matmul ins(%v24, %v21 : tensor<?x4x15xf32>, tensor<?x15x9xf32>) outs(%s29 : tensor<?x4x9xf32>) -> tensor<?x4x9xf32>
  %s31 = arith.constant 0 : index
  %s32 = tensor.dim %v30, %s31 : tensor<?x4x9xf32>
  %s33 = tensor.empty(%s32) : tensor<?x4x9xf32>
  %v34 = linalg.elementwise kind=#linalg.elementwise_kind<add> ins(%v30, %v30 : tensor<?x4x9xf32>, tensor<?x4x9xf32>) outs(%s33 : tensor<?x4x9xf32>) -> tensor<?x4x9xf32>
  return %v34 : tensor<?x4x9xf32>
}
