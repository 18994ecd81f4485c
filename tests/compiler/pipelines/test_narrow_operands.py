"""8-bit floats, TF32, and weights that are dequantised on their way in."""

import ml_dtypes
import numpy as np
import pytest
from compiled import MATRIX_PIPELINES, VENDORS, Compiled, imported, random, whole_numbers
from programs import Function

import gpucodegen
from gpucodegen.errors import CompileError
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.elements import BYTE_FLOATS
from gpucodegen.verify.api import verify_folder, verify_source

DTYPES = {name: getattr(ml_dtypes, dtype) for name, dtype in BYTE_FLOATS.items()}


def cast(op, source, result, length):
    given, wanted = (f"tensor<{length}x{element}>" for element in (source, result))
    body = f"%y = {op} %x : {given} to {wanted} return %y : {wanted}"
    return f"func.func @main(%x: {given}) -> {wanted} {{ {body} }}"


def assert_same_floats(got, want):
    got, want = got.astype(np.float64), want.astype(np.float64)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize(("name", "target"), [*zip(DTYPES, VENDORS * 2, strict=True), ("f8E5M2", "sm_89")])
def test_every_8_bit_float_widens_and_every_half_narrows_to_the_nearest(name, target):
    every = np.arange(256, dtype=np.uint8).view(DTYPES[name])
    assert_same_floats(Compiled(cast("arith.extf", name, "f32", 256), target)(every)[0], every)
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        for source, values in (("f16", halves), ("f64", halves.astype(np.float64))):
            (got,) = Compiled(cast("arith.truncf", source, name, 2**16), target)(values)
            assert_same_floats(got, halves.astype(np.float32).astype(DTYPES[name]))


@pytest.mark.parametrize("count", [1, 3, 4096])
@pytest.mark.parametrize(("name", "spelling"), [("f8E4M3FN", "e4m3"), ("f8E5M2", "e5m2")])
def test_the_hardwares_conversions_overflow_as_the_source_says(name, spelling, count):
    limits = np.float32([448, 464, 480, 57344, 61440, np.inf, 2**-10, 2**-17])
    near = np.concatenate([np.nextafter(limits, 0), limits, np.nextafter(limits, np.inf), [np.nan]])
    values = np.resize(np.concatenate([-near[9:], near]).astype(np.float32), count)
    narrow, widen = (
        Compiled(cast(*each, count), "sm_90")
        for each in (("arith.truncf", "f32", name), ("arith.extf", name, "bf16"))
    )
    assert f"cvt.rn.satfinite.{spelling}x2.f32" in narrow.assembly and f"f16x2.{spelling}x2" in widen.assembly
    with np.errstate(all="ignore"):
        codes = values.astype(DTYPES[name])
    for on in ("kernel.ll", "binary"):
        assert_same_floats(gpucodegen.load(narrow.program.folder.path, on)(values), codes)
        assert_same_floats(gpucodegen.load(widen.program.folder.path, on)(codes), codes)


def test_arithmetic_on_8_bit_floats_is_refused_with_advice():
    text = "func.func @main(%x: f8E5M2) -> f8E5M2 { %y = arith.mulf %x, %x : f8E5M2 return %y : f8E5M2 }"
    with pytest.raises(CompileError, match=r"arith\.mulf is not supported on 8-bit floats; extend them"):
        imported(text)


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "name", "right", "pipeline"),
    [
        ("sm_90", "f8E4M3FN", "nk", "matmul_wgmma"),
        ("sm_90", "f8E5M2", "kn", "matmul_mma_sync"),
        ("sm_89", "f8E4M3FN", "nk", "matmul_mma_sync"),
        ("gfx942", "f8E4M3FNUZ", "nk", "vector_distribute"),
        ("gfx942", "f8E5M2FNUZ", "kn", "vector_distribute"),
        ("gfx950", "f8E4M3FN", "nk", "vector_distribute"),
        ("gfx942", "f8E4M3FN", "nk", "vector_distribute"),
        ("sm_80", "f8E5M2", "kn", "matmul_mma_sync"),
        ("sm_90", "f8E4M3FNUZ", "kn", "matmul_wgmma"),
    ],
)
def test_every_format_uses_the_matrix_units_as_it_is_or_as_f16(target, name, right, pipeline):
    shapes, f = ((70, 400), (48, 400) if right == "nk" else (400, 48)), Function()
    y = f.contract(f"mk,{right}->mn", *(f.argument(shape, name) for shape in shapes), (1, "f32"))
    a, b = (whole_numbers(shape, "f32") for shape in shapes)
    kernel = Compiled(f.returning(y), target)
    kernel.check(
        [a.astype(DTYPES[name]), b.astype(DTYPES[name])], 1 + np.einsum(f"mk,{right}->mn", a, b), exact=True
    )
    assert kernel.pipelines == [pipeline]


