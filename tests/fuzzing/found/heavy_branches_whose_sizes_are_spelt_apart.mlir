// fuzz: {"format": 1, "seed": 1644, "arguments": [["i32", [1]], ["f32", [5]], ["f32", [5]]], "targets": ["sm_90"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%flag: tensor<1xi32>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %number = tensor.extract %flag[%first] : tensor<1xi32>
  %is_positive = arith.cmpi sgt, %number, %zero : i32
  %z = scf.if %is_positive -> tensor<?xf32> {
    %weights = linalg.softmax dimension(0) ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %weights : tensor<?xf32>
  } else {
    scf.yield %y : tensor<?xf32>
  }
  return %z : tensor<?xf32>
}
