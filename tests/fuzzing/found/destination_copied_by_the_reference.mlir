// fuzz: {"format": 1, "seed": 130, "arguments": [["i8", [4, 4]], ["i8", [4, 4]], ["i1", []]], "targets": ["cpu"], "options": {}, "chip": {}, "assembles": false}
func.func @main(%a: tensor<?x4xi8>, %c: tensor<?x4xi8>, %keeps: tensor<i1>) -> tensor<?x4xi8> {
  %zero = arith.constant 0 : index
  %b = arith.constant dense<3> : tensor<4x4xi8>
  %product = linalg.matmul ins(%a, %b : tensor<?x4xi8>, tensor<4x4xi8>) outs(%c : tensor<?x4xi8>) -> tensor<?x4xi8>
  %rows = tensor.dim %product, %zero : tensor<?x4xi8>
  %condition = tensor.extract %keeps[] : tensor<i1>
  %result = scf.if %condition -> tensor<?x4xi8> {
    scf.yield %product : tensor<?x4xi8>
  } else {
    %other = tensor.insert_slice %a into %product[0, 0] [%rows, 4] [1, 1] : tensor<?x4xi8> into tensor<?x4xi8>
    scf.yield %other : tensor<?x4xi8>
  }
  return %result : tensor<?x4xi8>
}
