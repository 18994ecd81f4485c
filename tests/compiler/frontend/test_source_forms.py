"""Bytecode, generic form, large constants, and dialects whose package is missing."""

import io
import sys
from importlib import metadata

import numpy as np
import pytest
from checked import needs_jax, needs_torch_mlir, verified
from commands import SQUARE
from compiled import Compiled, imported, random
from mlir import ir

from gpucodegen.build.cache.keys import implementation_of
from gpucodegen.compiler.stages.table import stage_named
from gpucodegen.errors import CompileError, UserError


def bytecode(text):
    with ir.Context():
        ir.Module.parse(text).operation.write_bytecode(file := io.BytesIO())
    return file.getvalue()


def generic_form(text):
    with ir.Context():
        return ir.Module.parse(text).operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


@pytest.mark.parametrize("form", [bytecode, generic_form])
def test_every_form_of_a_module_compiles_to_the_same(form):
    assert verified(form(SQUARE), "gfx942").files["0-import.mlir"].decode() == imported(SQUARE)


def test_each_part_of_a_file_may_be_a_module():
    verified(
        f"module {{ {SQUARE} }}\n// -----\nmodule @b {{ {SQUARE.replace('@main', '@other')} }}", "gfx942"
    )


def test_bytecode_that_is_cut_short_is_an_error():
    with pytest.raises(CompileError, match="correct the MLIR"):
        imported(bytecode(SQUARE)[:-20])


@pytest.mark.parametrize(
    ("form", "element", "is_resource"),
    [(str, "f32", False), (bytecode, "f16", True), (str, "complex<f32>", True)],
)
def test_a_large_constant_is_in_one_file_and_no_intermediate(form, element, is_resource):
    table = (
        random((1000, 400), "f32").view(np.complex64)
        if "complex" in element
        else random((1000, 200), element)
    )
    digits = table.tobytes().hex()
    source = f"""!t = tensor<1000x200x{element}>
    func.func @main(%row: index) -> tensor<200x{element}> {{
      %table = arith.constant {"dense_resource<table>" if is_resource else f'dense<"0x{digits}">'} : !t
      %r = tensor.extract_slice %table[%row, 0] [1, 200] [1, 1] : !t to tensor<200x{element}>
      return %r : tensor<200x{element}>
    }}"""
    source += f'{{-# dialect_resources: {{builtin: {{table: "0x04000000{digits}"}}}} #-}}' * is_resource
    kernel = verified(form(source), "gfx942").check([777], table[777], exact=True)
    large = {name.partition("/")[0]: data for name, data in kernel.files.items() if len(data) > 100_000}
    assert large.keys() == {"source.mlir", "constants"}
    assert large["constants"] == table.tobytes()


def test_a_dynamic_tensor_may_be_xored_with_itself():
    source = """func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
      %r = arith.xori %x, %x : tensor<?xi32>
      return %r : tensor<?xi32>
    }"""
    verified(source, "sm_90").check([random((5,), "i32")], np.zeros(5, np.int32))


def test_the_largest_index_lies_outside_a_tensor_of_any_size():
    source = """func.func @main(%x: tensor<?xf32>, %i: index) -> f32 {
      %r = tensor.extract %x[%i] : tensor<?xf32>
      return %r : f32
    }"""
    with pytest.raises(UserError, match=f"{2**63 - 1} along an axis of size 3"):
        Compiled(source, "gfx942")(np.ones(3, np.float32), 2**63 - 1)


@pytest.mark.parametrize(
    ("op", "package", "extra"),
    [("stablehlo.abs", "jaxlib.mlir", "jax"), ("tm_tensor.sort", "torch_mlir", "torch")],
)
def test_without_its_package_a_dialect_is_an_error_that_says_what_to_install(op, package, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(CompileError, match=rf"pip install 'gpucodegen\[{extra}\]'"):
        imported(f"func.func @main(%x: f32) {{\n  %y = {op} %x\n  return\n}}")


def test_a_dialect_that_only_a_comment_names_is_not_blamed(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib.mlir", None)
    with pytest.raises(CompileError, match="undeclared"):
        imported(
            "// From stablehlo.abs.\nfunc.func @main() -> f32 {\n  return %y : f32  // stablehlo.return\n}"
        )


@pytest.mark.parametrize(
    "package", [pytest.param("jaxlib", marks=needs_jax), pytest.param("torch_mlir", marks=needs_torch_mlir)]
)
def test_another_version_of_a_makers_package_imports_again(package):
    key = implementation_of(stage_named("import", "nvidia")).key
    assert key[f"tool:{package}"] == metadata.version(package)
