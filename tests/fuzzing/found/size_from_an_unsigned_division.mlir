// fuzz: {"format": 1, "seed": 1096, "arguments": [["f32", [8, 480]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%v41: tensor<8x?xf32>) -> (tensor<60x2x?xf32>) {
  %s42 = arith.constant 1 : index
  %s43 = tensor.dim %v41, %s42 : tensor<8x?xf32>
  %s44 = affine.apply affine_map<()[s0] -> ((s0 + 2) mod 3)>()[%s43]
  %s45 = affine.apply affine_map<()[s0] -> ((s0 + 0) mod 4)>()[%s43]
  %s46 = affine.apply affine_map<()[s0] -> ((s0 + 0) mod 2)>()[%s43]
  %s47 = arith.constant 0.000000e+00 : f32
  %v54 = tensor.pad %v41 low[%s44, 0] high[%s45, %s46] {
  ^bb0(%a52: index, %a53: index):
    tensor.yield %s47 : f32
  } : tensor<8x?xf32> to tensor<?x?xf32>
  %v61 = tensor.concat dim(0) %v54, %v41 : (tensor<?x?xf32>, tensor<8x?xf32>) -> tensor<?x?xf32>
  %s62 = arith.constant 0 : index
  %s63 = tensor.dim %v61, %s62 : tensor<?x?xf32>
  %s64 = arith.constant 1 : index
  %s65 = tensor.dim %v61, %s64 : tensor<?x?xf32>
  %s66 = arith.muli %s63, %s65 : index
  %s67 = arith.constant 120 : index
  %s68 = arith.divui %s66, %s67 : index
  %s69 = arith.constant 60 : index
  %s70 = arith.constant 2 : index
  %s71 = tensor.from_elements %s69, %s70, %s68 : tensor<3xindex>
  %v72 = tensor.reshape %v61(%s71) : (tensor<?x?xf32>, tensor<3xindex>) -> tensor<60x2x?xf32>
  return %v72 : tensor<60x2x?xf32>
}
