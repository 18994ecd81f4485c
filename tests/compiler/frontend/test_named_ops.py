"""Every op of the linalg dialect, against upstream's own lowering of it."""

import re

import pytest
from checked import verified
from compiled import VENDORS
from mlir.dialects import linalg
from programs import listed, tensor_type

NAMES = {
    op.OPERATION_NAME.removeprefix("linalg.")
    for op in vars(linalg).values()
    if isinstance(op, type) and getattr(op, "OPERATION_NAME", "").startswith("linalg.")
}

# Operands are spelt by their dimensions. An image has DHW, a window dhw, and their result xyz.
SIZES = dict(zip("ncfgmkijpqDHWdhwxyz", map(int, "2342253423367232246"), strict=True))
PRODUCTS = {
    "batch_matmul": "nik,nkj,nij",
    "batch_matvec": "nik,nk,ni",
    "batch_mmt4d": "nikpq,njkmq,nijpm",
    "batch_reduce_matmul": "nik,nkj,ij",
    "batch_vecmat": "nk,nkj,nj",
    "dot": "k,k,",
    "matmul": "ik,kj,ij",
    "matvec": "ik,k,i",
    "mmt4d": "ikpq,jkmq,ijpm",
    "quantized_batch_matmul": "nik,nkj,nij",
    "quantized_matmul": "ik,kj,ij",
    "vecmat": "k,kj,j",
}
UNARY = [
    "abs",
    "ceil",
    "copy",
    "erf",
    "exp",
    "floor",
    "log",
    "negf",
    "reciprocal",
    "round",
    "rsqrt",
    "sqrt",
    "square",
    "tanh",
]
BINARY = ["add", "div", "div_unsigned", "max", "min", "mul", "powf", "sub"]
MAPS = [f"affine_map<(i, j, k) -> ({each})>" for each in ("k, i", "j, k", "j, i")]
OTHERS = {
    "broadcast": ("i,ij", "{} dimensions = [1]"),
    "contract": ("ki,jk,ji", f"indexing_maps = [{listed(MAPS)}] {{}} -> !r"),
    "elementwise": (
        "j,ji,ij",
        "kind = #linalg.elementwise_kind<max_signed> indexing_maps = [affine_map<(i, j) -> (j)>, "
        "affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>] {} -> !r",
    ),
    "map": ("ij,ij,ij", "{{arith.subf}} {}"),
    "reduce": ("ijk,j", "{{arith.addf}} {} dimensions = [0, 2]"),
    "softmax": ("ij,ij", "dimension(0) {} -> !r"),
    "transpose": ("ijk,kij", "{} permutation = [2, 0, 1]"),
}
AS_WRITTEN = {
    "fill": "(%v: f64, %o: tensor<3xf64>) linalg.fill ins(%v : f64) outs(%o : !r) -> !r",
    "fill_rng_2d": "(%a: f64, %b: f64, %seed: i32, %o: tensor<5x7xf32>) "
    "linalg.fill_rng_2d ins(%a, %b, %seed : f64, f64, i32) outs(%o : !r) -> !r",
    "pack": "(%x: tensor<7x5xf32>, %v: f32, %o: tensor<2x4x3x2xf32>) linalg.pack %x padding_value(%v : f32) "
    "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2] into %o : tensor<7x5xf32> -> !r",
    "select": "(%c: tensor<9xi1>, %a: !r, %b: !r, %o: tensor<9xf32>) "
    "linalg.select ins(%c, %a, %b : tensor<9xi1>, !r, !r) outs(%o : !r) -> !r",
    "unpack": "(%x: tensor<4x2x2x3xf32>, %o: tensor<7x5xf32>) linalg.unpack %x "
    "inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %o : tensor<4x2x2x3xf32> -> !r",
    "winograd_filter_transform": "(%x: tensor<2x3x3x5xf32>, %o: tensor<6x6x5x2xf32>) "
    "linalg.winograd_filter_transform fmr(F_4_3) ins(%x : tensor<2x3x3x5xf32>) outs(%o : !r) -> !r",
    "winograd_input_transform": "(%x: tensor<2x10x6x3xf32>, %o: tensor<6x6x2x1x2x3xf32>) "
    "linalg.winograd_input_transform fmr(F_4_3) ins(%x : tensor<2x10x6x3xf32>) outs(%o : !r) -> !r",
    "winograd_output_transform": "(%x: tensor<6x6x2x1x2x3xf32>, %o: tensor<2x8x4x3xf32>) "
    "linalg.winograd_output_transform fmr(F_4_3) ins(%x : tensor<6x6x2x1x2x3xf32>) outs(%o : !r) -> !r",
}


def windowed(name):
    """The layouts of a convolution or a pooling, which its name gives."""
    rank = int(found[1]) if (found := re.search(r"(\d)d", name)) else None
    spatial = "dhw"[-rank:] if rank else ""
    image, *window = re.findall(r"(?<=_)[ncdhwfgm]{2,}(?=_|$)", name) or (spatial, spatial)
    window = window[0] if window else re.sub("[nc]", "", image)
    channels = "f" if "f" in window else "cm" if "m" in window else "c"
    result = image.translate(str.maketrans("dhw", "xyz")).replace("c", channels)
    return f"{image.translate(str.maketrans('dhw', 'DHW'))},{window},{result}"


def function(name):
    """Its last argument is the op's destination."""
    if name in AS_WRITTEN:
        arguments, op = AS_WRITTEN[name].split(") ", 1)
        result = arguments.rpartition(": ")[2]
        return f"func.func @{name}{arguments}) -> !r {{\n%r = {op}\nreturn %r : !r\n}}".replace("!r", result)
    layouts, form = OTHERS.get(name, (None, "{} -> !r"))
    plain = "ij,ij" if name in UNARY else "ij,ij,ij" if name in BINARY else None
    *inputs, result = (layouts or plain or PRODUCTS.get(name) or windowed(name)).split(",")
    is_quantized = name.endswith("_q") or name.startswith("quantized")
    narrow, wide = ("i8", "i32") if is_quantized else ("i32", "i32") if "unsigned" in name else ("f32", "f32")
    types = [tensor_type([SIZES[each] for each in layout], narrow) for layout in inputs]
    types += ["i32"] * 2 * is_quantized
    names = [f"%x{number}" for number in range(len(types))]
    arguments = listed(map("{}: {}".format, names, types))
    op = form.format(f"ins({listed(names)} : {listed(types)}) outs(%o : !r)")
    text = f"func.func @{name}({arguments}, %o: !r) -> !r {{\n%r = linalg.{name} {op}\nreturn %r : !r\n}}"
    return text.replace("!r", tensor_type([SIZES[each] for each in result], wide))


ORDERED = sorted(NAMES - {"generic", "index", "yield"})
FILES = 8


@pytest.mark.long
@pytest.mark.parametrize("number", range(FILES))
def test_every_named_op_as_one_of_several_public_functions(number):
    names = ORDERED[number::FILES]
    kernel = verified("\n".join(map(function, names)), VENDORS[number % 2])
    assert kernel.program.functions == names
