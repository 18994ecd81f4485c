"""Every choice that tuning can make gives the right answer, under the sanitizer."""

from contextlib import suppress

import pytest
from compiled import imported
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from programs import Function

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.pipelines.selection import select
from gpucodegen.errors import CompileError
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source

DISPATCH = "main_0_reduce"
HALVES = [("f16", "f32"), ("bf16", "f32")]
BYTES = [("i8", "i32")]

# For each pipeline: its targets, its types, and the values of its own knobs.
BUFFERED = {"stages": [1, 2, 3, 5], "shared_layout": ["swizzled", "padded"]}
COPIES = [("async", "async"), ("registers", "async"), ("registers", "registers")]
PIPELINES = {
    "matmul_wgmma": (
        ["sm_90"],
        [*HALVES, *BYTES, ("f8E4M3FN", "f32")],
        {
            "workgroup_tile": [(64, 32), (64, 128), (128, 64), (128, 256), (256, 64), (64, 96), (64, 8)],
            "warps": [(1, 1), (2, 1), (1, 2)],
            "stages": [2, 3, 5],
            "loads": [("tma", "tma"), ("tma", "async"), ("registers", "tma"), *COPIES],
            "epilogue": ["direct", "staged", "tma"],
            "slabs": [1, 2],
            "persistent": [False, True],
            "cluster": [(1, 1), (2, 1), (1, 2)],
        },
    ),
    "matmul_mma_sync": (
        ["sm_80"],
        HALVES + BYTES,
        BUFFERED | {"loads": COPIES, "epilogue": ["direct", "staged"], "warps": [(1, 1), (2, 2), (1, 4)]},
    ),
    "matmul_wmma": (["sm_80"], HALVES[:1], {"stages": [1, 2, 3], "loads": COPIES, "warps": [(2, 1), (2, 2)]}),
    "vector_distribute": (
        ["gfx942", "gfx942", "gfx1100"],
        HALVES + BYTES,
        BUFFERED | {"instruction": ["mfma_32x32x8_f32"], "warps": [(1, 1), (2, 2), (1, 2)]},
    ),
    "matmul_simt": (["sm_80", "gfx942"], [("f32", "f32"), ("f64", "f64"), ("i16", "i32")], BUFFERED),
}
EVERYONE = {
    "workgroup_tile": [(32, 32), (32, 64), (64, 32), (64, 64)],
    "serial_tiles": [((16,),), ((32,),), ((64,),), ((128,),)],
    "reordering": ["none", "swizzle", "transpose"],
}


def two_units(name):
    """So that a persistent workgroup takes several tiles even of a small product."""
    return load_target(name).model_copy(update={"compute_units": 2})


def product(subscripts, sizes, element, total, is_rounded=False, is_started=False):
    left, right, _ = subscripts.replace("->", ",").split(",")
    f, size_of = Function(), dict(zip("mnk", sizes, strict=True))
    a, b = (f.argument([size_of[letter] for letter in side], element) for side in (left, right))
    y = f.contract(subscripts, a, b, f.argument(sizes[:2], total) if is_started else (0, total))
    if is_rounded and total != element:
        y = f.apply("arith.trunci" if total == "i32" else "arith.truncf", y, to=element)
    return f.returning(y)


def configuration(source, target, tuning=None):
    files = compile_in_process(source.encode(), target, tuning=tuning, until="configure")
    with parsed(files["1-configure.mlir"]) as module:
        return attributes.get(module.body.operations[0], attributes.CONFIG)


def accepted(source, target, pipeline, wishes):
    """As many of the wishes as go together."""
    tuning = Tuning(pipeline=pipeline)
    with parsed(imported(source).encode()) as module:
        for knob, value in {"workgroup_tile": (64, 64), **wishes}.items():
            with suppress(CompileError):
                wish = tuning.model_copy(update={knob: value})
                select(dispatches_of(module)[0], target, (), wish)
                tuning = wish
    assume(tuning.workgroup_tile)
    return tuning


def knobs(choices):
    return st.fixed_dictionaries({knob: st.sampled_from(values) for knob, values in choices.items()})


SUBSCRIPTS = st.sampled_from(["mk,kn->mn", "mk,nk->mn", "km,kn->mn", "km,nk->mn"])
SIZES = st.one_of(
    st.sampled_from([16, 48, 80, 144, 208]), st.sampled_from([32, 96, 272]), st.integers(5, 150)
)


