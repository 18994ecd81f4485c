"""gfx90a's 16-bit MFMA and dot instructions flush subnormals, so by default no kernel has them."""

import re

import numpy as np
import pytest
from compiled import Compiled, random
from programs import Function

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source

FLUSHING = r"v_mfma_\w+f16|v_dot2"


def product(element):
    f = Function()
    return f.returning(f.contract("mk,nk->mn", *(f.argument((64, 96), element) for _ in "ab"), (0, "f32")))


@pytest.mark.parametrize(("element", "tiny"), [("f16", 2.0**-18), ("bf16", 2.0**-129)])
def test_products_of_subnormals_run_on_the_f32_matrix_units(element, tiny):
    a, b = random((64, 96), element), random((64, 96), element, 1)
    a, b = (a.astype(np.float64) * tiny).astype(a.dtype), b * 1024
    kernel = Compiled(product(element), "gfx90a").check(
        [a, b.astype(a.dtype)], np.float64(a) @ np.float64(b).T
    )
    assert "v_mfma_f32_16x16x4f32" in kernel.assembly
    assert not re.search(FLUSHING, kernel.assembly)


def test_so_does_a_tuned_instruction():
    source, tuning = product("f16"), {"main_0_reduce": Tuning(instruction="mfma_32x32x8_f32")}
    assert b"32x32x2f32" in compile_in_process(source.encode(), "gfx90a", tuning=tuning)["kernel.s"]
    assert verify_source(source, "gfx90a", tuning=tuning)


def test_the_option_and_later_chips_take_the_16_bit_ones():
    assert re.search(FLUSHING, Compiled(product("f16"), "gfx90a", allow_subnormal_flush=True).assembly)
    assert re.search(FLUSHING, Compiled(product("f16"), "gfx942").assembly)


@pytest.mark.parametrize("target", ["gfx90a", "gfx942"])
def test_two_fmas_become_a_dot_instruction_only_where_it_does_not_flush(target):
    widened = "\n".join(
        f"%{x}{n} = extractelement <2 x half> %{x}, i32 {n}\n%w{x}{n} = fpext half %{x}{n} to float"
        for x in "ab"
        for n in "01"
    )
    text = f"""define float @dot(<2 x half> %a, <2 x half> %b, float %c) {{
        {widened}
        %first = call contract float @llvm.fma.f32(float %wa0, float %wb0, float %c)
        %second = call contract float @llvm.fma.f32(float %wa1, float %wb1, float %first)
        ret float %second }}"""
    assert (b"v_dot2" in Machine(load_target(target)).assembly(text)) == (target != "gfx90a")