@pytest.mark.parametrize(
    ("target", "tuning"),
    [
        ("sm_90", {}),
        ("sm_90", {"loads": ["tma", "registers"]}),
        ("sm_80", {}),
        ("gfx942", {}),
    ],
)
def test_tf32_is_used_on_request_only_and_rounds_to_nearest(target, tuning):
    f, (a, b) = Function(), (random((rows, 72), "f32") for rows in (70, 48))
    a, b = ((x.view(np.uint32) | 1).view(np.float32) for x in (a, b))  # Ties may go either way.
    a[3, 5], b[7, 9] = np.uint32(0x7FFF_FFFF).view(np.float32), np.inf
    source = f.returning(
        f.contract("mk,nk->mn", f.argument(a.shape, "f32"), f.argument(b.shape, "f32"), (0, "f32"))
    )
    Compiled(source, target).check([a, b], a @ b.T)
    kernel = Compiled(
        source, target, {"main_0_reduce": Tuning(**tuning)} if tuning else None, allow_tf32=True
    )
    left, right = (np.ldexp(np.round(np.ldexp(m, 11)), e - 11) for m, e in map(np.frexp, (a, b)))
    assert set(kernel.check([a, b], left @ right.T).pipelines) <= MATRIX_PIPELINES


def test_a_tuning_entry_may_still_load_tf32_for_wgmma_by_cp_async():
    f, (a, b) = Function(), (random((rows, 72), "f32") for rows in (70, 48))
    y = f.contract("mk,nk->mn", f.argument(a.shape, "f32"), f.argument(b.shape, "f32"), (0, "f32"))
    tuning = {"main_0_reduce": Tuning(pipeline="matmul_wgmma", loads=("async", "async"))}
    left, right = ((x.view(np.uint32) >> 13 << 13).view(np.float32) for x in (a, b))
    Compiled(f.returning(y), "sm_90", tuning, allow_tf32=True).check([a, b], left @ right.T)


@pytest.mark.parametrize("target", ["sm_90", "sm_80", "gfx942"])
@pytest.mark.parametrize("weight", ["i8", "i4"])
def test_quantised_weights_are_widened_and_scaled_in_the_products_own_dispatch(target, weight):
    f = Function()
    arrays = whole_numbers((40, 144), "f16"), whole_numbers((72, 144), "i8"), whole_numbers((72,), "f16")
    x, w, scales = (f.argument(a.shape, t) for a, t in zip(arrays, ("f16", weight, "f16"), strict=True))
    w = f.apply("arith.mulf", f.apply("arith.sitofp", w, to="f16"), scales, subscripts="nk,n->nk")
    kernel = Compiled(f.returning(f.contract("mk,nk->mn", x, w, (0, "f32"))), target)
    kernel.check(arrays, arrays[0].astype(np.float32) @ (arrays[1] * arrays[2][:, None]).T)
    assert len(kernel.pipelines) == 1
    assert kernel.pipelines[0] in MATRIX_PIPELINES


@pytest.mark.parametrize("name", DTYPES)
def test_verify_reads_and_rounds_8_bit_floats(name):
    every, halves = np.arange(256, dtype=np.uint8), np.arange(0, 2**16, 7, np.uint16).view(np.float16)
    assert verify_source(cast("arith.extf", name, "f32", 256), "sm_90", inputs=[every])
    assert verify_source(cast("arith.truncf", "f16", name, halves.size), "sm_90", inputs=[halves])


def test_verify_allows_for_tf32_only_where_the_plan_declares_it(tmp_path):
    f = Function()
    y = f.contract("mk,nk->mn", f.argument((40, 72), "f32"), f.argument((48, 72), "f32"), (0, "f32"))
    for name, content in Compiled(f.returning(y), "sm_90", allow_tf32=True).files.items():
        (tmp_path / name).write_bytes(content)
    assert verify_folder(tmp_path)
    assert verify_folder(tmp_path, inputs=[abs(random((rows, 72), "f32")) for rows in (40, 48)])
    plan = tmp_path / "launch.json"
    plan.write_text(plan.read_text().replace('"tf32": true', '"tf32": false'))
    assert not verify_folder(tmp_path)
