// fuzz: {"format": 1, "seed": 1644, "arguments": [["i32", [1, 1, 1, 1]]], "targets": ["sm_90"], "options": {"allow_tf32": true}, "chip": {}, "assembles": false}
func.func @main(%v95: tensor<?x1x1x1xi32>) -> (tensor<?x1x1x1xi32>) {
  %s96 = arith.constant 0 : index
  %s97 = tensor.dim %v95, %s96 : tensor<?x1x1x1xi32>
  %s98 = arith.constant 0 : index
  %s99 = arith.constant 0 : index
  %s100 = arith.constant 0 : index
  %s101 = arith.constant 0 : index
  %s102 = tensor.extract %v95[%s98, %s99, %s100, %s101] : tensor<?x1x1x1xi32>
  %s103 = arith.constant 0 : i32
  %s104 = arith.cmpi sgt, %s102, %s103 : i32
  %s106 = tensor.empty(%s97) : tensor<?x1x1x1xi32>
  %s108 = arith.constant 0 : index
  %s113 = arith.constant 0 : index
  %s116 = tensor.empty(%s97) : tensor<1x1x1x?xi32>
  %s118 = arith.constant 3 : index
  %s123 = arith.constant 0 : index
  %v125 = scf.if %s104 -> (tensor<?x1x1x1xi32>) {
    %s105 = tensor.cast %v95 : tensor<?x1x1x1xi32> to tensor<?x1x1x1xi32>
    %v107 = linalg.transpose ins(%s105 : tensor<?x1x1x1xi32>) outs(%s106 : tensor<?x1x1x1xi32>) permutation = [0, 2, 1, 3]
    %s109 = tensor.dim %v107, %s108 : tensor<?x1x1x1xi32>
    %v112 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
        ins(%v107 : tensor<?x1x1x1xi32>) outs(%s106 : tensor<?x1x1x1xi32>) {
    ^bb0(%a110: i32, %a111: i32):
      linalg.yield %a110 : i32
    } -> (tensor<?x1x1x1xi32>)
    %s114 = tensor.dim %v112, %s113 : tensor<?x1x1x1xi32>
    scf.yield %v112 : tensor<?x1x1x1xi32>
  } else {
    %s115 = tensor.cast %v95 : tensor<?x1x1x1xi32> to tensor<?x1x1x1xi32>
    %v117 = linalg.transpose ins(%s115 : tensor<?x1x1x1xi32>) outs(%s116 : tensor<1x1x1x?xi32>) permutation = [3, 2, 1, 0]
    %s119 = tensor.dim %v117, %s118 : tensor<1x1x1x?xi32>
    %v122 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
        ins(%v117 : tensor<1x1x1x?xi32>) outs(%s106 : tensor<?x1x1x1xi32>) {
    ^bb0(%a120: i32, %a121: i32):
      linalg.yield %a120 : i32
    } -> (tensor<?x1x1x1xi32>)
    %s124 = tensor.dim %v122, %s123 : tensor<?x1x1x1xi32>
    scf.yield %v122 : tensor<?x1x1x1xi32>
  }
  return %v125 : tensor<?x1x1x1xi32>
}
