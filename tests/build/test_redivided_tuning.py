"""Tuning entries that were written for another division of a function into dispatches."""

from pathlib import Path

import pytest

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.errors import CompileError
from gpucodegen.formats.tuning import Tuning

GROUP_NORM = (Path(__file__).parents[2] / "kernels/normalization/group_norm_f16.mlir").read_text()
CUMSUM = """
func.func @main(%x: tensor<256xf32>, %window: tensor<256xf32>) -> tensor<256xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<256xf32>
  %padded = tensor.pad %x low[255] high[0] { ^bb0(%i: index): tensor.yield %zero : f32 }
    : tensor<256xf32> to tensor<511xf32>
  %sums = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(i, k) -> (i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]}
    ins(%padded, %window : tensor<511xf32>, tensor<256xf32>) outs(%zeros : tensor<256xf32>) {
  ^bb0(%term: f32, %unused: f32, %sum: f32):
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<256xf32>
  return %sums : tensor<256xf32>
}"""
TWO_PRODUCTS = """
!m = tensor<64x64xf32>
#left = affine_map<(i, j, k) -> (i, k)>
#right = affine_map<(i, j, k) -> (k, j)>
func.func @main(%a: !m, %b: !m, %c: !m, %d: !m, %start: !m) -> !m {
  %sums = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"],
      indexing_maps = [#left, #right, #left, #right, affine_map<(i, j, k) -> (i, j)>]}
    ins(%a, %b, %c, %d : !m, !m, !m, !m) outs(%start : !m) {
  ^bb0(%p: f32, %q: f32, %r: f32, %s: f32, %sum: f32):
    %first = arith.mulf %p, %q : f32
    %second = arith.mulf %r, %s : f32
    %term = arith.addf %first, %second : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !m
  return %sums : !m
}"""
BRANCH = """
!m = tensor<64x64xf32>
func.func @main(%multiplies: i1, %a: !m) -> !m {
  %result = scf.if %multiplies -> !m {
    %square = linalg.matmul ins(%a, %a : !m, !m) outs(%a : !m) -> !m
    scf.yield %square : !m
  } else {
    scf.yield %a : !m
  }
  return %result : !m
}"""
PLAIN = """
func.func @plain(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = arith.addf %x, %x : tensor<64xf32>
  return %y : tensor<64xf32>
}"""


def configured(source, **tuning):
    return compile_in_process(source.encode(), "sm_90", tuning=tuning, until="configure")["1-configure.mlir"]


@pytest.mark.parametrize(
    ("source", "name", "entry"),
    [
        (GROUP_NORM, "main_2_elementwise", Tuning(threads=128)),
        (GROUP_NORM, "main_0_reduce", Tuning(workgroup_tile=(1,))),
        (CUMSUM, "main_0_reduce", Tuning(threads=128)),
        (TWO_PRODUCTS, "main_0_reduce", Tuning(threads=128)),
        (BRANCH, "main_0_matmul", Tuning(pipeline="vectorize")),
    ],
    ids=["fused", "other loops", "cumsum", "two products", "branch"],
)
def test_an_entry_for_other_work_is_passed_over(source, name, entry, capsys):
    assert configured(source, **{name: entry}) == configured(source)
    warning = capsys.readouterr().out
    assert warning.startswith("warning: a tuning entry is passed over: ")
    assert name in warning


@pytest.mark.parametrize("name", ["plain_1_elementwise", "main", "mian_0_matmul"])
def test_other_mistakes_are_still_errors(name):
    with pytest.raises(CompileError, match=f"names the dispatch {name};"):
        configured(BRANCH + PLAIN, **{name: Tuning(threads=128)})