@pytest.mark.long
@pytest.mark.parametrize("pipeline", PIPELINES)
@settings(max_examples=3)
@given(st.data(), SUBSCRIPTS, st.tuples(SIZES, SIZES, SIZES), st.booleans(), st.booleans())
def test_any_tuning_that_is_accepted_is_right(pipeline, data, subscripts, sizes, is_rounded, is_started):
    targets, types, own = PIPELINES[pipeline]
    target = two_units(data.draw(st.sampled_from(targets)))
    source = product(subscripts, sizes, *data.draw(st.sampled_from(types)), is_rounded, is_started)
    tuning = {DISPATCH: accepted(source, target, pipeline, data.draw(knobs(EVERYONE | own)))}
    assert verify_source(source, target, tuning=tuning, coverage="whole")


@pytest.mark.long
@pytest.mark.parametrize("name", ["sm_90", "sm_80", "gfx942"])
@pytest.mark.parametrize(
    ("subscripts", "large", "small", "types"),
    [
        ("mk,kn->mn", (4096, 4096, 4096), (272, 528, 400), ("bf16", "f32")),
        ("mk,nk->mn", (16, 14336, 4096), (16, 400, 720), ("bf16", "f32")),
        ("mk,nk->mn", (4096, 4096, 4096), (144, 528, 656), ("i8", "i32")),
        ("mk,kn->mn", (4096, 4096, 4096), (144, 272, 88), ("f32", "f32")),
        ("mk,nk->mn", (4096, 14336, 4096), (272, 272, 336), ("bf16", "f32")),
        ("mk,kn->mn", (4095, 4160, 4096), (271, 272, 336), ("bf16", "f32")),
        ("mk,nk->mn", (4096, 4096, 4096), (144, 272, 912), ("f8E4M3FN", "f32")),
    ],
    ids=["square", "skinny", "bytes", "single", "wide", "padded", "fp8"],
)
def test_what_the_heuristics_choose_for_a_large_product_is_right_on_a_small_one(
    name, subscripts, large, small, types
):
    is_rounded = types[0] == "bf16"
    chosen = configuration(product(subscripts, large, *types, is_rounded), name)
    chosen.pop("cluster", None)  # It needs an even number of tiles.
    tuning = Tuning(**{knob: value for knob, value in chosen.items() if knob in Tuning.model_fields})
    source = product(subscripts, small, *types, is_rounded)
    assert verify_source(source, two_units(name), tuning={DISPATCH: tuning}, coverage="whole")


@pytest.mark.parametrize("name", ["sm_90", "sm_80", "gfx942"])
def test_a_small_product_still_fills_the_chip(name):
    rows, columns = configuration(product("mk,kn->mn", (1024,) * 3, "f16", "f32"), name)["workgroup_tile"]
    assert 1024 * 1024 // (rows * columns) >= load_target(name).compute_units * 0.55


@pytest.mark.parametrize(
    ("tuning", "message"),
    [
        ({"workgroup_tile": (128,)}, "its workgroup_tile needs 2 sizes"),
        ({"serial_tiles": ((32, 32),)}, r"its serial_tiles need lists of these lengths: \[1\]"),
        ({"workgroup_tile": (96, 64)}, "its tile must be a multiple of 64 x 8 x 16"),
        ({"workgroup_tile": (64, 96), "epilogue": "direct"}, "must be powers of two"),
        ({"workgroup_tile": (128, 192), "cluster": (1, 2)}, "its cluster must divide its numbers of tiles"),
        ({"cluster": (2, 2)}, "a cluster must be of 2"),
        (
            {"workgroup_tile": (128, 256), "stages": 99},
            r"needs \d+ bytes of shared memory, and the limit is 232448",
        ),
        ({"shared_layout": "padded"}, "its shared_layout can only be swizzled here"),
        ({"instruction": "mfma"}, "its instruction must be wgmma_m64k16_f32"),
        ({"pipeline": "vector_distribute"}, "sm_90 does not have mfma"),
        (
            {"pipeline": "matmul_mma_sync", "loads": ("tma", "tma")},
            "can be loaded by async or registers only",
        ),
        ({"pipeline": "vectorize"}, "it has a reduction"),
    ],
)
def test_an_impossible_tuning_is_refused_with_the_limit_that_it_breaks(tuning, message):
    source = product("mk,kn->mn", (512, 512, 512), "f16", "f32")
    with pytest.raises(CompileError, match=f"cannot take {DISPATCH} as tuned: .*{message}"):
        configuration(source, "sm_90", {DISPATCH: Tuning(**tuning)})


def test_a_tuning_for_no_dispatch_lists_those_that_there_are():
    with pytest.raises(CompileError, match=f"names the dispatch main_7; use one of {DISPATCH}"):
        configuration(product("mk,kn->mn", (8, 8, 8), "f16", "f32"), "sm_90", {"main_7": Tuning(stages=2)})
