"""What a build for Vulkan writes, and what it and the runtime refuse. Few of these need a driver."""

import re
import sys
from types import SimpleNamespace

import pytest
from commands import SQUARE, gpucodegen, write
from compiled import Compiled
from programs import Function
from shaders import require_driver, validate, vulkan

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.errors import CompileError, UserError
from gpucodegen.formats.options import Options
from gpucodegen.runtime.vulkan import device as runtime
from gpucodegen.runtime.vulkan.driver import open_driver
from gpucodegen.tools.inspection.steps.passes import apply

ROOMY = {"workgroup-size-x": 1024, "invocations-per-workgroup": 1024, "workgroup-storage-size": 32768}


def row_sums(element):
    f = Function()
    return f.returning(f.reduce("arith.addf", f.argument([64, 2048], element), [1], 0))


def product(m, n, k, subscripts="ik,kj->ij"):
    f, sizes = Function(), {"i": m, "j": n, "k": k}
    a, b = (f.argument([sizes[each] for each in side], "f16") for side in subscripts[:5].split(","))
    return f.returning(f.contract(subscripts, a, b, (0, "f32")))


def test_the_workflow_builds_what_compile_does(tmp_path):
    write(tmp_path / "kernels" / "square.mlir", SQUARE)
    gpucodegen("build", "kernels", "--target", "vulkan", "-o", "out", cwd=tmp_path)
    expected = Compiled(SQUARE, "vulkan").files
    for name in ("7-spirv.mlir", "kernel.spv", "launch.json"):
        assert (tmp_path / "out" / "vulkan" / "square" / name).read_bytes() == expected[name]


def test_aligned_rows_move_as_vectors_and_meet_by_shuffles_and_in_workgroup_memory():
    kernel = Compiled(row_sums("f32"), "vulkan")
    text = kernel.files["7-spirv.mlir"].decode()
    loads = [line for line in text.splitlines() if 'spirv.Load "StorageBuffer"' in line]
    assert any("vector<4xi32>" in line for line in loads)
    assert "GroupNonUniformShuffleXor" in text and 'spirv.Store "Workgroup"' in text
    assert kernel.dispatches[0]["writes"] == [1]
    validate(kernel)


def test_a_function_with_no_dispatch_is_a_valid_module():
    f = Function()
    validate(Compiled(f.returning(f.argument([4], "f32")), "vulkan"))


@pytest.mark.parametrize(
    ("lanes", "sizes", "subscripts", "layouts"),
    [(32, (64, 64, 128), "ik,kj->ij", {"RowMajor"}), (64, (70, 50, 33), "ki,jk->ij", {"ColumnMajor"})],
)
def test_cooperative_matrices_validate_and_are_not_run(lanes, sizes, subscripts, layouts):
    kernel = Compiled(
        product(*sizes, subscripts), vulkan(warp_size=lanes, matrix_units=("cooperative_matrix",))
    )
    lines = kernel.files["7-spirv.mlir"].decode().splitlines()
    assert kernel.pipelines == ["matmul_wmma"] and any("CooperativeMatrixMulAdd" in line for line in lines)
    assert {line.split("<")[1].split(">")[0] for line in lines if "CooperativeMatrixLoad" in line} == layouts
    with pytest.raises(UserError, match="uses cooperative_matrix, which wgpu cannot load"):
        kernel()
    validate(kernel, "vulkan1.3")


def test_f64_is_refused_by_name_where_the_target_lacks_it():
    with pytest.raises(CompileError, match="vulkan has no f64") as refusal:
        Compiled(row_sums("f64"), vulkan(features=""))
    assert refusal.value.where
    f = Function()
    root = f.apply("math.sqrt", f.apply("arith.extf", f.argument([4], "f32"), to="f64"))
    source = f.returning(f.apply("arith.truncf", root, to="f32"))
    demoted = Compiled(source, vulkan(features=""), demote_f64_to_f32=True)
    assert b"Float64" not in demoted.files["7-spirv.mlir"]


def test_an_unknown_feature_is_refused():
    with pytest.raises(UserError, match=r"lists the feature \+f64: choose among \+float64"):
        Compiled(SQUARE, vulkan(features="+f64"))


@pytest.mark.parametrize(
    ("features", "lacking", "message"),
    [
        (
            "",
            {"subgroup_size": 4},
            "needs 8 threads in a subgroup, and Tiny has 4: .* warp_size is at most 4",
        ),
        ("", {"features": {"shader-int64", "subgroup"}}, "Tiny, which has no f64"),
        ("", {"limits": {f"max-compute-{key}": 32 for key in ROOMY}}, "max_threads is at most 32"),
        (",+fused_fma", {}, "has no fused FMA"),
        (",+no_contraction", {}, r"counts on \+no_contraction, which wgpu drops"),
    ],
)
def test_a_device_that_lacks_something_is_refused(monkeypatch, features, lacking, message):
    device = {"name": "Tiny", "subgroup_size": 8, "fuses_fma": False}
    device["features"] = {"shader-f64", "shader-int64", "subgroup"}
    device["limits"] = {f"max-compute-{key}": value for key, value in ROOMY.items()}
    monkeypatch.setattr(runtime, "open_driver", lambda _: SimpleNamespace(**device | lacking))
    with pytest.raises(UserError, match=message):
        Compiled(row_sums("f64"), vulkan(features="+float64" + features))()


@pytest.mark.parametrize(("kept", "message"), [(slice(0), "is not SPIR-V"), (slice(-4), "is cut short")])
def test_a_damaged_binary_never_reaches_the_driver(kept, message):
    kernel = Compiled(SQUARE, "vulkan")
    kernel.files = {**kernel.files, "kernel.spv": kernel.files["kernel.spv"][kept]}
    with pytest.raises(UserError, match=f"kernel.spv {message}; build it again"):
        kernel()


def test_without_wgpu_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "wgpu", None)
    with pytest.raises(UserError, match=r"pip install 'gpucodegen\[vulkan\]'"):
        open_driver.__wrapped__(None)


def test_a_buffer_too_large_to_bind_is_refused():
    require_driver()
    with pytest.raises(UserError, match=r"out0 has 8589934592 bytes, and a buffer on .* holds at most"):
        Compiled(SQUARE, "vulkan").program.device.allocate("out0", 2**33)


def test_an_edit_to_an_empty_block_is_refused():
    target, options = load_target("vulkan"), Options()
    text = compile_in_process(row_sums("f32").encode(), target, until="address")["6-address.mlir"]
    edited = re.sub(rb"block = \[\d+", b"block = [0", text)
    with pytest.raises(CompileError, match="three positive sizes"):
        apply("spirv", edited, target, options)
