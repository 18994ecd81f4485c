"""The emulator runs kernel.ll, so only the machine code can show that ptxas has miscompiled a wgmma."""

import itertools
from importlib import metadata

import pytest
from attending import AttentionProgram
from commands import ROOT
from wgmma_operands import overwritten_operands

from benchmarks.main_loops.machine_code import disassemble
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.compiler.targets.tools import run_tool

CAUSAL = ROOT / "kernels/attention/torch_sdpa_causal_bf16.mlir"
CORPUS = sorted(ROOT.glob("kernels/*/*.mlir"))
SHAPES = [
    AttentionProgram(512, keys, head, head, 2, group, element, style, mask, filler)
    for (head, keys), (group, element, style, mask, filler) in itertools.product(
        [(32, 512), (64, 500), (96, 512), (128, 512)],
        [
            (1, "f16", "torch", None, 0),
            (1, "bf16", "torch", "causal", -float("inf")),
            (4, "f16", "torch", "window", -float("inf")),
            (1, "bf16", "jax", "causal", -1e30),
            (2, "bf16", "torch", "additive", 0),
        ],
    )
]


def listing(*lines):
    numbered = (
        line if line.endswith(":") else f"  /*{16 * n:04x}*/ {line} ;"
        for n, line in enumerate([*lines, "NOP"])
    )
    return "\n".join([".section .text.kernel", *numbered])


@pytest.fixture(scope="module")
def causal():
    return compile_in_process(CAUSAL.read_bytes(), "sm_90")


def test_causal_attention_keeps_its_queries(causal):
    assert overwritten_operands(disassemble(causal["kernel.cubin"])) == []


def test_the_fault_of_ptxas_12_9_is_found(causal):
    old = metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    cubin = run_tool(old, ["--gpu-name=sm_90a"], "kernel.ptx", causal["kernel.ptx"]).binary
    assert any("in every trip, and F2FP" in fault for fault in overwritten_operands(disassemble(cubin)))


@pytest.mark.long
@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.stem)
def test_the_corpus(path):
    source = path.read_bytes()
    if b'"wgmma_' not in compile_in_process(source, "sm_90", until="configure")["1-configure.mlir"]:
        pytest.skip("it has no wgmma")
    assert overwritten_operands(disassemble(compile_in_process(source, "sm_90")["kernel.cubin"])) == []


@pytest.mark.long
@pytest.mark.parametrize("program", SHAPES, ids=lambda p: f"{p.head}-{p.style}-{p.mask}")
def test_shapes_of_attention(program):
    cubin = compile_in_process(str(program).encode(), "sm_90")["kernel.cubin"]
    assert overwritten_operands(disassemble(cubin)) == []


PRODUCT = "HGMMA.64x16x16.F32.BF16 R24, R4, gdesc[UR4], R24, gsb0"
WAIT = "WARPGROUP.DEPBAR.LE gsb0, 0x{}".format
PACK = "F2FP.BF16.F32.PACK_AB R{}, R1, R2".format


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ([PRODUCT, WAIT(0), PACK(8)], None),
        ([PACK(5), PRODUCT, WAIT(0)], None),
        ([PRODUCT, WAIT(0), "STL [R1+0x4], R5", PACK(5), "LDL R5, [R1+0x4]"], None),
        ([PRODUCT, WAIT(0), PACK(5)], "needs R5 in every trip"),
        ([PRODUCT, WAIT(0), PACK(9), "@P1 IMAD.MOV.U32 R6, RZ, RZ, R9"], "needs R6 in every trip"),
        ([PACK(5), PRODUCT, WAIT(1)], "may still be using R5"),
        ([PRODUCT, "MOV R31, RZ", WAIT(0)], "may still be using R31"),
    ],
)
def test_the_check_itself(body, fault):
    faults = overwritten_operands(
        listing("LDG.E.128 R4, [R2]", ".L_x_0:", *body, "@P0 BRA `(.L_x_0)", "EXIT")
    )
    assert [fault in each for each in faults] == [True] * bool(fault)
