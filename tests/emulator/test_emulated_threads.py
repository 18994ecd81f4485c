"""What one thread does alone: ids, memory, helper functions and arithmetic."""

import ctypes

import ml_dtypes
import numpy as np
import pytest
from tiny_kernels import apply, run

from gpucodegen.emulator import run_kernel
from gpucodegen.emulator.machine import machine
from gpucodegen.runtime.cpu import jit

VENDORS = ["sm_90", "gfx942"]
BF16 = ml_dtypes.bfloat16


def assert_same_floats(got, expected):
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("threads", [1, 48, 1024])
def test_every_thread_of_a_2d_grid_runs_once(target, threads):
    body = """
        %width = trunc i64 %n to i32
        %row = mul i32 %y, %width
        %at = add i32 %row, %i
        %p = getelementptr inbounds i32, ptr addrspace(1) %a, i32 %at
        %old = atomicrmw add ptr addrspace(1) %p, i32 %at syncscope("agent") monotonic, align 4
    """
    ones = np.ones(7 * 5 * threads, np.int32)
    (out,) = run(body, [ones], [7 * threads], target=target, threads=threads, grid=[7, 5])
    np.testing.assert_array_equal(out, 1 + np.arange(ones.size))


@pytest.mark.parametrize(("register", "expected"), [("nctaid.x", 3), ("nctaid.y", 1), ("ntid.x", 40)])
def test_launch_dimensions(register, expected):
    inputs = [("i32", np.zeros(120, np.int32))]
    out = apply(f"call i32 @llvm.nvvm.read.ptx.sreg.{register}()", inputs, ("i32", np.int32), threads=40)
    assert set(out) == {expected}


@pytest.mark.parametrize(("target", "lanes"), [("gfx942", 64), ("gfx1100", 32)])
def test_mbcnt_gives_the_lane(target, lanes):
    expression = """
        %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
        call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
    """
    out = apply(expression, [("i32", np.zeros(128, np.int32))], ("i32", np.int32), target=target, threads=128)
    np.testing.assert_array_equal(out, np.arange(128) % lanes)


@pytest.mark.parametrize(("target", "private", "constant"), [("sm_90", 0, 1), ("gfx942", 5, 4)])
def test_a_helper_with_private_memory_and_a_table(target, private, constant):
    before = f"""
        @primes = private unnamed_addr addrspace({constant}) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
        define internal fastcc i32 @prime(i32 %k) noinline {{
          %copy = alloca [6 x i32], align 4, addrspace({private})
          call void @llvm.lifetime.start(ptr addrspace({private}) %copy)
          call void @llvm.memset(ptr addrspace({private}) align 4 %copy, i8 0, i64 24, i1 false)
          call void @llvm.memcpy(ptr addrspace({private}) align 4 dereferenceable(16) %copy,
            ptr addrspace({constant}) getelementptr inbounds (i8, ptr addrspace({constant}) @primes, i64 4),
            i64 12, i1 false)
          %p = getelementptr i32, ptr addrspace({private}) %copy, i32 %k
          %v = load i32, ptr addrspace({private}) %p, align 4
          ret i32 %v
        }}
    """
    inputs = [("i32", np.arange(6, dtype=np.int32))]
    out = apply("call fastcc i32 @prime(i32 %p)", inputs, ("i32", np.int32), target=target, before=before)
    assert out.tolist() == [3, 5, 7, 0, 0, 0]


def test_masked_accesses_touch_only_their_lanes():
    body = """
        %v = call <4 x float> @llvm.masked.load(ptr addrspace(1) align 16 %a,
          <4 x i1> <i1 true, i1 false, i1 true, i1 false>, <4 x float> splat (float 9.0))
        call void @llvm.masked.store(<4 x float> %v, ptr addrspace(1) align 4 %b,
          <4 x i1> <i1 false, i1 true, i1 true, i1 false>)
    """
    _, out = run(body, [np.float32([1, 2, 3]), np.zeros(3, np.float32)])
    assert out.tolist() == [0, 9, 3]


def test_canonicalize():
    kind, values = "<4 x half>", np.float16([[1.5, -0.0, 6e-8, np.nan]])
    out = apply(f"call {kind} @llvm.canonicalize({kind} %p)", [(kind, values)], (kind, (np.float16, 4)))
    assert_same_floats(out, values)


