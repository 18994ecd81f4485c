"""The matrix instructions, and the forms of inline PTX, that no peer's kernel has."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from tiny_kernels import apply, only, raises, sanitized, words

from gpucodegen.emulator import UnsupportedKernel

FLOATS = "{ " + ", ".join(["float"] * 8) + " }"


def integers(seed, shape, dtype):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32).astype(dtype)


def fields(name, kind, count):
    """Lines that take a struct apart, and its fields as operands."""
    struct = "{ " + ", ".join([kind] * count) + " }"
    lines = "\n".join(f"%{name}{i} = extractvalue {struct} %{name}, {i}" for i in range(count))
    return lines, ", ".join(f"{kind} %{name}{i}" for i in range(count))


def wmma(element, loaded, multiplied, stored, stride=24):
    register, count, dtype = ("i32", 4, bfloat16) if element == "bf16" else ("<2 x half>", 8, np.float16)
    prefix, fragment = "@llvm.nvvm.wmma.m16n16k16", "{ " + ", ".join([register] * count) + " }"
    parts = [fields("left", register, count), fields("right", register, count), fields("start", "float", 8)]
    sums = fields("sums", "float", 8)
    body = f"""
        %left = call {fragment} {prefix}.load.a.{loaded[0]}.stride.{element}(
            ptr addrspace(1) %a, i32 {stride})
        %right = call {fragment} {prefix}.load.b.{loaded[1]}.{element}(ptr addrspace(1) %b)
        %start = call {FLOATS} {prefix}.load.c.{stored}.f32(ptr addrspace(1) %c)
        {chr(10).join(lines for lines, _ in parts)}
        %sums = call {FLOATS} {prefix}.mma.{".".join(multiplied)}.{"bf16" if count == 4 else "f32.f32"}(
            {", ".join(operands for _, operands in parts)})
        {sums[0]}
        call void {prefix}.store.d.{stored}.f32(ptr addrspace(1) %c, {sums[1]})
    """
    a, b, c = (
        integers(0, (16, stride), dtype),
        integers(1, (16, 16), dtype),
        integers(2, (16, 16), np.float32),
    )
    got = sanitized(body, [a, b, c], threads=32)[2]
    orders = zip((a[:, :16], b, c, got), (*loaded, stored, stored), strict=True)
    a, b, c, got = (
        each.astype(np.float32).T if order == "col" else each.astype(np.float32) for each, order in orders
    )
    return np.array_equal(got, a @ b + c)


@pytest.mark.parametrize(
    ("element", "orders", "stored"),
    [("f16", ("row", "row"), "row"), ("f16", ("col", "row"), "col"), ("bf16", ("row", "col"), "row")],
)
def test_wmma(element, orders, stored):
    assert wmma(element, orders, orders, stored)


def test_wmma_needs_matching_orders_and_aligned_lines():
    assert not wmma("f16", ("row", "col"), ("row", "row"), "row")
    with raises("its stride must be a multiple of 16 bytes"):
        wmma("f16", ("row", "row"), ("row", "row"), "row", stride=20)


@pytest.mark.parametrize("is_k_major", [True, False])
def test_wgmma_without_a_swizzle_negates_and_may_drop_its_start(is_k_major):
    """Tiles of 8x8 elements lie 128 bytes apart along K and 256 along the side, in either major."""
    a, b = integers(0, (64, 16), np.float16), integers(1, (16, 16), np.float16)
    tiles = (
        np.concatenate([a, b]).reshape(10, 8, 2, 8).transpose((0, 2, 1, 3) if is_k_major else (0, 2, 3, 1))
    )
    form, flag = 8 << 16 | 16 << 32, int(not is_k_major)
    registers = ", ".join(f"${i}" for i in range(8))
    text = (
        "{ .reg .pred keep; setp.ne.b32 keep, $18, 0; wgmma.fence.sync.aligned; "
        f"wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {{{registers}}}, $16, $17, keep, "
        f"-1, 1, {flag}, {flag}; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }}"
    )
    fill = "call void @llvm.memcpy(ptr addrspace(3) @shared, ptr addrspace(1) %a, i64 2560, i1 false)"
    body = f"""
        {only("eq i32 %tid, 0", fill)}
        call void @llvm.nvvm.fence.proxy.async()
        BARRIER
        %sums = call {FLOATS} asm sideeffect "{text}", "{"=f," * 8}0,1,2,3,4,5,6,7,l,l,r"(
            {"float 100.0, " * 8}i64 {form}, i64 {form + 2048 // 16}, i32 %x)
        store {FLOATS} %sums, ptr addrspace(1) %b.i, align 4
    """
    _, sums = sanitized(body, [tiles, np.zeros((256, 8), np.float32)], threads=128, grid=[2])
    # [workgroup, warp, lane / 4, lane % 4, eight columns, eight rows, column]
    got = sums.reshape(2, 4, 8, 4, 2, 2, 2).transpose(0, 1, 5, 2, 4, 3, 6).reshape(2, 64, 16)
    product = a.astype(np.float32) @ b.astype(np.float32).T
    np.testing.assert_array_equal(got, [-product, 100 - product])


@pytest.mark.parametrize(("name", "expected"), [("s8", 2**31 - 1 - 32), ("satfinite.u8", 2**31 - 1)])
def test_integer_mma_is_signed_or_not_and_may_saturate(name, expected):
    operands = ", ".join(["i32 -1"] * 4 + ["i32 16843009"] * 2 + ["i32 %p"] * 4)
    struct = "{ i32, i32, i32, i32 }"
    body = (
        f"%d = call {struct} @llvm.nvvm.mma.m16n8k32.row.col.{name}({operands})\nextractvalue {struct} %d, 3"
    )
    start = np.full(32, 2**31 - 1, np.int32)
    assert set(apply(body, [("i32", start)], ("i32", np.int32), threads=32).tolist()) == {expected}


def test_assembly_may_pin_a_register_or_elect_a_lane():
    body = """
        %q = call i32 asm sideeffect "", "=r,0"(i32 %p)
        call i32 asm "{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 $0, $1, 0, p; }", "=r,r"(i32 %q)
    """
    got = apply(body, [("i32", np.arange(1, 65, dtype=np.int32))], ("i32", np.int32), threads=64)
    assert got[got != 0].tolist() == [1, 33]


def test_assembly_is_refused_at_its_first_unknown_statement():
    with raises('the inline assembly "griddepcontrol.wait;"', UnsupportedKernel):
        sanitized('call void asm "fence.proxy.async; griddepcontrol.wait;", ""()', [words(1)])


def test_a_buffer_load_gives_zeros_to_masked_lanes_only():
    def load(offsets):
        body = """
            %offset = load i32, ptr addrspace(1) %a.i, align 4
            %rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(
                ptr addrspace(1) %b, i16 0, i64 8, i32 0)
            %word = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(
                ptr addrspace(8) %rsrc, i32 %offset, i32 0, i32 0)
            store i32 %word, ptr addrspace(1) %c.i, align 4
        """
        arrays = [np.array(offsets, np.uint32), np.arange(5, 9, dtype=np.int32), words(len(offsets))]
        return sanitized(body, arrays, threads=len(offsets), target="gfx942")[2].tolist()

    assert load([4, 0, 8, 1 << 31]) == [6, 5, 0, 0]
    for stray in (6, 12):
        with raises("thread 1: out-of-bounds access, past the length of its buffer resource"):
            load([0, stray])
