"""Inspecting the targets that have no emulator."""

import shutil

import pytest

from gpucodegen.build.inputs.config import load_target
from gpucodegen.tools.report.facts import facts_of


@pytest.fixture
def small(project):
    shutil.rmtree(project / "kernels/rows")
    return project


def test_spirv_is_shown_and_compared_as_the_code(small):
    small.build(targets=("vulkan",))
    assert "declined" in small.run("show gap -t vulkan")
    assert "spirv.module" in small.run("show gap -t vulkan -s asm")
    assert "7-spirv.mlir" in small.run("diff gap -t vulkan -s launch")
    shutil.copytree(small / "build", small / "before")
    small.edit("kernels/gap.mlir", "subf", "addf")
    small.build(targets=("vulkan",))
    assert [each["status"] for each in small.json("diff before -t vulkan")["kernels"]] == ["changed"]


def test_a_cpu_has_no_count_of_registers_and_bisect_ends_with_its_binary(small):
    small.build(targets=("cpu",))
    small.edit("build/cpu/gap/kernel.ll", " fsub ", " fadd ")
    small.build(targets=("cpu",))
    assert facts_of(small / "build/cpu/gap", load_target("cpu"))["dispatches"][0]["registers"] is None
    found = small.json("bisect gap -t cpu", status=1)
    assert found["suspects"] == ["optimize", "native", "launch"]
    assert found["files"][-1]["runner"] == "device"
