import json

import pytest
from commands import ROOT, SQUARE, snakemake, with_constant, write
from counting import profiled, tiny_files
from programs import DYNAMIC, Function

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.emulator import KernelFault
from gpucodegen.tools.profile.instructions import matrix_instruction
from gpucodegen.tools.profile.results import Profile
from gpucodegen.tools.profile.table import summarize


def built(source, target="gfx942"):
    return compile_in_process(source.encode(), target)


def sum_of(left, right):
    f = Function()
    return f.returning(f.apply("arith.addf", f.argument(left, "f32"), f.argument(right, "f32")))


@pytest.mark.long
def test_each_variant_of_a_dynamic_kernel_is_counted():
    source = (ROOT / "kernels/elementwise/bias_relu_dynamic_f16.mlir").read_text()
    profiles = profiled(built(source), "gfx942")
    assert len(profiles) == 2
    assert {extent for each in profiles for extent in each.counts.sizes.values()} == {4095, 4096}
    for each in profiles:
        [extent] = set(each.counts.sizes.values())
        assert each.counts.global_memory.bytes_needed == pytest.approx(2 * 2 * extent**2, rel=0.001)


def test_sizes_follow_the_users_choice_and_the_functions_checks():
    files = built(sum_of([DYNAMIC, 8], [DYNAMIC, 8]))
    first, second = (
        each["shape"][0] for each in json.loads(files["launch.json"])["functions"][0]["arguments"]
    )
    counts = profiled(files, "gfx942", sizes={first: 24})[0].counts
    assert (counts.sizes, counts.global_memory.bytes_needed) == ({first: 24, second: 24}, 3 * 4 * 24 * 8)

    refused = profiled(files, "gfx942", sizes={first: 24, second: 25})
    assert all(each.counts is None and "main refuses the sizes" in each.not_counted for each in refused)
    assert "not counted: main refuses" in summarize({"gfx942/sum": Profile(dispatches=refused).model_dump()})


@pytest.mark.parametrize(
    ("condition", "expected"), [("m == 96", 96), ("m == n - 2", 4094), ("m % 48 == 0", 4080), ("m < n", 4095)]
)
def test_sizes_are_adjusted_to_pass_a_check(condition, expected):
    files = tiny_files("", "sm_90")
    plan = json.loads(files["launch.json"])
    [function] = plan["functions"]
    function["arguments"][0]["shape"] = ["n", "m"]
    function["steps"].insert(0, {"kind": "check", "condition": condition, "message": "no"})
    [profile] = profiled(files | {"launch.json": json.dumps(plan).encode()}, "sm_90")
    assert profile.counts.sizes == {"n": 4096, "m": expected}


@pytest.mark.parametrize(
    ("conditions", "given", "expected"),
    [
        (["a == b", "b == c"], {"c": 24}, [24, 24, 24]),
        (["a == c", "b == c + 1"], {"a": 7}, [7, 8, 7]),
        (["b == (a - 3) // 2 + 1", "c == 5000"], {"a": 201}, [201, 100, 5000]),
    ],
)
def test_sizes_that_checks_tie_to_a_given_one_follow_it(conditions, given, expected):
    files = tiny_files("", "sm_90")
    plan = json.loads(files["launch.json"])
    [function] = plan["functions"]
    function["arguments"][0]["shape"] = ["a", "b", "c"]
    function["steps"][:0] = [{"kind": "check", "condition": each, "message": "no"} for each in conditions]
    [profile] = profiled(files | {"launch.json": json.dumps(plan).encode()}, "sm_90", sizes=given)
    assert list(profile.counts.sizes.values()) == expected


def test_constants_are_read():
    [profile] = profiled(built(with_constant()), "gfx942")
    assert profile.counts.global_memory.bytes_needed == 3 * 4096


def test_a_kernel_that_the_emulator_cannot_run_keeps_its_resources():
    [profile] = profiled(tiny_files("%clock = call i32 @llvm.nvvm.read.ptx.sreg.clock()", "sm_90"), "sm_90")
    assert (profile.counts, profile.registers, profile.occupancy.workgroups) == (None, 32, 6)
    assert "llvm.nvvm.read.ptx.sreg.clock" in profile.not_counted


def test_a_fault_is_an_error():
    body = "%p = getelementptr i8, ptr addrspace(1) %b, i32 -4\nstore i32 0, ptr addrspace(1) %p, align 4"
    with pytest.raises(KernelFault, match="out-of-bounds"):
        profiled(tiny_files(body, "sm_90"), "sm_90")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (r'asm "{\0Awgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0}', "wgmma.m64n8k16.f32.f16.f16"),
        ('asm "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {$0}', "mma.m16n8k32.row.col.s32.s8.s8.s32"),
        ("@llvm.nvvm.mma.m16n8k16.row.col.bf16(", "mma.m16n8k16.row.col.bf16"),
        ("@llvm.nvvm.wmma.m16n16k16.mma.row.row.bf16(", "wmma.m16n16k16.mma.row.row.bf16"),
        ("@llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(", "wmma.f32.16x16x16.f16"),
        ("@llvm.nvvm.wmma.m16n16k16.load.a.row.stride.f16.p3(", None),
        ("@llvm.nvvm.wgmma.fence.sync.aligned(", None),
        ("@llvm.fma.f32(", None),
    ],
)
def test_names_of_matrix_instructions(line, name):
    assert matrix_instruction(line) == name


def test_the_workflow_prints_a_table_and_keeps_the_counts(tmp_path):
    write(tmp_path / "kernels/square.mlir", SQUARE)
    settings = f"kernels={tmp_path}/kernels", f"out={tmp_path}/build", "targets=gfx942"
    settings += ("profile={workgroups: 2, sizes: {arg0_dim0: 512}}",)
    printed = snakemake("profile", "-d", tmp_path, "--config", *settings, cwd=ROOT)
    assert "counts, not times" in printed
    row = printed.split("gfx942/square\n")[-1].splitlines()[0].split()
    assert row[3:-2] == ["0", "0", "32/32", "512", "1.00", "4.00", "100.0%", "-", "-", "-"]
    assert 1 < float(row[-1]) < 5  # Its estimate is little more than a launch.
    stored = Profile.model_validate_json((tmp_path / "build/gfx942/square/profile.json").read_text())
    assert stored.dispatches[0].counts.global_memory.bytes_moved == 512
