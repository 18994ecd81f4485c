"""Running steps as `gpucodegen opt` does, each on the last one's text, and small inputs for them."""

import json
import subprocess
from functools import cache
from tempfile import NamedTemporaryFile

import pytest
from commands import FILECHECK

from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.ir.edited import without_locations
from gpucodegen.compiler.stages.edit_errors import Unforeseen, run_on_edit
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.tools.inspection.steps.passes import apply

SHARED = "#gpu.address_space<workgroup>"
WGMMA = {
    "pipeline": "matmul_wgmma",
    "instruction": "wgmma_m64k16_f32",
    "threads": 256,
    "loads": ["tma", "tma"],
}
MFMA = {"instruction": "mfma_16x16x16_f32", "threads": 64, "loads": ["registers", "registers"]}

_target = cache(load_target)


def after(text, steps, target="sm_80"):
    content = text.encode()
    for step in steps.split():
        content = apply(step, content, _target(target), Options())
    return content.decode()


def check(text, checks):
    with NamedTemporaryFile("w") as file:
        file.write(checks)
        file.flush()
        done = subprocess.run(
            [FILECHECK, file.name], input=without_locations(text), capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr


def assert_left_alone(text, step, target="sm_80"):
    text = after(text, "cse")
    assert after(text, step, target) == text


def assert_refused(text, steps, op, cause, target="sm_80"):
    """At a line that has `op` in it."""
    with pytest.raises(CompileError, match=cause) as caught:
        run_on_edit("4-bufferize.mlir", text.encode(), lambda content: after(content.decode(), steps, target))
    assert not isinstance(caught.value, Unforeseen)
    assert op in text.split("\n")[caught.value.where[0] - 1]


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def kernel(arguments, body, marks="", **config):
    config = {"pipeline": "vectorize", "reason": "", "threads": 32, "workgroup_tile": [1]} | config
    keys = ", ".join(f"{key} = {json.dumps(value)}" for key, value in config.items())
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3, 32, 128))
    return f"""module attributes {{gcg.plan = []}} {{
      func.func @main({arguments}) attributes {{{marks} gcg.config = {{{keys}}}}} {{
        {constants}
        %f16 = arith.constant 0.0 : f16
        %f32 = arith.constant 0.0 : f32
        {body}
        return
      }}
    }}"""


def read(memref, shape, tile, at="%c0, %c0", element="f16", space=""):
    in_bounds = ", ".join(["true"] * len(tile.split("x")))
    types = f"memref<{shape}x{element}{space and ', '}{space}>, vector<{tile}x{element}>"
    return f"vector.transfer_read {memref}[{at}], %{element} {{in_bounds = [{in_bounds}]}} : {types}"


def write(value, memref, shape, tile, at="%c0, %c0", element="f16", space=""):
    in_bounds = ", ".join(["true"] * len(tile.split("x")))
    types = f"vector<{tile}x{element}>, memref<{shape}x{element}{space and ', '}{space}>"
    return f"vector.transfer_write {value}, {memref}[{at}] {{in_bounds = [{in_bounds}]}} : {types}"


def promoted(name, shape, tile, at):
    """From the argument of that name, through shared memory, to %name_tile."""
    return f"""%{name}_loaded = {read(f"%{name}", shape, tile, at)}
        {write(f"%{name}_loaded", f"%{name}_shared", tile, tile, space=SHARED)}
        %{name}_tile = {read(f"%{name}_shared", tile, tile, space=SHARED)}"""


def contract(operands, m, n, k):
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", "n, k", "m, n"))
    kinds = '["parallel", "parallel", "reduction"]'
    types = f"vector<{m}x{k}xf16>, vector<{n}x{k}xf16> into vector<{m}x{n}xf32>"
    return f"vector.contract {{indexing_maps = [{maps}], iterator_types = {kinds}}} {operands} : {types}"


_MMA_SYNC = {
    "pipeline": "matmul_mma_sync",
    "instruction": "mma_sync_m16n8k16_f32",
    "warps": [1, 1],
    "vector_width": 8,
    "loads": ["async", "async"],
    "stages": 3,
}
K_LOOP = "scf.for %k = %c0 to %c128 step %c32 iter_args(%sums = %zeros) -> vector<64x16xf32> {"


