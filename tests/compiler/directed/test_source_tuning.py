"""gcg.tuning on an op of the source."""

import pytest
from directed import Built, refusal
from schedules import product

from gpucodegen.formats.tuning import Tuning

TRANSPOSE = """func.func @main(%x: tensor<64x128xf32>) -> tensor<128x64xf32> {
  %e = tensor.empty() : tensor<128x64xf32>
  %t = linalg.transpose ins(%x : tensor<64x128xf32>) outs(%e : tensor<128x64xf32>) permutation = [1, 0] FIRST
  %y = linalg.exp SECOND ins(%t : tensor<128x64xf32>) outs(%e : tensor<128x64xf32>) -> tensor<128x64xf32>
  return %y : tensor<128x64xf32>
}"""


def tuned(choices):
    return f"{{gcg.tuning = {{{choices}}}}}" if choices else ""


def transpose(first="", second=""):
    return TRANSPOSE.replace("FIRST", tuned(first)).replace("SECOND", tuned(second))


def launches(source, **keywords):
    return [(each["pipeline"], each["block"][0]) for each in Built(source, **keywords).dispatches]


def test_it_wins_over_the_heuristics():
    choices = 'pipeline = "matmul_simt", workgroup_tile = [32, 64], serial_tiles = [[16]]'
    (dispatch,) = Built(product(64, 64, 32, "f16", "exp", tuned(choices))).verified().dispatches
    assert (dispatch["pipeline"], dispatch["grid"]) == ("matmul_simt", [2, 1, 1])


def test_ops_of_one_dispatch_choose_together_even_if_one_is_only_a_view():
    assert launches(transpose('pipeline = "vectorize"', "threads = 64")) == [("vectorize", 64)]


def test_a_tuning_file_replaces_it_whole():
    source, entry = transpose('pipeline = "distribute"'), {"main_0_elementwise": Tuning()}
    assert launches(source, tuning=entry) == launches(transpose()) != launches(source)


@pytest.mark.parametrize("sizes", [(16, 16, 8192), (515, 515, 515)], ids=["split", "padded"])
def test_of_the_dispatches_of_a_product_it_goes_to_the_one_that_multiplies(sizes):
    text = Built(product(*sizes, "f16", attributes=tuned("stages = 1")), until="configure").text(
        "1-configure.mlir"
    )
    functions = text.split("func.func")[1:]
    assert len(functions) > 1
    assert ["gcg.tuning" in each for each in functions] == ["arith.mulf" in each for each in functions]


LONG_STEP = """func.func @main(%x: tensor<999x1048576xf32>, %start: tensor<999xf32>) -> tensor<999xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<999x1048576xf32>) outs(%start : tensor<999xf32>)
    dimensions = [1] {gcg.tuning = {serial_tiles = [[1048576]], threads = 256}}
  return %r : tensor<999xf32>
}"""


@pytest.mark.parametrize(
    ("source", "cause", "line"),
    [
        (
            transpose("", 'pipeline = "vectorize", threads = 2048'),
            "the limit on gfx942 is 1024",
            "linalg.exp",
        ),
        (
            product(512, 512, 512, "f16", "exp", tuned("stages = 40")),
            "shared memory, and the limit is 65536",
            "matmul",
        ),
        (
            transpose("", 'pipeline = "vectorize", workgroup_tile = [1048576]'),
            "thread would hold",
            "linalg.exp",
        ),
        (LONG_STEP, "thread would hold", "linalg.reduce"),
        (transpose('pipeline = "matmul_simt"'), "matmul_simt cannot take", "linalg.transpose"),
        (transpose('pipeline = "default"'), "without an op with gcg.routine", "linalg.transpose"),
        (transpose('pipeline = "transform_dialect"'), "without a schedule", "linalg.transpose"),
        (transpose("thread = 64"), "(did you mean threads?)", "linalg.transpose"),
        (transpose(f'digest = "{"0" * 16}"'), "needs no digest", "linalg.transpose"),
        (transpose("threads = 0"), "threads: should be greater than 0", "linalg.transpose"),
        (transpose("threads = 64", "threads = 128"), "whose threads is 64", "linalg.exp"),
        (transpose("threads = 64").replace("tuning", "tunning"), "(did you mean gcg.tuning?)", "transpose"),
        (transpose("", "threads = 64").replace("return %y", "return %t"), "needs no dispatch", "linalg.exp"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_an_impossible_one_is_refused_at_its_line(source, cause, line):
    message, shown = refusal(source)
    assert cause in message
    assert line in shown
