"""The instructions that the back ends choose."""

import pytest

from gpucodegen.build.inputs.config import load_target

BYTES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "f16": 2, "bf16": 2, "f32": 4, "f64": 8}

WIDE_AND_FOLDED = {
    "sm_90": """
        CHECK: ld.global.nc.{{v4.b32|v2.b64}} {{.*}}+512];
        CHECK: st.shared.{{v4.b32|v2.b64}} [%r{{[0-9]+}}+64]
        CHECK: bar.sync
        CHECK: ld.shared.{{v4.b32|v2.b64}} {{.*}}[%r{{[0-9]+}}+576];
        CHECK: st.global.{{v4.b32|v2.b64}} [%rd{{[0-9]+}}+512]
    """,
    "gfx942": """
        CHECK: global_load_dwordx4 {{.*}} offset:512
        CHECK: ds_write_b128 {{.*}} offset:64
        CHECK: s_barrier
        CHECK: ds_read_b128 {{.*}} offset:576
        CHECK: global_store_dwordx4 {{.*}} offset:512
    """,
}


@pytest.mark.parametrize("target", WIDE_AND_FOLDED)
@pytest.mark.parametrize("element", BYTES)
def test_16_bytes_move_in_one_instruction_that_holds_the_offset(build, filecheck, target, element):
    size = BYTES[element]
    built = build("copy", target, T=element, lanes=16 // size, elements_in_512_bytes=512 // size)
    filecheck(built.assembly, WIDE_AND_FOLDED[target])


def test_nvidia_arithmetic_is_ieee(build, filecheck):
    built = build("mixed", "sm_90")
    filecheck(built.assembly, "CHECK: mul.rn.f32\nCHECK: add.rn.f32\nCHECK: sqrt.rn.f32\nCHECK: div.rn.f32")
    assert b".ftz" not in built.assembly


def test_amd_arithmetic_is_ieee(build, filecheck):
    checks = (
        "CHECK: v_mul_f32\nCHECK: v_add_f32\nCHECK: v_div_fixup_f32\nCHECK: .amdhsa_float_denorm_mode_32 3"
    )
    filecheck(build("mixed", "gfx942").whole_assembly, checks)


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_a_helper_keeps_each_of_its_roundings(build, target):
    assembly = build("body", target, body="%result = func.call @helper(%x) : (f32) -> f32").assembly
    assert b"mul.rn.f32" in assembly or b"v_mul_f32" in assembly
    assert b"fma" not in assembly


@pytest.mark.parametrize(
    ("target", "checks"),
    [
        (
            "sm_90",
            "CHECK: shfl.sync.bfly.b32 {{.*}}, 1, 31, -1\nCHECK: shfl.sync.bfly.b32 {{.*}}, 16, 31, -1",
        ),
        ("gfx942", "CHECK: ds_swizzle_b32 {{.*}}swizzle(SWAP,1)\nCHECK: ds_bpermute_b32"),
    ],
)
def test_shuffles(build, filecheck, target, checks):
    filecheck(build("mixed", target).assembly, checks)


def test_amd_kernels_take_no_implicit_arguments(build, filecheck):
    checks = """
        CHECK: .amdhsa_group_segment_fixed_size 1024
        CHECK: .amdhsa_kernarg_size 24
        CHECK: .amdhsa_user_sgpr_dispatch_ptr 0
        CHECK: .amdhsa_system_sgpr_workgroup_id_y 0
        CHECK-NOT: hidden_
        CHECK: .max_flat_workgroup_size: 256
        CHECK: .reqd_workgroup_size:
        CHECK: .wavefront_size: 32
    """
    filecheck(build("mixed", "gfx1100").whole_assembly, checks)


@pytest.mark.parametrize("target", ["sm_80", "sm_100", "sm_120"])
@pytest.mark.parametrize(("element", "register"), [("f16", "vector<2xf16>"), ("bf16", "i32")])
def test_nvidia_matrix_instructions(build, filecheck, target, element, register):
    built = build("mma_sync", target, T=element, register=register)
    checks = f"""
        CHECK: ldmatrix.sync.aligned.m8n8.x4.shared.b16
        CHECK-NEXT: ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16
        CHECK-NEXT: ldmatrix.sync.aligned.m8n8.x1.shared.b16
        CHECK-NOT: prmt
        CHECK: mma.sync.aligned.m16n8k16.row.col.f32.{element}.{element}.f32
    """
    filecheck(built.assembly, checks)
    assert built.plan["dispatches"][0]["spill_bytes"] == 0


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize(
    ("target", "unit", "shape", "inputs", "outputs"),
    [
        ("gfx942", "mfma", "32x32x8", 4, 16),
        ("gfx950", "mfma", "16x16x32", 8, 4),
        ("gfx1100", "wmma", "16x16x16", 16, 8),
    ],
)
def test_amd_matrix_instructions(build, filecheck, element, target, unit, shape, inputs, outputs):
    values = {"instruction": f"{unit} {shape}", "modifiers": "blgp = none" if unit == "mfma" else ""}
    built = build("amd_matrix", target, T=element, inputs=inputs, outputs=outputs, **values)
    filecheck(built.assembly, f"CHECK: v_{unit}_f32_{shape}{{{{_?}}}}{element}")


@pytest.mark.parametrize(
    ("chip", "is_rdna"),
    [("gfx1100", True), ("gfx1030", True), ("gfx11-generic", True), ("gfx90a", False), ("gfx950", False)],
)
def test_the_chip_and_not_its_warp_size_says_what_is_rdna(chip, is_rdna):
    for warp_size in 32, 64:
        target = load_target("gfx942").model_copy(update={"chip": chip, "warp_size": warp_size})
        assert target.is_rdna == is_rdna