def test_what_the_optimiser_adds_to_a_kernel():
    text = """
        define ptx_kernel void @k(ptr addrspace(1) initializes((0, 4), (8, 12)) %0, i64 %1) #0 {
          call void @llvm.assume(i1 true) [ "align"(ptr addrspace(1) %0, i64 16) ]
          call void @llvm.experimental.noalias.scope.decl(metadata !0)
          call void @llvm.nvvm.barrier0()
          switch i64 %1, label %3 [
            i64 7, label %4
          ]
        3:
          br label %4
        4:
          %5 = phi i32 [ 10, %2 ], [ 20, %3 ]
          store i32 %5, ptr addrspace(1) %0, align 4, !alias.scope !0
          ret void
        }
        attributes #0 = { nounwind "nvvm.reqntid"="1" "target-cpu"="sm_90a" }
        !0 = !{!1}
        !1 = distinct !{!1, !2}
        !2 = distinct !{!2}
    """
    assert [run_kernel(text, "k", [np.zeros(3, np.int32)], [n])[0][0] for n in (7, 8)] == [10, 20]


def test_each_kernel_of_a_file_is_judged_alone():
    text = """
        define ptx_kernel void @strange(ptr addrspace(1) %0) {
          call void @llvm.nvvm.nanosleep(i32 1)
          ret void
        }
        define ptx_kernel void @"plain$1"(ptr addrspace(1) %0, i64 %1) {
          store i64 %1, ptr addrspace(1) %0, align 8
          ret void
        }
    """
    assert run_kernel(text, "plain$1", [np.zeros(1, np.int64)], [-(2**40)])[0].tolist() == [-(2**40)]


@pytest.mark.parametrize("kind", ["i32", "<2 x i32>"])
@pytest.mark.parametrize(
    ("opcode", "expected"),
    [("sdiv", [-3, -7]), ("srem", [-1, 0]), ("udiv", [2**31 - 4, 0]), ("urem", [1, 7])],
)
def test_division_never_traps(kind, opcode, expected):
    shape = (-1, 2) if kind.startswith("<") else (-1,)
    dividends, divisors = (
        np.int32([-7, 7, 5, -(2**31)]).reshape(shape),
        np.int32([2, -1, 0, -1]).reshape(shape),
    )
    out = apply(
        f"{opcode} {kind} %p, %q", [(kind, dividends), (kind, divisors)], (kind, (np.int32, shape[1:]))
    )
    assert out.ravel()[:2].tolist() == expected


@pytest.mark.parametrize(("kind", "dtype"), [("half", np.float16), ("bfloat", BF16)])
@pytest.mark.parametrize(
    ("opcode", "function"), [("fadd", np.add), ("fmul", np.multiply), ("fdiv", np.divide)]
)
def test_narrow_arithmetic(kind, dtype, opcode, function):
    p, q = np.random.default_rng(0).integers(0, 1 << 16, (2, 4096, 4), np.uint16).view(dtype)
    kind = f"<4 x {kind}>"
    out = apply(f"{opcode} {kind} %p, %q", [(kind, p), (kind, q)], (kind, (dtype, 4)))
    with np.errstate(all="ignore"):
        assert_same_floats(out, function(p, q))


@pytest.mark.parametrize(("kind", "dtype"), [("half", np.float16), ("bfloat", BF16)])
def test_doubles_are_rounded_once(kind, dtype):
    infinity = np.array(np.inf, dtype).view(np.uint16)
    grid = np.arange(infinity, dtype=np.uint16).view(dtype).astype(np.float64)
    below, above = grid[:-1], grid[1:]
    ties = (below + above) / 2
    even = np.where(np.arange(ties.size) % 2, above, below)
    values = np.concatenate(
        [np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), [1e300, np.inf, np.nan]]
    )
    expected = np.concatenate([below, even, above, [np.inf, np.inf, np.nan]])
    out = apply(f"fptrunc double %p to {kind}", [("double", np.append(values, -values))], (kind, dtype))
    assert_same_floats(out, np.append(expected, -expected))


