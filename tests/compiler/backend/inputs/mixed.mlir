// Two kernels with a little of everything: control flow, vectors, private arrays, shuffles, math.
!shared = memref<256xf32, #gpu.address_space<workgroup>>
module attributes {gcg.plan = [{name = "main", arguments = [], results = [], outputs = [], temporaries = [], constants = [], assertions = [], steps = [{kind = "launch", dispatch = "reduce", buffers = [], sizes = [7]}]}]} {
  func.func @reduce(%in: memref<?xf32> {gcg.readonly}, %out: memref<256xbf16>, %n: index) attributes {
      gcg.config = {pipeline = "warp_reduction"},
      gcg.launch = {grid = [1, 1, 1], block = [256, 1, 1], shared_bytes = 1024}} {
    %partials = memref.alloc() {gcg.offset = 0} : !shared
    %sum = memref.alloca() : memref<4xf32>
    %c0 = arith.constant 0 : index
    %c1 = index.constant 1
    %c256 = arith.constant 256 : index
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %thread = gpu.thread_id x
    vector.store %zeros, %sum[%c0] {alignment = 16} : memref<4xf32>, vector<4xf32>
    scf.for %i = %thread to %n step %c256 {
      %x = memref.load %in[%i] : memref<?xf32>
      %old = memref.load %sum[%c1] : memref<4xf32>
      %square = arith.mulf %x, %x : f32
      %new = arith.addf %square, %old : f32
      memref.store %new, %sum[%c1] : memref<4xf32>
    }
    %total = memref.load %sum[%c1] : memref<4xf32>
    %bits = arith.bitcast %total : f32 to i32
    %width = arith.constant $warp : i32
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %half = arith.divui %width, %two : i32
    %near, %valid = gpu.shuffle xor %bits, %one, %width : i32
    %far, %also_valid = gpu.shuffle xor %near, %half, %width : i32
    %other = arith.bitcast %far : i32 to f32
    memref.store %other, %partials[%thread] : !shared
    gpu.barrier
    %neighbour = index.xor %thread, %c1
    %read = memref.load %partials[%neighbour] : !shared
    %root = math.sqrt %read : f32
    %ratio = arith.divf %root, %total : f32
    %narrow = arith.truncf %ratio : f32 to bf16
    memref.store %narrow, %out[%thread] : memref<256xbf16>
    return
  }
  func.func @true(%in: memref<64xi8> {gcg.readonly}, %out: memref<64xi8>) attributes {
      gcg.config = {pipeline = "base"},
      gcg.launch = {grid = [1, 1, 1], block = [1, 1, 1], shared_bytes = 0}} {
    %indices = memref.alloca() : memref<2xindex>
    %c0 = arith.constant 0 : index
    %c7 = arith.constant 7 : index
    %bytes = vector.load %in[%c0] {alignment = 4} : memref<64xi8>, vector<4xi8>
    %nibbles = vector.bitcast %bytes : vector<4xi8> to vector<8xi4>
    %wide = arith.extsi %nibbles : vector<8xi4> to vector<8xi8>
    %parts:8 = vector.to_elements %wide : vector<8xi8>
    %start = arith.index_castui %parts#3 : i8 to index
    %end = scf.while (%i = %start) : (index) -> index {
      %more = arith.cmpi ugt, %i, %c7 : index
      scf.condition(%more) %i : index
    } do {
    ^body(%i: index):
      %smaller = arith.floordivsi %i, %c7 : index
      scf.yield %smaller : index
    }
    memref.store %end, %indices[%c0] : memref<2xindex>
    %case = memref.load %indices[%c0] : memref<2xindex>
    %pair = scf.index_switch %case -> vector<2xi8>
    case 2 {
      %slice = vector.extract_strided_slice %wide {offsets = [2], sizes = [2], strides = [1]} : vector<8xi8> to vector<2xi8>
      scf.yield %slice : vector<2xi8>
    }
    default {
      %built = scf.execute_region -> vector<2xi8> {
        %elements = vector.from_elements %parts#7, %parts#0 : vector<2xi8>
        scf.yield %elements : vector<2xi8>
      }
      scf.yield %built : vector<2xi8>
    }
    %blank = ub.poison : vector<4xi8>
    %low = vector.insert_strided_slice %pair, %blank {offsets = [0], strides = [1]} : vector<2xi8> into vector<4xi8>
    %splat = vector.broadcast %parts#1 : i8 to vector<4xi8>
    %result = vector.shuffle %low, %splat [1, 0, 4, 5] : vector<4xi8>, vector<4xi8>
    vector.store %result, %out[%c0] {alignment = 4} : memref<64xi8>, vector<4xi8>
    return
  }
}
