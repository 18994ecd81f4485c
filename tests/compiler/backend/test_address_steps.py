"""Each step of the address stage alone, on a few lines."""

import pytest

from gpucodegen.build.inputs.config import load_target
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.tools.inspection.steps.passes import apply

FLAT, SQUARE = "memref<65536xf32>", "memref<64x64xf32>"
SHARED = "memref<64xf32, #gpu.address_space<workgroup>>"


def after(step, body, buffer=FLAT, target="gfx942", grid=1):
    text = f"""module attributes {{gcg.plan = []}} {{
      func.func @f(%x: {buffer}, %n: index) attributes {{
          gcg.config = {{
            pipeline = "base", reason = "", threads = 64, workgroup_tile = [], instruction = "any"}},
          gcg.launch = {{grid = [{grid}, 1, 1], block = [64, 1, 1]}}}} {{
        %c0 = arith.constant 0 : index
        %zero = arith.constant 0.0 : f32
        %thread = gpu.thread_id x upper_bound 64
        {body}
        return
      }}
    }}"""
    return apply(step, text.encode(), load_target(target), Options())


def test_a_view_becomes_one_index(filecheck):
    view = "memref<1x64xf32, strided<[64, 1], offset: ?>>"
    body = f"""%row = memref.subview %x[%n, 0] [1, 64] [1, 1] : {SQUARE} to {view}
        memref.store %zero, %row[%c0, %thread] : {view}"""
    checks = """CHECK-NOT: subview
        CHECK: [[AT:%.*]] = affine.apply {{.*}} * 64
        CHECK: memref.store {{.*}}, %arg0[[[AT]]] : memref<4096xf32>"""
    filecheck(after("flatten_accesses", body, SQUARE), checks)


COLUMN = "memref<64xf32, strided<[64]>>"
UNFLATTENABLE = {
    "last stride is 1": f"""%at = vector.step : vector<4xindex>
        %all = arith.constant dense<true> : vector<4xi1>
        %ones = arith.constant dense<1.0> : vector<4xf32>
        vector.scatter %column[%c0] [%at], %all, %ones
          : {COLUMN}, vector<4xindex>, vector<4xi1>, vector<4xf32>""",
    "one dimension": f"""%all = arith.constant dense<true> : vector<2x4xi1>
        %ones = arith.constant dense<1.0> : vector<2x4xf32>
        vector.maskedstore %x[%c0, %c0], %all, %ones : {SQUARE}, vector<2x4xi1>, vector<2x4xf32>""",
    "is not an access": f"""%address = memref.extract_aligned_pointer_as_index %column : {COLUMN} -> index
        memref.store %zero, %x[%c0, %address] : {SQUARE}""",
}


@pytest.mark.parametrize("cause", UNFLATTENABLE)
def test_what_one_index_cannot_say_is_refused(cause):
    column = f"%column = memref.subview %x[0, 0] [64, 1] [1, 1] : {SQUARE} to {COLUMN}"
    with pytest.raises(CompileError, match=cause):
        after("flatten_accesses", f"{column}\n{UNFLATTENABLE[cause]}", SQUARE)


def test_invariant_terms_leave_the_loop_and_the_constant_comes_last(filecheck):
    body = f"""%c1 = arith.constant 1 : index
        %c16 = arith.constant 16 : index
        scf.for %k = %c0 to %c16 step %c1 {{
          %at = affine.apply affine_map<(t, k) -> (4 * t + 1024 * k + 2)>(%thread, %k)
          memref.store %zero, %x[%at] : {FLAT}
        }}"""
    checks = """CHECK: [[MINE:%.*]] = arith.muli %c4_i32
        CHECK: scf.for [[K:%[a-z0-9]+]] = {{.*}} : i32
        CHECK-NEXT: [[STEP:%.*]] = arith.muli %c1024_i32, [[K]]
        CHECK-NEXT: arith.addi [[MINE]], [[STEP]] : i32
        CHECK: arith.addi {{.*}}, %c2 : index"""
    filecheck(after("optimize_index_arithmetic", body), checks)


@pytest.mark.parametrize(
    ("between", "size"), [("gpu.barrier", 256), ("", 512), ("scf.if %some { gpu.barrier }", 512)]
)
def test_allocations_overlap_only_across_a_barrier_that_all_pass(between, size):
    body = f"""%a = memref.alloc() : {SHARED}
        %b = memref.alloc() : {SHARED}
        %some = arith.cmpi eq, %n, %c0 : index
        memref.store %zero, %a[%thread] : {SHARED}
        {between}
        memref.store %zero, %b[%thread] : {SHARED}"""
    assert f"shared_bytes = {size} ".encode() in after("place_shared_memory", body)


def masked_load(first=""):
    return f"""%inside = arith.cmpi slt, %thread, %n : index
        %y = scf.if %inside -> f32 {{
          {first}
          %loaded = memref.load %x[%thread] : {FLAT}
          scf.yield %loaded : f32
        }} else {{
          scf.yield %zero : f32
        }}
        memref.store %y, %x[%c0] : {FLAT}"""


def test_a_buffer_load_needs_no_branch():
    text = after("use_buffer_loads", masked_load())
    assert b"amdgpu.raw_buffer_load" in text and b"scf.if" not in text
    assert b"amdgpu" not in after("use_buffer_loads", masked_load(), target="sm_90")


def test_a_buffer_load_stays_behind_a_store_in_its_branch(filecheck):
    text = after("use_buffer_loads", masked_load(f"memref.store %zero, %x[%thread] : {FLAT}"))
    filecheck(text, "CHECK: memref.store\nCHECK: amdgpu.raw_buffer_load\nCHECK: else")


def test_the_old_y_stays_zero_in_a_folded_grid(filecheck):
    body = f"""%y = gpu.block_id y
        memref.store %zero, %x[%y] : {FLAT}"""
    checks = """CHECK: scf.if
        CHECK-NOT: gpu.block_id
        CHECK: memref.store {{.*}}, %arg0[%c0"""
    filecheck(after("fold_grid", body, grid='"s0"'), checks)
