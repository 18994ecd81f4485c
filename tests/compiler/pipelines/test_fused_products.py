"""Products that share an operand are one launch: side by side, or in one main loop."""

import numpy as np
import pytest
from checked import verdict_on
from compiled import DTYPES, VENDORS, Compiled, whole_numbers
from programs import DYNAMIC, Function
from updating import appended

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.digest import digest_of
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.formats.options import Options
from gpucodegen.formats.tuning import Tuning
from gpucodegen.tools.inspection.steps.passes import apply
from gpucodegen.tools.inspection.steps.registry import registered_steps

long = pytest.mark.long


def linear(f, x, width, order="nk"):
    """Rounded to the type of x, as a layer's is."""
    shape = (width, x.shape[-1]) if order == "nk" else (x.shape[-1], width)
    rows = "m" * (len(x.shape) - 1)
    y = f.contract(f"{rows}k,{order}->{rows}n", x, f.argument(shape, x.element), (0, "f32"))
    return y if x.element == "f32" else f.apply("arith.truncf", y, to=x.element)


def projections(shape, widths, element="f16", order="nk"):
    """The first is negated, so that their epilogues differ."""
    f = Function()
    x = f.argument(shape, element)
    first, *others = (linear(f, x, width, order) for width in widths)
    return f.returning(f.apply("arith.negf", first), *others)


def gated(shape, width, element="f16", order="nk", op="arith.mulf", returns_gate=False):
    f = Function()
    x = f.argument(shape, element)
    gate = f.apply("math.absf", linear(f, x, width, order))
    return f.returning(f.apply(op, gate, linear(f, x, width, order)), *[gate] * returns_gate)


def operands(shape, widths, element, order="nk"):
    """The arguments, and their products."""
    x = whole_numbers(shape, element)
    weights = [whole_numbers((width, shape[-1]), element, seed) for seed, width in enumerate(widths, 1)]
    products = [(x.astype(np.float32) @ w.astype(np.float32).T).astype(DTYPES[element]) for w in weights]
    return [x, *(w if order == "nk" else w.T for w in weights)], products


def configured(source, target="sm_90", tuning=None, **options):
    """Each dispatch's config, by its name."""
    files = compile_in_process(source.encode(), target, Options(**options), tuning=tuning, until="configure")
    with parsed(files["1-configure.mlir"]) as module:
        return {dispatch.name: dispatch.config for dispatch in dispatches_of(module)}


@pytest.mark.parametrize(
    ("target", "element", "rows", "order", "pipeline"),
    [
        ("sm_90", "f16", 70, "nk", "matmul_wgmma"),
        pytest.param("gfx942", "f16", 70, "nk", "vector_distribute", marks=long),
        pytest.param("sm_90", "bf16", DYNAMIC, "kn", "matmul_wgmma", marks=long),
        pytest.param("gfx942", "bf16", DYNAMIC, "kn", "vector_distribute", marks=long),
        pytest.param("sm_80", "f16", 70, "nk", "matmul_mma_sync", marks=long),
        pytest.param("sm_90", "f32", 70, "nk", "matmul_simt", marks=long),
        pytest.param("sm_90", "bf16", 1, "nk", "matmul_wgmma", marks=long),
        ("gfx942", "f32", 1, "kn", "warp_reduction"),
    ],
)
def test_projections_of_different_widths_are_one_launch(target, element, rows, order, pipeline):
    widths = (104, 40, 40)
    kernel = Compiled(projections((rows, 136), widths, element, order), target)
    assert kernel.pipelines == [pipeline]
    assert kernel.dispatches[0]["spill_bytes"] == 0
    for count in (0, 3, 130) if rows == DYNAMIC else (rows,):
        arguments, (q, k, v) = operands((count, 136), widths, element, order)
        for got, want in zip(kernel(*arguments), (-q, k, v), strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("target", "element", "rows", "depth", "order", "op"),
    [
        ("sm_90", "f16", 70, 136, "nk", "arith.mulf"),
        ("gfx942", "f16", 70, 520, "nk", "arith.mulf"),
        ("sm_80", "f32", 20, 16, "nk", "arith.addf"),  # One step, and a sum that becomes an accumulator.
        pytest.param("sm_90", "f16", 70, 32, "kn", "arith.addf", marks=long),
        pytest.param("sm_90", "bf16", DYNAMIC, 136, "kn", "arith.mulf", marks=long),
        pytest.param("gfx942", "bf16", DYNAMIC, 136, "kn", "arith.mulf", marks=long),
        pytest.param("sm_80", "f16", 70, 264, "nk", "arith.mulf", marks=long),
        pytest.param("gfx1100", "f16", 70, 136, "nk", "arith.mulf", marks=long),
        pytest.param("sm_90", "bf16", 1, 136, "nk", "arith.mulf", marks=long),
    ],
)
def test_gate_and_up_share_a_main_loop_and_store_one_result(target, element, rows, depth, order, op):
    kernel = Compiled(gated((rows, depth), 72, element, order, op), target)
    (dispatch,) = kernel.dispatches
    assert (dispatch["name"], dispatch["spill_bytes"]) == ("main_0_reduce_fused", 0)
    assert not kernel.plan["functions"][0]["temporaries"]
    for count in (3, 130) if rows == DYNAMIC else (rows,):
        arguments, (gate, up) = operands((count, depth), (72, 72), element, order)
        expected = np.abs(gate) * up if op == "arith.mulf" else np.abs(gate) + up
        np.testing.assert_array_equal(kernel(*arguments)[0], expected)


