// fuzz: {"format": 1, "seed": 537, "arguments": [["f64", [8, 8, 1, 8, 1, 4, 4, 8]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%v0: tensor<?x8x?x8x1x?x4x?xf64>) -> (tensor<?x8x?x3x?x2xf64>) {
  %s1 = arith.constant 0 : index
  %s2 = tensor.dim %v0, %s1 : tensor<?x8x?x8x1x?x4x?xf64>
  %s3 = arith.constant 2 : index
  %s4 = tensor.dim %v0, %s3 : tensor<?x8x?x8x1x?x4x?xf64>
  %s5 = arith.constant 5 : index
  %s6 = tensor.dim %v0, %s5 : tensor<?x8x?x8x1x?x4x?xf64>
  %s9 = affine.apply affine_map<()[s0] -> ((s0 + 1) mod 2)>()[%s4]
  %s10 = affine.apply affine_map<()[s0] -> ((s0 - 0) ceildiv 1)>()[%s4]
  %s11 = affine.apply affine_map<()[s0] -> ((s0 + 3) mod 4)>()[%s4]
  %s12 = affine.apply affine_map<()[s0] -> ((s0 + 0) mod 1)>()[%s4]
  %s14 = affine.apply affine_map<()[s0] -> ((s0 + 2) mod 3)>()[%s6]
  %s17 = affine.apply affine_map<()[s0] -> ((s0 + 3) mod 6)>()[%s4]
  %v18 = tensor.extract_slice %v0[0, %s9, 0, 0, %s11, %s12, %s14, %s17] [%s2, 8, %s10, 3, 1, %s6, 2, 1] [1, 1, 1, 3, 1, 1, 3, 1] : tensor<?x8x?x8x1x?x4x?xf64> to tensor<?x8x?x3x?x2xf64>
  return %v18 : tensor<?x8x?x3x?x2xf64>
}