def matmul(loops=(K_LOOP, "scf.yield %next : vector<64x16xf32> }"), **config):
    """One workgroup's 64 x 16 results, in four steps of k."""
    body = f"""%a_shared = memref.alloc() : memref<64x32xf16, {SHARED}>
        %b_shared = memref.alloc() : memref<16x32xf16, {SHARED}>
        %zeros = arith.constant dense<0.0> : vector<64x16xf32>
        %result = {loops[0]}
          {promoted("a", "64x128", "64x32", "%c0, %k")}
          {promoted("b", "16x128", "16x32", "%c0, %k")}
          %next = {contract("%a_tile, %b_tile, %sums", 64, 16, 32)}
          {loops[1]}
        {write("%result", "%c", "64x16", "64x16", element="f32")}"""
    arguments = "%a: memref<64x128xf16>, %b: memref<16x128xf16>, %c: memref<64x16xf32>"
    return kernel(arguments, body, **_MMA_SYNC | config)


def attention(is_looped=True, **config):
    """Two products, with a row maximum in place of the softmax."""
    step = f"""{promoted("k", "128x32", "32x32", "%key, %c0")}
        %scores = {contract("%queries, %k_tile, %zeros", 64, 32, 32)}
        %most = vector.multi_reduction <maxnumf>, %scores, %least [1] : vector<64x32xf32> to vector<64xf32>
        %across = vector.broadcast %most : vector<64xf32> to vector<32x64xf32>
        %down = vector.transpose %across, [1, 0] : vector<32x64xf32> to vector<64x32xf32>
        %gaps = arith.subf %scores, %down : vector<64x32xf32>
        %weights = arith.truncf %gaps : vector<64x32xf32> to vector<64x32xf16>
        {promoted("v", "32x128", "32x32", "%c0, %key")}
        %next = {contract("%weights, %v_tile, %sums", 64, 32, 32)}"""
    if is_looped:
        step = f"""%result = {K_LOOP.replace("%k", "%key").replace("64x16", "64x32")}
          {step}
          scf.yield %next : vector<64x32xf32> }}"""
    else:
        step = step.replace("%key", "%c0").replace("%sums", "%zeros").replace("%next", "%result")
    body = f"""%k_shared = memref.alloc() : memref<32x32xf16, {SHARED}>
        %v_shared = memref.alloc() : memref<32x32xf16, {SHARED}>
        %zeros = arith.constant dense<0.0> : vector<64x32xf32>
        %least = arith.constant dense<-1.0e30> : vector<64xf32>
        %queries = {read("%q", "64x32", "64x32")}
        {step}
        {write("%result", "%out", "64x32", "64x32", element="f32")}"""
    arguments = (
        "%q: memref<64x32xf16>, %k: memref<128x32xf16>, %v: memref<32x128xf16>, %out: memref<64x32xf32>"
    )
    return kernel(arguments, body, "gcg.attention,", **_MMA_SYNC | config)


def negation(length=256, **config):
    body = f"""%x = {read("%in", length, str(length), "%c0", "f32")}
        %y = arith.negf %x : vector<{length}xf32>
        {write("%y", "%out", length, str(length), "%c0", "f32")}"""
    return kernel(
        f"%in: memref<{length}xf32>, %out: memref<{length}xf32>", body, **{"vector_width": 4} | config
    )


def row_sum(**config):
    body = f"""%x = {read("%in", 256, "256", "%c0", "f32")}
        %sum = vector.multi_reduction <add>, %x, %f32 [0] : vector<256xf32> to f32
        memref.store %sum, %out[] : memref<f32>"""
    return kernel("%in: memref<256xf32>, %out: memref<f32>", body, **{"vector_width": 4} | config)


def transpose(rows, columns, **config):
    wide, tall = f"{rows}x{columns}", f"{columns}x{rows}"
    body = f"""%x = {read("%in", wide, wide, element="f32")}
        %y = vector.transpose %x, [1, 0] : vector<{wide}xf32> to vector<{tall}xf32>
        {write("%y", "%out", tall, tall, element="f32")}"""
    return kernel(f"%in: memref<{wide}xf32>, %out: memref<{tall}xf32>", body, **config)
