"""A transposing copy goes into its producer's stores, or into its reader's loads."""

import re

import numpy as np
import pytest
from compiled import MATRIX_PIPELINES, VENDORS, Compiled, imported, random, whole_numbers
from programs import DYNAMIC, Function

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.compiler.frontend.rewrite import channels_last
from gpucodegen.formats.tuning import Tuning

long = pytest.mark.long


def names(source):
    return re.findall(r"func.func @main_(\w+)", imported(source))


def joined(f, x):
    """From [batch, heads, rows, columns] to [batch, rows, heads * columns]."""
    return f.collapse(f.transpose(x, (0, 2, 1, 3)), 2)


def attention(shape, then):
    f = Function()
    q, k, v = (f.argument(shape, "f16") for _ in range(3))
    scores, by_row = f.contract("bhid,bhjd->bhij", q, k, (0, "f32")), "bhij,bhi->bhij"
    greatest = f.reduce("arith.maximumf", scores, [3], -np.inf)
    powers = f.apply("math.exp", f.apply("arith.subf", scores, greatest, subscripts=by_row))
    weights = f.apply("arith.divf", powers, f.reduce("arith.addf", powers, [3], 0), subscripts=by_row)
    sums = f.contract("bhij,bhjd->bhid", f.apply("arith.truncf", weights, to="f16"), v, (0, "f32"))
    return f.returning(then(f, joined(f, f.apply("arith.truncf", sums, to="f16"))))


def attended(shape):
    """The arguments, and the result with its heads joined."""
    q, k, v = arguments = [random(shape, "f16", seed) / 2 for seed in range(3)]
    powers = np.exp(q.astype(np.float64) @ k.astype(np.float64).swapaxes(2, 3))
    result = (powers / powers.sum(3, keepdims=True)) @ v
    return arguments, result.swapaxes(1, 2).reshape(shape[0], shape[2], -1)


def projected(f, x):
    y = f.contract("bsk,nk->bsn", x, f.argument((24, x.shape[2]), "f16"), (0, "f32"))
    return f.apply("arith.truncf", y, to="f16")


@pytest.mark.parametrize(
    ("target", "outer"),
    [
        ("sm_90", (2, 3, 21)),
        ("cpu", (2, 3, 21)),
        pytest.param("gfx942", (2, 3, 21), marks=long),
        *(pytest.param(target, (DYNAMIC, 3, DYNAMIC), marks=long) for target in VENDORS),
    ],
)
def test_a_projection_after_attention_is_a_plain_product(target, outer):
    kernel = Compiled(attention((*outer, 32), projected), target)
    if target != "cpu":
        assert len(kernel.pipelines) == 2
        assert kernel.pipelines[1] in MATRIX_PIPELINES
    if target == "sm_90":
        assert [len(each["shape"]) for each in kernel.dispatches[1]["tensor_maps"]] == [2, 2, 2]
    (arguments, heads), w = attended((2, 3, 21, 32)), random((24, 96), "f16")
    kernel.check([*arguments, w], heads @ w.T)


@pytest.mark.parametrize("target", [VENDORS[1], pytest.param(VENDORS[0], marks=long)])
def test_attention_joins_its_heads_as_it_stores_them(target):
    kernel = Compiled(attention((2, 3, 21, 32), lambda f, x: f.apply("arith.negf", x)), target)
    assert len(kernel.dispatches) == 1
    arguments, heads = attended((2, 3, 21, 32))
    kernel.check(arguments, -heads)


@pytest.mark.parametrize(
    ("target", "rows"), [("sm_90", 70), *(pytest.param(target, DYNAMIC, marks=long) for target in VENDORS)]
)
def test_a_product_takes_the_heads_of_an_argument_in_loops_of_their_own(target, rows):
    f = Function()
    kernel = Compiled(f.returning(projected(f, joined(f, f.argument((2, 3, rows, 32), "f16")))), target)
    assert kernel.pipelines[0] in MATRIX_PIPELINES
    if target == "sm_90":
        assert len(kernel.dispatches[0]["tensor_maps"]) == 3
    x, w = whole_numbers((2, 3, 70, 32), "f16"), whole_numbers((24, 96), "f16")
    kernel.check([x, w], x.swapaxes(1, 2).reshape(2, 70, 96) @ w.T, exact=True)


def split_and_reduced():
    """The product is a result with its heads split, and is also read as it is."""
    f = Function()
    y = f.contract("sk,nk->sn", f.argument((72, 16), "f32"), f.argument((128, 16), "f32"), (0, "f32"))
    heads = f.transpose(f.expand(y, 1, 64), (1, 0, 2))
    return f.returning(heads, f.reduce("arith.addf", y, [1], 0))


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_other_readers_follow_the_copy_that_a_product_takes_in(target):
    x, w = whole_numbers((72, 16), "f32"), whole_numbers((128, 16), "f32")
    y = x @ w.T
    Compiled(split_and_reduced(), target).check([x, w], y.reshape(72, 2, 64).swapaxes(0, 1), y.sum(1))


def test_later_dispatches_keep_their_numbers_and_an_entry_for_the_copy_only_warns(capsys):
    assert names(split_and_reduced()) == ["0_reduce", "2_reduce"]
    tuning = {"main_1_elementwise": Tuning(threads=64)}
    compile_in_process(split_and_reduced().encode(), "sm_90", tuning=tuning, until="configure")
    assert "main_1_elementwise is passed over" in capsys.readouterr().out


def test_entries_in_the_order_of_the_sources_loops_keep_their_meaning():
    tuning = {
        "main_0_attention": Tuning(workgroup_tile=(1, 1, 64, 32)),
        "main_3_reduce": Tuning(pipeline="tile_and_fuse", workgroup_tile=(128, 32), serial_tiles=((32,),)),
    }
    source = attention((2, 3, 200, 32), projected).encode()
    text = compile_in_process(source, "sm_90", tuning=tuning, until="configure")["1-configure.mlir"].decode()
    assert re.findall(r"workgroup_tile = (\[.*?\])", text) == ["[1, 64, 1, 32]", "[128, 32]"]


def residual_blocks(count, shape):
    f = Function()
    x, channels = f.argument(shape, "f32"), shape[1]
    for _ in range(count):
        padded, filters = (
            f.pad(x, (0, 0, 1, 1), (0, 0, 1, 1), 0),
            f.argument((channels, channels, 3, 3), "f32"),
        )
        operands = f"ins({padded}, {filters} : {padded.type}, {filters.type})"
        op = f"linalg.conv_2d_nchw_fchw {operands} outs({f.full(shape, 'f32', 0)} : {x.type}) ->"
        x = f.apply("arith.addf", f.tensor(op, shape, "f32"), x)
    return f.returning(x)


@long
@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_channels_stay_last_between_convolutions_whose_results_are_read_twice(monkeypatch, target):
    monkeypatch.setattr(channels_last, "_LEAST_WORK", 1)
    monkeypatch.setattr(channels_last, "_LEAST_REUSE", 1)
    source = residual_blocks(2, (1, 16, 5, 6))
    assert sum("turned" in name for name in names(source)) == 2  # The first image, and both filters at once.
    expected = x = whole_numbers((1, 16, 5, 6), "f32")
    filters = [whole_numbers((16, 16, 3, 3), "f32", seed) for seed in range(2)]
    for each in filters:
        padded = np.pad(expected, [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
        expected = expected + np.einsum("nchwrs,fcrs->nfhw", windows, each)
    Compiled(source, target).check([x, *filters], expected)
