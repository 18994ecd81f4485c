"""In each source, the line that the error must point at ends in `// here`."""

import re

import pytest
from commands import SQUARE, gpucodegen, write
from compiled import Compiled, imported

from gpucodegen.errors import CompileError


def function(body, arguments="%x: tensor<4xf32>", result="tensor<4xf32>"):
    return f"func.func @main({arguments}) -> {result} {{\n  {body}\n  return %y : {result}\n}}\n"


FAULTS = {
    "syntax": (function("%y = arith.addf %x %x : tensor<4xf32> // here"), "expected ','"),
    "unknown op": (function("%y = linalg.frobnicate %x // here"), "check the op's name"),
    "other dialect": (
        function("%y = onnx.Abs %x : tensor<4xf32> // here"),
        "export to linalg, TOSA or StableHLO",
    ),
    "other dialect, generic form": (
        function('%y = "onnx.Abs"(%x) : (tensor<4xf32>) -> tensor<4xf32> // here'),
        "export to linalg, TOSA or StableHLO",
    ),
    "undefined value": (function("%y = arith.negf %z : tensor<4xf32> // here"), "undeclared"),
    "invalid op": (
        function("%y = tensor.cast %x : tensor<4xf32> to tensor<5xf32> // here", result="tensor<5xf32>"),
        "cast incompatible",
    ),
    "type": (
        function(
            "%n = arith.truncf %x : tensor<4xf32> to tensor<4xf8E4M3B11FNUZ> // here\n"
            "  %y = arith.bitcast %n : tensor<4xf8E4M3B11FNUZ> to tensor<4xi8>",
            result="tensor<4xi8>",
        ),
        "f8E4M3B11FNUZ is not supported",
    ),
    "memref": ("\nfunc.func @main(%x: memref<4xf32>) { // here\n  return\n}", "use ranked tensors"),
    "call": (
        "func.func private @other(tensor<4xf32>) -> tensor<4xf32>\n"
        + function("%y = call @other(%x) : (tensor<4xf32>) -> tensor<4xf32> // here"),
        "cannot inline this call to @other",
    ),
    "size from data": (
        function(
            "%y = tensor.splat %v[%n] : tensor<?xf32> // here",
            "%v: f32, %t: tensor<index>",
            result="tensor<?xf32>",
        ).replace("{", "{ %n = tensor.extract %t[] : tensor<index>", 1),
        "depends on data",
    ),
    "elided constant": (
        function("%y = arith.constant dense_resource<__elided__> : tensor<4xf32> // here"),
        "export again",
    ),
    "parallel loop on tensors": (
        function(
            "%y = scf.forall (%i) in (4) shared_outs(%v = %x) -> tensor<4xf32> { // here\n"
            "    scf.forall.in_parallel {\n"
            "      tensor.parallel_insert_slice %one into %v[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>\n"
            "    }\n  }",
            "%x: tensor<4xf32>, %one: tensor<1xf32>",
        ),
        "use scf.for",
    ),
}


def error_of(source):
    with pytest.raises(CompileError) as caught:
        imported(source)
    return caught.value


def marked_line(source):
    return source[: source.index("// here")].count("\n") + 1


@pytest.mark.parametrize("name", FAULTS)
def test_an_error_has_its_position_its_cause_and_what_to_do(name):
    source, cause = FAULTS[name]
    error = error_of(source)
    assert error.where[0] == marked_line(source)
    assert cause in error.message
    assert re.fullmatch(r".+; .+", error.message)


@pytest.mark.parametrize("name", ["invalid op", "type", "call", "size from data"])
@pytest.mark.parametrize(
    "location", ['loc("model.py":70:8)', "loc(#loc1)", 'loc(callsite("f(x" at fused[#loc1, "b.py":1:2]))']
)
def test_the_sources_own_locations_do_not_move_an_error(name, location):
    source, _ = FAULTS[name]
    annotated = source.replace("// here", f"{location} // loc( here") + '#loc1 = loc("model.py":1:1)\n'
    assert error_of(annotated).where == error_of(source).where


def test_locations_comments_and_line_endings_change_nothing():
    annotated = SQUARE.replace("64xf32>)", '64xf32> loc("a.py":1:2))', 1).replace("32>\n", "32> loc(#l)\n")
    saved = f'\ufeff// loc(é\n#l = loc("x)"("b.py":3:4))\n{annotated}'.replace("\n", "\r\n")
    assert imported(saved) == imported(SQUARE)


def test_what_only_looks_like_a_location_is_kept():
    source = """func.func @loc(%ok: i1) attributes {from = loc("a.py":1:1), all = [loc(unknown)]} {
      cf.assert %ok, "see loc(3) \\" loc(4)"
      return
    }"""
    (function,) = Compiled(source, "gfx942").plan["functions"]
    assert (function["name"], function["assertions"]) == ("loc", ['see loc(3) " loc(4)'])


@pytest.mark.parametrize("source", ["", "// Nothing.\n", SQUARE.replace("@main", "private @main")])
def test_a_file_needs_a_public_function(source):
    assert "no public function" in error_of(source).message


def test_the_command_prints_file_line_and_column(tmp_path):
    write(tmp_path / "k.mlir", FAULTS["size from data"][0])
    (tmp_path / "wide.mlir").write_text(SQUARE, encoding="utf-16")
    for file, start in (
        ("k.mlir", "k.mlir:2:8: the size of"),
        ("wide.mlir", "wide.mlir:1:1: this is not UTF-8"),
    ):
        message = gpucodegen("compile", file, "-t", "sm_90", "-o", "out", cwd=tmp_path, fails=True)
        assert message.startswith(start)
        assert len(message.splitlines()) == 1
