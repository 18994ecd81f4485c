"""nvgpu.ldmatrix on a pointer. Upstream's conversion wants a memref descriptor."""

from mlir import ir
from mlir.dialects import llvm, nvvm, ub, vector


def load_matrix(op: ir.OpView, pointer: ir.Value) -> ir.Value:
    """The result of `op`: for each 8x8 tile, one register that holds two elements."""
    tiles, width = op.result.type.shape
    word = ir.IntegerType.get_signless(32)
    loaded = nvvm.LdMatrixOp(
        word if tiles == 1 else llvm.StructType.get_literal([word] * tiles),
        pointer,
        tiles,
        ir.Attribute.parse(f"#nvvm.mma_layout<{'col' if op.transpose.value else 'row'}>"),
        ir.Attribute.parse("#nvvm.ld_st_matrix_shape<m = 8, n = 8>"),
        ir.Attribute.parse("#nvvm.ld_st_matrix_elt_type<b16>"),
    ).result
    words = [loaded] if tiles == 1 else [llvm.extractvalue(word, loaded, [tile]) for tile in range(tiles)]
    result = ub.poison(op.result.type)
    for tile, register in enumerate(words):
        elements = ir.VectorType.get([width], op.result.type.element_type)
        alone = vector.from_elements(ir.VectorType.get([1], word), [register])
        result = vector.insert(vector.bitcast(elements, alone), result, [], [tile])
    return result