@long
@pytest.mark.parametrize(
    "source", [projections((20, 72), (48, 16)), gated((20, 72), 48)], ids=["parts", "gated"]
)
def test_the_sanitizer_passes_a_fused_dispatch(source):
    assert str(verdict_on(Compiled(source, "sm_90"))).startswith("passed whole")


@long
def test_verify_samples_the_workgroups_of_each_product_of_a_large_dispatch():
    verdict = verdict_on(Compiled(projections((1024, 256), (512, 128, 128)), "sm_90"))
    (check,) = verdict.checks
    assert verdict, verdict
    assert 6 <= check.workgroups_run < check.workgroups


@long
def test_persistent_workgroups_take_several_tiles_of_their_own_product():
    tuning = {"main_0_reduce_fused": Tuning(workgroup_tile=(64, 16))}
    kernel = Compiled(projections((520, 32), (208, 48)), "sm_90", tuning=tuning)
    (dispatch,) = kernel.dispatches
    assert dispatch["grid"][0] == "max(2, min(144, compute_units))"  # The emulator takes the target's 132.
    arguments, (q, k) = operands((520, 32), (208, 48), "f16")
    kernel.check(arguments, -q, k)


def test_the_steps_for_parts_can_be_run_by_name():
    files = compile_in_process(projections((16, 32), (32, 16), "f32").encode(), "sm_90", until="tile")
    assert {"tile_parts", "vectorize_parts", "distribute_parts"} < registered_steps().keys()
    assert apply("tile_parts", files["1-configure.mlir"], None, Options()) == files["2-tile.mlir"]


def test_fused_products_keep_the_copy_engine_and_fill_the_chip_together():
    (config,) = configured(projections((1024, 384), (384,) * 3)).values()
    assert (config.pipeline, config.loads, config.epilogue) == ("matmul_wgmma", ("tma", "tma"), "tma")
    alone = configured(projections((1024, 384), (384,)))["main_0_reduce"]
    assert np.prod(config.workgroup_tile) > np.prod(alone.workgroup_tile)


def test_an_f32_product_of_a_small_encoder_does_not_spill():
    f = Function()
    y = linear(f, f.argument((1024, 384), "f32"), 384)
    biased = f.apply("arith.addf", y, f.argument((384,), "f32"), subscripts="mn,n->mn")
    assert Compiled(f.returning(biased), "sm_90").dispatches[0]["spill_bytes"] == 0


def test_large_independent_products_stay_apart_but_gate_and_up_do_not():
    assert len(configured(projections((4096, 4096), (4096, 1024)))) == 2
    assert len(configured(gated((4096, 4096), 14336))) == 1


def test_a_product_that_the_copy_engine_cannot_load_does_not_slow_the_others():
    configs = configured(projections((64, 64), (64, 33, 64), order="kn"))
    assert [config.loads[1] for config in configs.values()] == ["registers", "tma"]


