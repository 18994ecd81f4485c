"""docs/internals/emulator.md must say how each instruction that the compiler emits was checked."""

import runpy
from pathlib import Path

import pytest
from compiled import Compiled
from emulated_targets import EMULATED
from programs import Function

ROOT = Path(__file__).parents[2]
SUMS = {"f16": "f32", "bf16": "f32", "i8": "i32", "f32": "f32", "f8E4M3FN": "f32", "f8E5M2FNUZ": "f32"}

instruction_list = runpy.run_path(ROOT / "calibration" / "instruction_list.py")
instructions_in, unlisted = instruction_list["instructions_in"], instruction_list["unlisted"]


def matmul(element, depth=256):
    f = Function()
    a, b = f.argument((64, depth), element), f.argument((64, depth), element)
    return f.returning(f.contract("mk,nk->mn", a, b, (0, SUMS[element])))


def row_sums():
    f = Function()
    return f.returning(f.reduce("arith.addf", f.argument((4, 4096), "f32"), [1], 0))


@pytest.mark.long
@pytest.mark.parametrize("target", EMULATED)
def test_each_target_emits_only_listed_instructions(target):
    sources = [*map(matmul, SUMS), row_sums()]
    emitted = instructions_in(
        "".join(Compiled(source, target, allow_tf32=True).assembly for source in sources)
    )
    assert any("mma" in each or "mfma" in each for each in emitted)
    assert unlisted(emitted) == []


def test_so_do_unaligned_matmuls_and_the_pipelines_that_are_not_the_first_choice():
    skipped = ()
    while "base" not in (kernel := Compiled(matmul("f16", 131), "sm_90", skip_pipelines=skipped)).pipelines:
        assert unlisted(instructions_in(kernel.assembly)) == []
        skipped += tuple(kernel.pipelines)
    assert skipped


def test_so_does_a_cluster():
    f = Function()
    a, b = f.argument((4096, 4096), "f16"), f.argument((4096, 4096), "f16")
    emitted = instructions_in(
        Compiled(f.returning(f.contract("mk,nk->mn", a, b, (0, "f32"))), "sm_90").assembly
    )
    assert any("multicast" in each for each in emitted)
    assert unlisted(emitted) == []


def test_an_instruction_that_the_table_lacks_is_noticed():
    assembly = "\t@%p1 redux.sync.add.s32 %r1, %r2, -1;\n\tv_mfma_f64_16x16x4_f64 v[0:7]\n\tbar.sync 0;"
    assert unlisted(instructions_in(assembly)) == ["redux.sync.add.s32", "v_mfma_f64_16x16x4_f64"]