def test_half_conversion_for_hosts_without_the_instruction():
    text = """
        declare float @__extendhfsf2(half)
        define float @widen(i16 %bits) {
          %half = bitcast i16 %bits to half
          %float = call float @__extendhfsf2(half %half)
          ret float %float
        }
    """
    library = jit.link(jit.compile_object(text, level=0), ["widen"], uses=[machine().library.name])
    widen = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_uint16)(library["widen"])
    bits = np.arange(1 << 16, dtype=np.uint16)
    with np.errstate(invalid="ignore"):
        assert_same_floats(np.array(list(map(widen, bits.tolist()))), bits.view(np.float16))


@pytest.mark.parametrize(
    ("intrinsic", "function", "flushes"),
    [
        ("nvvm.ex2.approx.f", np.exp2, False),
        ("nvvm.ex2.approx.ftz.f", np.exp2, True),
        ("nvvm.lg2.approx.f", np.log2, False),
        ("nvvm.lg2.approx.ftz.f", np.log2, True),
        ("nvvm.rsqrt.approx.f", lambda x: 1 / np.sqrt(x), False),
        ("nvvm.rcp.approx.ftz.f", np.reciprocal, True),
        ("nvvm.sqrt.approx.ftz.f", np.sqrt, True),
        ("nvvm.sqrt.rn.f", np.sqrt, False),
        ("amdgcn.exp2.f32", np.exp2, True),
        ("amdgcn.log.f32", np.log2, True),
        ("amdgcn.rsq.f32", lambda x: 1 / np.sqrt(x), True),
        ("amdgcn.rcp.f32", np.reciprocal, True),
    ],
)
def test_hardware_approximations(intrinsic, function, flushes):
    def flush(x):
        return np.where(flushes & (np.abs(x) < 2.0**-126), np.copysign(0, x), x)

    x = np.float32([0, -0.0, 1e-40, -1e-40, 0.3, 5, -140, 3e38, np.inf, -np.inf, np.nan])
    target = "gfx942" if intrinsic.startswith("amdgcn") else "sm_90"
    out = apply(
        f"call float @llvm.{intrinsic}(float %p)", [("float", x)], ("float", np.float32), target=target
    )
    with np.errstate(all="ignore"):
        assert_same_floats(out, flush(function(flush(x).astype(np.float64)).astype(np.float32)))


@pytest.mark.parametrize(("kind", "dtype"), [("half", np.float16), ("bfloat", BF16), ("double", np.float64)])
@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("frem T %p, %q", np.fmod),
        ("call T @llvm.maximum(T %p, T %q)", np.maximum),
        ("call T @llvm.minnum(T %p, T %q)", np.fmin),
        ("call T @llvm.fma(T %p, T %q, T %q)", lambda p, q: p * q + q),
        ("call T @llvm.roundeven(T %p)", lambda p, _: np.rint(p)),
        ("call T @llvm.ldexp(T %p, i32 3)", lambda p, _: p * 8),
    ],
)
def test_generic_intrinsics(kind, dtype, expression, function):
    p, q = np.array([[2.5, -7.5, np.nan, 0.75], [2, 4, 1, -0.5]], dtype)
    out = apply(expression.replace("T", kind), [(kind, p), (kind, q)], (kind, dtype))
    assert_same_floats(out, function(p.astype(np.float64), q.astype(np.float64)))


@pytest.mark.parametrize(
    "kind", ["half", "bfloat", "<2 x half>", "<2 x bfloat>", "<3 x bfloat>", "<8 x bfloat>"]
)
def test_moving_narrow_floats_keeps_their_bits(kind):
    """Through a helper, a phi, a select and a coroutine's frame, where hosts like to widen them."""
    before = f"define internal fastcc {kind} @second({kind} %a, {kind} %b) noinline {{\nret {kind} %b\n}}"
    expression = f"""
        %passed = call fastcc {kind} @second({kind} zeroinitializer, {kind} %p)
        %always = icmp ult i32 %tid, 1024
        br i1 %always, label %wait, label %join
      wait:
        BARRIER
        br label %join
      join:
        %merged = phi {kind} [ %passed, %wait ], [ zeroinitializer, %0 ]
        select i1 %always, {kind} %merged, {kind} zeroinitializer
    """
    length = int(kind[1]) if kind.startswith("<") else 1
    bits = np.arange(length << 16).astype(np.uint16).reshape(-1, length)
    out = apply(expression, [(kind, bits)], (kind, (np.uint16, (length,))), threads=64, before=before)
    np.testing.assert_array_equal(out, bits)