@pytest.mark.parametrize("target", ["cpu", "vulkan"])
def test_other_targets_keep_their_launches(target):
    assert len(configured(gated((64, 64), 64, "f32"), target)) == 2


def test_a_gate_that_is_needed_again_is_still_stored():
    assert len(configured(gated((64, 64), 64, returns_gate=True))) == 2
    f = Function()
    x = f.argument((64, 64), "f16")
    gate, up = linear(f, x, 64), linear(f, x, 64)
    later = f.contract("mk,nk->mn", f.apply("arith.mulf", gate, up), gate, (0, "f32"))
    assert not any(name.endswith("_fused") for name in configured(f.returning(later)))


def test_a_tuned_product_keeps_its_dispatch_and_its_entry():
    source, entry = projections((256, 64), (128, 64, 32)), Tuning(workgroup_tile=(128, 64))
    configs = configured(source, tuning={"main_2_reduce": entry})
    assert list(configs) == ["main_0_reduce_fused", "main_2_reduce"]
    assert configs["main_2_reduce"].workgroup_tile == (128, 64)
    assert "main_0_reduce" in configured(source, keep_apart=("main_0_reduce",))


def test_an_entry_with_a_digest_finds_its_product_under_another_number():
    source = gated((256, 64), 128)
    with parsed(compile_in_process(source.encode(), "sm_90", until="import")["0-import.mlir"]) as module:
        entry = Tuning(digest=digest_of(dispatches_of(module)[1].function), workgroup_tile=(128, 128))
    assert configured(source, tuning={"main_7_reduce": entry})["main_1_reduce"].workgroup_tile == (128, 128)


def layers(count):
    """Each projection is followed at once by work of its own, as by a norm for each head."""
    f = Function()
    x = f.argument((24, 32), "f32")
    for _ in range(count):
        sums = [f.reduce("arith.maximumf", linear(f, x, 32), [0], -np.inf) for _ in range(2)]
        x = f.apply("arith.minimumf", x, f.apply("arith.subf", *sums), subscripts="ab,b->ab")
    return f.returning(x)


@long
def test_products_are_brought_together_and_equal_layers_share_the_fused_dispatch():
    kernel = Compiled(layers(2), "sm_90")
    steps = kernel.plan["functions"][0]["steps"]
    fused = [
        step.get("alias", step["dispatch"]) for step in steps if step["dispatch"] == "main_0_reduce_fused"
    ]
    assert len(fused) == 2
    (x, *weights), _ = operands((24, 32), [32] * 4, "f32")
    expected = x
    for first, second in (weights[:2], weights[2:]):
        expected = np.minimum(expected, (expected @ first.T).max(0) - (expected @ second.T).max(0))
    kernel.check([x, *weights], expected)


@pytest.mark.parametrize("target", [VENDORS[0], pytest.param(VENDORS[1], marks=long)])
def test_a_product_that_goes_straight_into_a_cache_is_fused_too(target):
    x, w, y = "tensor<5x64xf16>", "tensor<64x64xf16>", "tensor<5x64xf16>"
    make = f"""%zero = arith.constant dense<0.0> : {y}
      %q = linalg.matmul ins(%x, %wq : {x}, {w}) outs(%zero : {y}) -> {y}
      %v = linalg.matmul ins(%x, %wv : {x}, {w}) outs(%zero : {y}) -> {y}
      %new = tensor.expand_shape %v [[0, 1], [2]] output_shape [1, 5, 64] : {y} into tensor<1x5x64xf16>"""
    arguments = f"%x: {x}, %wq: {w}, %wv: {w}"
    kernel = Compiled(
        appended((1, 16, 64), 5, "f16", make=make, arguments=arguments, more=[("%q", y)]), target
    )
    assert len(kernel.dispatches) == 1
    arguments, (q, v) = operands((5, 64), (64, 64), "f16", "kn")
    expected = whole_numbers((1, 16, 64), "f16")
    cache = expected.copy()
    expected[0, 7:12] = v
    kernel.check([cache, np.array(7), *arguments], expected, q)
