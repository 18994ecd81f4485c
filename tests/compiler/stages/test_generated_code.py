"""What the stages promise about their files, whatever sizes the heuristics choose."""

import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from commands import MLIR_OPT
from compiled import MATRIX_PIPELINES, VENDORS, Compiled, whole_numbers
from emulated_targets import EMULATED
from mlir import ir
from programs import DYNAMIC, Function

from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer

ROOT = Path(__file__).parents[3]
INDEX_OPS = ("affine.apply", "arith.addi", "arith.subi", "arith.muli", "arith.divui", "arith.remui")
MATMULS = ("square_4096_f16", "square_4096_bf16", "unaligned_bf16", "dynamic_f16", "torch_linear_relu_f16")


@cache
def built(kernel, target):
    return Compiled((ROOT / f"kernels/{kernel}.mlir").read_text(), target)


@cache
def layer(target):
    """A product, the largest of each of its rows, and a negated slice: three kinds of dispatch."""
    f = Function()
    product = f.contract("mk,kn->mn", f.argument((40, 72), "f16"), f.argument((72, 48), "f16"), (0, "f32"))
    turned = f.apply("arith.negf", f.slice(product, [0, 1], [40, 47], [1, 1]))
    return Compiled(f.returning(f.reduce("arith.maximumf", product, [1], 0), turned), target)


@pytest.mark.parametrize("target", EMULATED)
def test_every_target_builds_a_binary_that_gives_the_right_answer(target):
    a, b = whole_numbers((40, 72), "f16"), whole_numbers((72, 48), "f16")
    kernel = layer(target).check([a, b], (a @ b).max(1, initial=0), -(a @ b)[:, 1:])
    assert kernel.pipelines[0] in MATRIX_PIPELINES
    assert kernel.files["kernel.cubin" if target.startswith("sm") else "kernel.o"].startswith(b"\x7fELF")


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
def test_each_stages_file_parses_in_stock_mlir_opt(target):
    for kernel in (
        layer(target),
        built("matmul/dynamic_f16", target),
        built("matmul/square_4096_f16", target),
    ):
        stages = [text for name, text in kernel.files.items() if re.fullmatch(r"\d-\w+\.mlir", name)]
        assert len(stages) == 8
        done = subprocess.run(
            [MLIR_OPT, "--split-input-file"], input=b"// -----\n".join(stages), capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("name", MATMULS)
def test_half_matmuls_use_matrix_instructions_and_do_not_spill(name, target):
    kernel = built(f"matmul/{name}", target)
    products = [dispatch for dispatch in kernel.dispatches if "matmul" in dispatch["name"]]
    assert products
    assert {dispatch["pipeline"] for dispatch in products} <= MATRIX_PIPELINES
    assert re.search(r"\bmma\.sync|\bwgmma\.mma_async|\bv_mfma_", kernel.assembly)
    assert [dispatch["spill_bytes"] for dispatch in kernel.dispatches] == [0] * len(kernel.dispatches)


def test_mma_sync_is_fed_by_ldmatrix_from_shared_memory():
    kernel = built("matmul/square_4096_f16", "sm_80")
    assert kernel.pipelines == ["matmul_mma_sync"]
    assert re.search(r"ldmatrix\.sync.*\.shared", kernel.assembly)


def is_defined_in(value, loop):
    holder = value.owner.owner.operation if isinstance(value.owner, ir.Block) else value.owner.operation
    while holder is not None and holder != loop.operation:
        holder = holder.parent
    return holder is not None


def invariant_arithmetic(loop):
    """Integer ops in the loop that need nothing from it. A constant offset is free: the access takes it."""
    return [
        op
        for op in ops_in(loop, *INDEX_OPS)
        if not any(is_defined_in(value, loop) for value in op.operands)
        and not (name_of(op) == "arith.addi" and producer(op.rhs, "arith.constant"))
    ]


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
@pytest.mark.parametrize("name", ["square_4096_f16", "dynamic_f16"])
def test_the_k_loops_invariant_index_arithmetic_has_left_it(name, target):
    files, found = built(f"matmul/{name}", target).files, {}
    for stage in ("5-distribute.mlir", "6-address.mlir"):
        with parsed(files[stage]) as module:
            loops = [
                loop
                for loop in ops_in(module.operation, "scf.for")
                if any(re.search("mma|mfma", name_of(op)) for op in ops_in(loop))
            ]
            assert loops
            found[stage] = sum(len(invariant_arithmetic(loop)) for loop in loops)
    assert found["5-distribute.mlir"] > 0
    assert found["6-address.mlir"] == 0


def global_accesses(kernel):
    """The bytes that each load or store of global memory moves."""
    if "kernel.ptx" in kernel.files:
        found = re.findall(r"\b(?:ld|st)\.global[.\w:]*?(?:\.v(\d))?\.[bfsu](\d+)\s", kernel.assembly)
        return [int(count or 1) * int(bits) // 8 for count, bits in found]
    found = re.findall(r"\b(?:global|buffer)_(?:load|store)_(\w+)", kernel.assembly)
    return [16 if width == "dwordx4" else width for width in found]


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("name", ["chain_f32", "torch_swiglu_bf16", "cast_f32_to_bf16"])
def test_elementwise_kernels_move_16_bytes_at_a_time(name, target):
    kernel = built(f"elementwise/{name}", target)
    assert kernel.pipelines == ["vectorize"]
    assert set(global_accesses(kernel)) == {16}


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("length", [1001, DYNAMIC])
def test_an_edge_does_not_cost_the_rest_its_wide_accesses(target, length):
    f = Function()
    kernel = Compiled(f.returning(f.apply("arith.negf", f.argument([length], "f32"))), target)
    x = np.arange(1001, dtype=np.float32)
    kernel.check([x], -x, exact=True)
    assert global_accesses(kernel).count(16) >= 2
