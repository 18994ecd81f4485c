"""StableHLO's products, reductions and movements against their specification, at static and dynamic sizes."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from checked import needs_jax
from compiled import Compiled, imported
from conformance import TYPES, Op, array, as_in_xla, check, constant, function_of, shaped

from gpucodegen.errors import CompileError
from gpucodegen.frameworks.stablehlo.lower import LOWERINGS

pytestmark = needs_jax


def lists(**numbers):
    return ", ".join(
        f"{k} = array<i64: {', '.join(map(str, v))}>".replace(": >", ">") for k, v in numbers.items()
    )


def fields(**numbers):
    return ", ".join(f"{name} = {value}" for name, value in numbers.items())


def table(name, rows):
    return f"{name} = dense<{rows}> : tensor<{len(rows)}x2xi64>"


def sizes(numbers, element="i32"):
    return constant(array(element, numbers))


def promoted(op):
    """Its result has a wider type than its operands. The interpreter needs them widened beforehand."""
    narrow, wide = op.operands[0].dtype, TYPES[op.results[0].rpartition("x")[2]]
    return replace(
        op, like=replace(op, operands=[x.astype(wide) if x.dtype == narrow else x for x in op.operands])
    )


def body(element, *lines, gives=None):
    """Of %a and %b, which ends in %r. `T` is their type."""
    text = "\n".join(["^bb0(%a: T, %b: T):", *lines, f"stablehlo.return %r : {gives or 'T'}"])
    return text.replace(" T", f" tensor<{element}>").replace("(T", f"(tensor<{element}>")


def combiner(name, element):
    return body(element, f"%r = stablehlo.{name} %a, %b : T")


def comparator(direction, element):
    return body(
        element, f"%r = stablehlo.compare {direction}, %a, %b : (T, T) -> tensor<i1>", gives="tensor<i1>"
    )


def dot(left, right, result, contracting=([1], [0]), batching=([], []), more=""):
    numbers = fields(
        **{f"{side}_batching_dimensions": dims for side, dims in zip(("lhs", "rhs"), batching, strict=True)},
        **{
            f"{side}_contracting_dimensions": dims
            for side, dims in zip(("lhs", "rhs"), contracting, strict=True)
        },
    )
    return Op(
        "dot_general", [left, right], result, f"dot_dimension_numbers = #stablehlo.dot<{numbers}>{more}"
    )


def conv(images, kernel, result, layout="b01f 01io b01f", *more, features=1, batches=1, **steps):
    numbers = "[{}]x[{}]->[{}]".format(*map(", ".join, layout.split()))
    groups = f"feature_group_count = {features} : i64, batch_group_count = {batches} : i64"
    attributes = [f"dimension_numbers = #stablehlo.conv<{numbers}>", groups, lists(**steps), *more]
    return Op("convolution", [images, kernel], result, ", ".join(filter(None, attributes)))


def reduce(source, start, result, dims, region):
    return Op("reduce", [source, start], result, lists(dimensions=dims), [region])


def pool(source, start, result, region, window, *more, **steps):
    attributes = ", ".join([lists(window_dimensions=window, **steps), *more])
    return Op("reduce_window", [source, start], result, attributes, [region])


def pool_gradient(operand, source, element, window, strides, *more, direction="GE", total=None):
    total = total or element
    operands = [shaped(operand, element), shaped(source, element), array(element, 0)]
    attributes = ", ".join([lists(window_dimensions=window, window_strides=strides), *more])
    regions = [comparator(direction, element), combiner("add", total)]
    return Op("select_and_scatter", operands, shaped(operand, total), attributes, regions)


def gather(source, starts, result, window, **numbers):
    attributes = f"dimension_numbers = #stablehlo.gather<{fields(**numbers)}>, {lists(slice_sizes=window)}"
    return Op("gather", [source, starts], result, attributes)


def scatter(target, starts, updates, result, region, **numbers):
    attributes = f"scatter_dimension_numbers = #stablehlo.scatter<{fields(**numbers)}>"
    return Op("scatter", [target, starts, updates], result, attributes, [region])


def pad(source, filler, result, low, high, gaps):
    attributes = lists(edge_padding_low=low, edge_padding_high=high, interior_padding=gaps)
    return Op("pad", [source, filler], result, attributes)


ZERO, LOWEST = np.float32(0), np.float32(-np.inf)
REVERSED = "window_reversal = array<i1: true, false>"
WITH_INFINITY = array("f32", [[[1, np.inf, 2, 3, 4]]])
COUNTS = np.arange(10, 19, dtype=np.int32)
SELECTED = "dim = 0 : i64, batch_dims = 0 : i64"
THREE_FRY = "rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>"
IN_F64 = """, algorithm = #stablehlo.dot_algorithm<lhs_precision_type = f64, rhs_precision_type = f64,
    accumulation_type = f64, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1,
    allow_imprecise_accumulation = false>"""
ROWS = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0], "index_vector_dim": 1}
INTO_ROWS = {
    "update_window_dims": [1],
    "inserted_window_dims": [0],
    "scatter_dims_to_operand_dims": [0],
    "index_vector_dim": 1,
}
# The function that bodies call goes through another.
HELPERS = """
func.func private @larger(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %c = func.call @above(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %r = stablehlo.select %c, %a, %b : tensor<i1>, tensor<f32>
  return %r : tensor<f32>
}
func.func private @above(%a: tensor<f32>, %b: tensor<f32>) -> tensor<i1> {
  %r = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %r : tensor<i1>
}"""
CALL = body("f32", "%r = func.call @larger(%a, %b) : (T, T) -> T")
CALLED_TEST = body("f32", "%r = func.call @above(%a, %b) : (T, T) -> tensor<i1>", gives="tensor<i1>")
BRANCH = body(
    "ui8",
    "%c = stablehlo.compare LT, %a, %b : (T, T) -> tensor<i1>",
    '%r = "stablehlo.if"(%c) ({stablehlo.return %b : T}, {stablehlo.return %a : T}) : (tensor<i1>) -> T',
)
EUCLID = body(
    "ui8",
    "%zero = stablehlo.constant dense<0> : T",
    "%r, %_ = stablehlo.while(%x = %a, %y = %b) : T, T cond {",
    "  %c = stablehlo.compare NE, %y, %zero : (T, T) -> tensor<i1>",
    "  stablehlo.return %c : tensor<i1>",
    "} do {",
    "  %z = stablehlo.remainder %x, %y : T",
    "  stablehlo.return %y, %z : T, T",
    "}",
)

TABLES = {
    "products": [
        dot("3x5xui8", "5x4xui8", "3x4xi32"),
        dot("3x5xi8", "5x4xi8", "3x4xui32"),
        dot("3x5xui8", "5xui8", "3xf32"),
        dot("5xi8", "5x4xi8", "4xi8", ([0], [0])),
        dot("3x2xi1", "2x4xi1", "3x4xi1"),
        dot("3x5xi1", "4x5xi1", "3x4xi32", ([1], [1])),
        dot("5xf8E4M3FN", "5xf8E4M3FN", "f32", ([0], [0])),
        dot("3x5xf16", "5x4xf16", "3x4xbf16"),
        dot("2x3x5xbf16", "2x5x4xbf16", "2x3x4xf32", ([2], [1]), ([0], [0])),
        dot("5x2x3x4xui8", "4x6x2x5xui8", "2x3x6xui16", ([3, 0], [0, 3]), ([1], [2])),
        dot("3x2xcomplex<f32>", "2x4xcomplex<f32>", "3x4xcomplex<f64>"),
        dot("3x2xcomplex<f32>", "4x2xcomplex<f32>", "3x4xcomplex<f32>", ([1], [1])),
        *as_in_xla(dot("3xi64", "4xi64", "3x4xi64", ([], []))),
        replace(dot("3x0xf32", "0x4xf32", "3x4xf32"), expected=np.zeros((3, 4), np.float32)),
    ],
    "convolutions": [
        promoted(conv("1x4x5x2xui8", "2x2x2x3xui8", "1x3x4x3xi32")),
        conv("2x5x4x2xf32", "3x2x2x3xf32", "2x2x2x3xf32", "b01f 01io b01f", REVERSED, window_strides=[2, 2]),
        conv("1x5x4x3xbf16", "3x2x1x3xbf16", "1x3x3x3xf32", "b01f 01io b01f", REVERSED, features=3),
        promoted(conv("1x6x2xui8", "2x1x6xui8", "1x4x6xi32", "b0f 0io b0f", features=2, rhs_dilation=[2])),
        conv(WITH_INFINITY, "1x1x2xf32", "1x1x3xf32", "bf0 oi0 bf0", rhs_dilation=[2]),
        promoted(
            conv(
                "2x4x5xi8",
                "6x2x3xi8",
                "2x6x9xi32",
                "bf0 oi0 bf0",
                table("padding", [[-1, 3]]),
                features=2,
                lhs_dilation=[2],
            )
        ),
        conv("3x4x5x4xf32", "2x3x4x3xf32", "4x2x4x2xf32", "f10b 0io1 f10b", batches=2),
        conv("4x3xf32", "3x2xf32", "4x2xf32", "bf io bf"),
        conv("1x3x3x3x1xf16", "2x2x2x1x2xf16", "1x2x2x2x2xf16", "b012f 012io b012f"),
        conv("1x4x2xcomplex<f32>", "2x2x2xcomplex<f32>", "1x3x2xcomplex<f32>", "b0f 0io b0f"),
        conv("1x4x1xi1", "2x1x2xi1", "1x3x2xi1", "b0f 0io b0f"),
        conv("1x2x1xf32", "3x1x1xf32", "1x0x1xf32", "b0f 0io b0f"),
        conv(
            "1x0x1xf32", "2x1x1xf32", "1x2x1xf32", "b0f 0io b0f", table("padding", [[1, 2]]), lhs_dilation=[3]
        ),
    ],
    "reductions": [
        reduce("3x4x5xui8", np.uint8(0), "4xui8", [2, 0], combiner("maximum", "ui8")),
        promoted(reduce("3x5xui8", np.uint8(0), "3xui32", [1], combiner("add", "ui32"))),
        promoted(reduce("3x5xbf16", array("bf16", 1), "5xf32", [0], combiner("multiply", "f32"))),
        reduce("3x2xi1", np.False_, "3xi1", [1], combiner("add", "i1")),
        reduce("3x5xf8E5M2", array("f8E5M2", -np.inf), "3xf8E5M2", [1], combiner("maximum", "f8E5M2")),
        reduce(
            "3x5xcomplex<f32>", np.complex64(9), "3xcomplex<f32>", [1], combiner("minimum", "complex<f32>")
        ),
        reduce("3x5xi32", np.int32(0), "3xi32", [1], combiner("subtract", "i32")),
        reduce("3x0xf32", LOWEST, "3xf32", [1], combiner("maximum", "f32")),
        reduce("3xf32", LOWEST, "3xf32", [], combiner("maximum", "f32")),
        pool(
            "1x5x6x2xf32",
            LOWEST,
            "1x2x2x2xf32",
            combiner("maximum", "f32"),
            [1, 2, 3, 1],
            window_strides=[1, 2, 1, 1],
            window_dilations=[1, 1, 2, 1],
        ),
        pool("1x4x4x2xf32", ZERO, "1x3x3x2xf32", combiner("subtract", "f32"), [1, 2, 2, 1]),
        pool(
            "4x5xui8",
            np.uint8(255),
            "4x2xui8",
            combiner("minimum", "ui8"),
            [2, 3],
            table("padding", [[1, 1], [0, -1]]),
            base_dilations=[2, 1],
            window_strides=[2, 1],
        ),
        promoted(pool("7xi8", np.int8(0), "4xi32", combiner("add", "i32"), [1], window_strides=[2])),
        pool("2xf32", ZERO, "0xf32", combiner("add", "f32"), [3]),
    ],
    "pool gradients": [
        pool_gradient((1, 4, 6, 2), (1, 2, 3, 2), "f32", [1, 2, 2, 1], [1, 2, 2, 1]),
        pool_gradient((7, 8), (4, 4), "f32", [3, 3], [2, 2], table("padding", [[1, 1], [1, 1]])),
        pool_gradient((9, 5), (3, 3), "ui8", [2, 3], [3, 1], direction="LT"),
        replace(
            pool_gradient((6,), (8,), "bf16", [2], [1], table("padding", [[-1, 4]]), total="f32"),
            like=pool_gradient((6,), (8,), "f32", [2], [1], table("padding", [[-1, 4]])),
        ),
        pool_gradient((5,), (5,), "i32", [1], [1]),
    ],
    "bodies": [
        reduce("3x5xf32", LOWEST, "3xf32", [1], CALL),
        pool("3x5xf32", LOWEST, "2x3xf32", CALL, [2, 3]),
        scatter("4x3xf32", np.int32([[1], [3], [1]]), "3x3xf32", "4x3xf32", CALL, **INTO_ROWS),
        Op("sort", ["3x5xf32"], "3x5xf32", "dimension = 0 : i64, is_stable = true", [CALLED_TEST]),
        Op("map", ["3x5xf32", "3x5xf32"], "3x5xf32", lists(dimensions=[0, 1]), [CALL]),
        Op(
            "select_and_scatter",
            ["5xf32", "3xf32", LOWEST],
            "5xf32",
            lists(window_dimensions=[3]),
            [CALLED_TEST, CALL],
        ),
        reduce("3x5xui8", np.uint8(0), "3xui8", [1], BRANCH),
        reduce(np.uint8([[210, 140, 250], [9, 0, 201]]), np.uint8(0), "2xui8", [1], EUCLID),
        Op("sort", ["9xui8"], "9xui8", "is_stable = true, dimension = -1 : i64", [comparator("GT", "ui8")]),
        promoted(
            scatter(
                "4x3xi8",
                np.uint8([[200], [3], [3]]),
                "3x3xi8",
                "4x3xi32",
                combiner("add", "i32"),
                **INTO_ROWS,
            )
        ),
    ],
    "movements": [
        Op("broadcast_in_dim", ["3x1x2xui8"], "!2x4x5x3xui8", lists(broadcast_dimensions=[3, 1, 0])),
        Op("transpose", ["2x3x4xcomplex<f32>"], "4x2x3xcomplex<f32>", lists(permutation=[2, 0, 1])),
        Op("reshape", ["2x3x4xui16"], "!4x6xui16"),
        Op("reshape", ["1x1xi1"], "!i1"),
        Op("reshape", ["f32"], "!1x1xf32"),
        Op("reverse", ["3x4x2xui8"], "3x4x2xui8", lists(dimensions=[0, 2])),
        Op(
            "slice",
            ["5x7xf16"],
            "!2x3xf16",
            lists(start_indices=[1, 0], limit_indices=[4, 7], strides=[2, 3]),
        ),
        Op("slice", ["5xf32"], "!0xf32", lists(start_indices=[5], limit_indices=[5], strides=[1])),
        Op("concatenate", ["2x3xui8", "2x0xui8", "2x1xui8"], "2x4xui8", "dimension = 1 : i64"),
        pad("3x4xui8", np.uint8(200), "8x3xui8", [-1, 2], [2, -3], [2, 0]),
        pad("3xcomplex<f32>", np.complex64(1j), "4xcomplex<f32>", [-4], [5], [0]),
        pad("0xf32", LOWEST, "3xf32", [1], [2], [2]),
        Op("get_dimension_size", ["3x4xf32"], "i32", "dimension = 1 : i64"),
        Op("optimization_barrier", ["3xui8"], "3xui8"),
    ],
    "indexing": [
        *as_in_xla(
            Op(
                "dynamic_slice",
                ["300x4xf32", np.uint8(200), np.uint8(9)],
                "!2x3xf32",
                lists(slice_sizes=[2, 3]),
            )
        ),
        Op("dynamic_slice", ["300x4xui8", np.int8(-5), np.int8(1)], "!2x3xui8", lists(slice_sizes=[2, 3])),
        *as_in_xla(Op("dynamic_update_slice", ["250xui8", "3xui8", np.uint8(200)], "250xui8")),
        Op("dynamic_update_slice", ["5x4xf32", "2x4xf32", np.int64(2**40), np.int64(-1)], "5x4xf32"),
        *as_in_xla(gather("300x3xf32", np.uint8([[200], [255], [0]]), "!3x2xf32", [1, 2], **ROWS)),
        gather("5x3xui8", np.int64([-1, 2**33, 3]), "!3x3xui8", [1, 3], **ROWS),
        gather(
            "4x2x5xf32",
            np.int8([[[3, -1, 1], [0, 9, 2]], [[1, 2, 0], [4, 4, -7]]]),
            "!2x2x3x3xf32",
            [2, 1, 3],
            offset_dims=[0, 3],
            operand_batching_dims=[1],
            start_indices_batching_dims=[1],
            start_index_map=[2, 0],
            index_vector_dim=0,
        ),
    ],
    "sizes as operands": [
        Op(
            "dynamic_broadcast_in_dim",
            ["1x3xui8", sizes([3, 2, 4])],
            "3x2x4xui8",
            lists(broadcast_dimensions=[2, 0]),
        ),
        Op("dynamic_iota", [sizes([2, 3])], "2x3xf32", "iota_dimension = 1 : i64"),
        Op("dynamic_reshape", ["2x6xui8", sizes([3, 4], "ui8")], "3x4xui8"),
        Op("dynamic_pad", ["4xf32", LOWEST, *map(sizes, ([-1], [2], [1]))], "8xf32"),
        Op(
            "dynamic_gather",
            ["5x3xf32", np.int32([7, 1]), sizes([1, 2])],
            "2x2xf32",
            f"dimension_numbers = #stablehlo.gather<{fields(**ROWS)}>",
        ),
        Op(
            "dynamic_conv",
            ["1x4x2xf32", "2x2x3xf32", sizes([[1, 2]])],
            "1x6x3xf32",
            conv("f32", "f32", "f32", "b0f 0io b0f").attributes,
        ),
    ],
}
TABLES["what the interpreter narrows or lacks"] = [
    replace(
        dot(np.float32([[7e4, -7e4, 3]]), np.float32([[1], [1], [1]]), "1x1xf16"), expected=np.float16([[3]])
    ),
    replace(
        dot(np.float32([2**30, 1, -(2**30)]), np.ones(3, np.float32), "f32", ([0], [0]), more=IN_F64),
        expected=np.float32(1),
    ),
    replace(
        dot(array("f8E4M3FN", [16] + [1] * 8), array("f8E4M3FN", [1] * 9), "f8E4M3FN", ([0], [0])),
        expected=array("f8E4M3FN", 24),
    ),
    Op(
        "dynamic_slice",
        [COUNTS, np.uint64(2**64 - 1)],
        "!1xi32",
        lists(slice_sizes=[1]),
        expected=COUNTS[-1:],
    ),
    replace(
        gather(COUNTS[:, None], np.uint64([[2**63], [1]]), "!2x1xi32", [1, 1], **ROWS),
        expected=COUNTS[[-1, 1], None],
    ),
    Op("real_dynamic_slice", [COUNTS, *map(sizes, ([1], [8], [3]))], "3xi32", expected=COUNTS[1:8:3]),
    Op("torch_index_select", [COUNTS, np.int32([4, 2])], "!2xi32", SELECTED, expected=COUNTS[[4, 2]]),
    Op("einsum", [np.float32([1, 2])] * 2, "!f32", 'einsum_config = "i,i->"', expected=np.float32(5)),
    *as_in_xla(
        Op("rng_bit_generator", [np.uint64([7, 9])], ["!2xui64", "!6xui32"], THREE_FRY),
        Op("dot", ["3x4xui8", "4xui8"], "3xi32"),
        Op("broadcast", ["3xui8"], "!2x3xui8", lists(broadcast_sizes=[2])),
    ),
]
STATIC_ONLY = ("broadcast_in_dim", "broadcast", "rng_bit_generator", "einsum")


@pytest.mark.parametrize("name", TABLES)
def test_each_op_is_as_specified(name):
    check(TABLES[name], "stablehlo", "gfx942", helpers=HELPERS)


@pytest.mark.long
@pytest.mark.parametrize("name", TABLES)
def test_each_op_is_as_specified_with_dynamic_sizes(name):
    ops = [op for op in TABLES[name] if op.name not in STATIC_ONLY]
    check(ops, "stablehlo", "cpu", helpers=HELPERS, is_dynamic=True)


def test_every_op_that_has_a_lowering_is_in_a_table():
    tested = {op.name for ops in TABLES.values() for op in ops} | {"constant", "if", "while"}
    tested |= set(re.findall(r"\w+", Path(__file__).with_name("test_stablehlo_elementwise.py").read_text()))
    through_jax = {"stablehlo.case", "stablehlo.custom_call", "sdy.mesh", "sdy.sharding_constraint"}
    assert LOWERINGS.keys() - {f"stablehlo.{name}" for name in tested} == through_jax


@pytest.mark.parametrize(
    ("op", "name"),
    [
        (dot("64x64xui8", "64x64xui8", "64x64xi32"), "matmul"),
        (dot("64x64xbf16", "64x64xbf16", "64x64xf32", ([0], [1])), "reduce"),
        (conv("2x9x9x32xf16", "2x2x32x64xf16", "2x8x8x64xf16"), "conv_2d_nhwc_hwcf"),
        (conv("2x9x9x32xbf16", "2x2x1x32xbf16", "2x8x8x32xf32", features=32), "depthwise_conv_2d_nhwc_hwc"),
        (
            pool("1x4x4x2xf32", LOWEST, "1x3x3x2xf32", combiner("maximum", "f32"), [1, 2, 2, 1]),
            "pooling_nhwc_max",
        ),
    ],
)
def test_an_op_is_one_dispatch_with_the_name_that_tuning_files_know(op, name):
    assert re.findall(r"func.func @(\w+)", imported(function_of([op], "stablehlo")[0])) == [f"main_0_{name}"]


def test_a_product_takes_the_tuning_that_is_written_on_it():
    op = dot("64x64xf16", "64x64xf16", "64x64xf16", more=', gcg.tuning = {pipeline = "base"}')
    assert Compiled(function_of([op], "stablehlo")[0], "gfx942").pipelines == ["base"]


RECURSIVE = """func.func private @larger(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %r = func.call @larger(%b, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}"""


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (reduce("3xf32", ZERO, "f32", [0], CALL), "does not recurse"),
        (Op("cbrt", ["3xcomplex<f32>"], "3xcomplex<f32>"), "stablehlo.cbrt is not supported"),
        (Op("cholesky", ["3x3xf32"], "3x3xf32"), "stablehlo.cholesky is not supported"),
    ],
)
def test_what_has_no_lowering_is_refused_at_a_line(op, cause):
    with pytest.raises(CompileError, match=cause) as caught:
        imported(function_of([op], "stablehlo", RECURSIVE)[0])
    assert caught.value.where


def test_a_dynamic_window_whose_combiner_stands_later_and_calls_another_function():
    source = """!s = tensor<f32>  !l = tensor<1xi32>
    func.func @main(%x: tensor<8xf32>) -> tensor<4xf32> {
      %zero = stablehlo.constant dense<0.0> : !s
      %one = stablehlo.constant dense<1> : !l
      %two = stablehlo.constant dense<2> : !l
      %edges = stablehlo.constant dense<0> : tensor<1x2xi32>
      %y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %two, %two, %one, %one, %edges)
        {called_computations = [@combine]}
        : (tensor<8xf32>, !s, !l, !l, !l, !l, tensor<1x2xi32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }
    func.func @combine(%a: !s, %b: !s) -> !s {
      %r = call @add(%a, %b) : (!s, !s) -> !s
      return %r : !s
    }
    func.func private @add(%a: !s, %b: !s) -> !s {
      %r = stablehlo.add %a, %b : !s
      return %r : !s
    }"""
    x = np.arange(8, dtype=np.float32)
    Compiled(source, "sm_90").check([x], x[::2] + x[1::2], exact=True)
