"""Machine code, tied to the ops of the source."""

import json
import re

import pytest
from memory_bound import Built
from separate_ops import each_alone

from gpucodegen.build.in_process import run_stage
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.stages.table import stage_named
from gpucodegen.formats.options import Options
from gpucodegen.tools.inspection import listings
from gpucodegen.tools.inspection.listings import disassembler, machine_listing_in, read_listing
from gpucodegen.tools.inspection.machine_code import machine_code_of

long = pytest.mark.long
has_sass = pytest.mark.skipif(not disassembler(), reason="needs the package nvidia-cuda-nvdisasm")
SM_90, SM_80 = (pytest.param(each, marks=[has_sass, long]) for each in ("sm_90", "sm_80"))

EXP_OF_PRODUCT = """\
func.func @main(%a: tensor<256x128xf16>, %b: tensor<128x256xf16>) -> tensor<256x256xf32> {
  %zeros = arith.constant dense<0.0> : tensor<256x256xf32>
  %sums = linalg.matmul ins(%a, %b : tensor<256x128xf16>, tensor<128x256xf16>)
    outs(%zeros : tensor<256x256xf32>) -> tensor<256x256xf32>
  %powers = math.exp %sums : tensor<256x256xf32>
  return %powers : tensor<256x256xf32>
}
"""
SOFTMAX = """\
func.func @main(%x: tensor<8x512xf32>) -> tensor<8x512xf32> {
  %empty = tensor.empty() : tensor<8x512xf32>
  %shares = linalg.softmax dimension(1) ins(%x : tensor<8x512xf32>) outs(%empty : tensor<8x512xf32>)
    -> tensor<8x512xf32>
  %roots = math.sqrt %shares : tensor<8x512xf32>
  return %roots : tensor<8x512xf32>
}
"""
EXPONENTIAL, PRODUCT = r"MUFU\.EX2|v_exp_f32", r"HG?MMA\.|v_mfma"


def code_of(built):
    lines = machine_code_of(built.path, load_target(built.target))
    assert [line.text for line in lines] == read_listing(
        built.path, machine_listing_in(built.path)
    ).splitlines()
    return lines


def ops_behind(built, lines, instruction):
    """The names of the ops in the source that such instructions are tied to."""
    positions, source = json.loads(built.files["locations.json"])["ops"], built.files["source.mlir"].decode()
    keys = {line.key for line in lines if line.is_instruction and re.search(instruction, line.text)}
    return {
        key and source.splitlines()[positions[key][0] - 1][positions[key][1] - 1 :].split()[0] for key in keys
    }


@pytest.mark.parametrize("target", [SM_90, SM_80, "gfx942"])
def test_a_product_and_its_epilogue_have_their_own_instructions(target):
    lines = code_of(built := Built(EXP_OF_PRODUCT, target))
    assert ops_behind(built, lines, PRODUCT) == {"linalg.matmul"}
    assert ops_behind(built, lines, EXPONENTIAL) == {"math.exp"}


@pytest.mark.parametrize("target", [SM_90, SM_80, pytest.param("gfx942", marks=long)])
def test_a_softmax_has_its_exponential(target):
    lines = code_of(built := Built(SOFTMAX, target))
    assert ops_behind(built, lines, EXPONENTIAL) == {"linalg.softmax"}
    assert ops_behind(built, lines, r"MUFU\.RSQ|v_sqrt|v_rsq") - {None} == {"math.sqrt"}


@long
@has_sass
def test_each_product_of_attention_has_its_own_wgmma(pytestconfig):
    """ptxas's own table has no line for them."""
    built = Built((pytestconfig.rootpath / "kernels/attention/jax_bert_f16.mlir").read_text(), "sm_90")
    lines = code_of(built)
    scores, results = ({line.key for line in lines if f"HGMMA.64x{n}x" in line.text} for n in (128, 64))
    assert len(scores) == len(results) == 1 and len((scores | results) - {None}) == 2


@pytest.mark.parametrize("target", [SM_90, "gfx942", pytest.param("cpu", marks=long)])
def test_each_dispatch_has_its_own_lines_and_shared_code_has_the_first_ones(target):
    built = Built(each_alone("math.exp %", "math.absf %", "math.exp %"), target)
    lines = code_of(built)
    first, second = (
        ops_behind(built, [line for line in lines if line.dispatch == each["name"]], "") - {None}
        for each in built.dispatches
    )
    assert (first, second) == ({"math.exp"}, {"math.absf"})


@long
@pytest.mark.parametrize("target", [SM_90, "gfx942"])
def test_what_an_edit_has_changed_comes_from_no_op(target):
    built = Built(SOFTMAX, target)
    files = built.files | {"kernel.ll": built.files["kernel.ll"].replace(b"llvm.sqrt.", b"llvm.floor.")}
    assert files != built.files
    for name in ("ptx", "cubin") if target == "sm_90" else ("amdgcn",):
        files |= run_stage(
            stage_named(name, load_target(target).vendor), files, load_target(target), Options()
        )
    for name, content in files.items():
        (built.path / name).write_bytes(content)
    lines = code_of(built)
    assert ops_behind(built, lines, r"FRND\.FLOOR|v_floor") == {None}
    assert ops_behind(built, lines, EXPONENTIAL) <= {"linalg.softmax", None}


@pytest.mark.parametrize("file", ["7-llvm.mlir", "locations.json", "launch.json"])
def test_a_spoilt_file_leaves_the_instructions_without_their_ops(project, file):
    folder = project / "build/gfx942/gap"
    (folder / file).write_text("nonsense")
    lines = machine_code_of(folder, load_target("gfx942"))
    assert lines and not any(line.key for line in lines)


def test_without_a_disassembler_there_is_no_sass(project, monkeypatch):
    monkeypatch.setattr(listings, "disassembler", lambda: None)
    assert machine_code_of(project / "build/sm_90/gap", load_target("sm_90")) == []
    assert "needs nvdisasm" in project.refusal("show gap -s machine")


@pytest.mark.parametrize(
    ("target", "line"),
    [pytest.param("sm_90", r"FADD .*; +//", marks=[has_sass, long]), ("gfx942", r"global_load.* ;")],
)
def test_show_prints_the_op_beside_the_instruction(project, target, line):
    assert re.search(rf"{line} s\d+ source.mlir:2\n", project.run(f"show gap -s machine -t {target}"))
