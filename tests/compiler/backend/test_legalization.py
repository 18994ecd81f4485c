"""Ops that LLVM would abort on."""


def test_vectors_of_i4_compute_on_amd(build):
    body = """
        %word = vector.broadcast %x : f32 to vector<1xf32>
        %bytes = vector.bitcast %word : vector<1xf32> to vector<4xi8>
        %nibbles = arith.trunci %bytes : vector<4xi8> to vector<4xi4>
        %squares = arith.muli %nibbles, %nibbles : vector<4xi4>
        %less = arith.cmpi slt, %squares, %nibbles : vector<4xi4>
        %least = arith.select %less, %squares, %nibbles : vector<4xi1>, vector<4xi4>
        %wide = arith.extsi %least : vector<4xi4> to vector<4xi8>
        %packed = vector.bitcast %wide : vector<4xi8> to vector<1xf32>
        %result = vector.extract %packed[0] : f32 from vector<1xf32>
    """
    built = build("body", "gfx942", body=body)
    assert built["kernel.ll"].count(b" = mul i4 ") == 4
    assert b"global_store_dword" in built.assembly
