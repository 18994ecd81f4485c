"""Updates write only what is new, in the buffer of the tensor that they update wherever that is safe."""

import re
from pathlib import Path

import numpy as np
import pytest
from checked import needs_jax, needs_torch_mlir, verdict_on
from compiled import Compiled, assert_identical, random, whole_numbers
from programs import Function, tensor_type
from updating import IN_PLACE, added, appended, index_copy, projected

from gpucodegen import UserError
from gpucodegen.runtime.plan import every_step

SERVING = Path(__file__).parents[2] / "cases" / "serving"
LONG = pytest.mark.long
TARGETS = ["sm_90", pytest.param("gfx942", marks=LONG), "cpu"]
CACHE = (2, 48, 64)


def work_of(kernel):
    """Each launch as the last of its buffers but the status, and each copy as its two."""
    steps = [s for s in every_step(kernel.plan["functions"][0]["steps"]) if s["kind"] in ("launch", "copy")]
    return [
        (s["source"], s["target"]) if s["kind"] == "copy" else [b for b in s["buffers"] if b != "status"][-1]
        for s in steps
    ]


def marked(source, *results):
    """With the first arguments in place."""
    for number, result in enumerate(results):
        source = re.sub(rf"(%arg{number}: tensor<\w+>)", rf"\1 {{gcg.in_place = {result}}}", source, count=1)
    return source


def with_rows(cache, at, new):
    result = cache.copy()
    result[:, at : at + new.shape[1]] = new
    return result


def passes(kernel, inputs=None):
    verdict = verdict_on(kernel, inputs)
    assert str(verdict).startswith("passed"), verdict


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("rows", [3, pytest.param("?", marks=LONG)])
def test_new_rows_go_into_the_callers_array(target, rows):
    kernel = Compiled(appended(CACHE, rows, "bf16"), target)
    assert set(work_of(kernel)) == {"arg0"} and not kernel.plan["functions"][0]["temporaries"]
    assert set(kernel.pipelines) <= {"vectorize", "cpu_vectorize"}
    cache, new = random(CACHE, "bf16"), random((2, 3, 64), "bf16")
    expected = with_rows(cache, 45, new)
    assert kernel(cache, np.int64(45), new)[0] is cache
    assert_identical(cache, expected)
    for outside in (46, -1, 2**62):
        with pytest.raises(UserError, match="insert_slice has an index outside"):
            kernel(cache, np.int64(outside), -new)
        assert_identical(cache, expected)


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_a_position_that_cannot_be_looked_up_overwrites_no_other_row(target):
    make = """%slot = tensor.extract %pages[%token] : tensor<4xi64>
      %at = arith.index_cast %slot : i64 to index"""
    source = appended(CACHE, 1, make=make, arguments="%pages: tensor<4xi64>, %new: tensor<2x1x64xf32>")
    kernel = Compiled(source.replace("%at =", "%token =", 1), target)
    cache, pages, new = random(CACHE, "f32"), np.array([9, 7, 5, 3]), random((2, 1, 64), "f32")
    expected = with_rows(cache, 5, new)
    kernel.check([cache, np.int64(2), pages, new], expected, exact=True)
    with pytest.raises(UserError, match="extract has an index outside"):
        kernel(cache, np.int64(4), pages, -new)
    assert_identical(cache, expected)


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
@pytest.mark.parametrize("rows", ["6", "?"])
def test_an_update_may_be_a_reduction_that_must_go_in_order(target, rows):
    source = f"""
    func.func @main(%all: tensor<5000xf32> {{gcg.in_place = 0}}, %at: index, %x: tensor<{rows}x5xf32>)
        -> tensor<5000xf32> {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : tensor<{rows}x5xf32>
      %one = arith.constant 1.0 : f32
      %empty = tensor.empty({"%n" * (rows == "?")}) : tensor<{rows}xf32>
      %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<{rows}xf32>) -> tensor<{rows}xf32>
      %new = linalg.reduce ins(%x : tensor<{rows}x5xf32>) outs(%ones : tensor<{rows}xf32>) dimensions = [1]
        (%in: f32, %total: f32) {{
          %next = arith.subf %in, %total : f32
          linalg.yield %next : f32
        }}
      %y = tensor.insert_slice %new into %all[%at] [{rows.replace("?", "%n")}] [1]
        : tensor<{rows}xf32> into tensor<5000xf32>
      return %y : tensor<5000xf32>
    }}"""
    x, expected = np.arange(30, dtype=np.float32).reshape(6, 5), np.zeros(5000, np.float32)
    expected[7:13] = x @ np.float32([1, -1, 1, -1, 1]) - 1
    Compiled(source, target).check([np.zeros(5000, np.float32), np.int64(7), x], expected, exact=True)


def test_an_unmarked_update_starts_from_a_copy():
    kernel = Compiled(appended(CACHE, 1, mark=""), "sm_90")
    assert work_of(kernel) == [("arg0", "out0"), "out0"]
    cache, new = random(CACHE, "f32"), random((2, 1, 64), "f32")
    kernel.check([cache, np.int64(7), new], with_rows(cache, 7, new), exact=True)
    assert_identical(cache, random(CACHE, "f32"))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("kv_update", marks=needs_jax),
        pytest.param("kv_scatter", marks=needs_jax),
        pytest.param("torch_kv_index_copy", marks=needs_torch_mlir),
    ],
)
def test_an_exported_cache_update_is_one_launch_of_wide_stores(name):
    source = (SERVING / f"{name}.mlir").read_text()
    kernel = Compiled(source if "aliasing" in source else marked(source, 0), "sm_90")
    assert work_of(kernel) == ["arg0"] and kernel.dispatches[0]["grid"] == [1, 1, 1]
    assert "st.global.v4.b32" in kernel.assembly and "st.global.b16" not in kernel.assembly
    passes(kernel)


@needs_torch_mlir
@pytest.mark.parametrize("target", TARGETS)
def test_the_last_of_equal_indices_wins_and_a_stray_one_harms_nothing(target):
    kernel = Compiled(index_copy(20, 5, 32), target)
    assert work_of(kernel)[-1] == "arg0" and len(work_of(kernel)) <= 2
    cache, new = random((20, 32), "f32"), random((5, 1, 32), "f32")
    expected = cache.copy()
    expected[[7, 19, 3]] = new[[3, 4, 2], 0]
    arguments = [cache, np.array([[7], [-1], [3], [-13], [19]]), new]
    kernel.check(arguments, expected, exact=True)
    passes(kernel, arguments)
    with pytest.raises(UserError, match="scatter has an index outside"):
        kernel(cache, np.array([[20], [-21], [3], [7], [19]]), new)
    assert_identical(cache, expected)


@needs_torch_mlir
@LONG
def test_too_many_indices_to_compare_are_sorted():
    kernel = Compiled(index_copy(50, 5000, 1), "cpu")
    cache, new = random((50, 1), "f32"), random((5000, 1, 1), "f32")
    at, expected = np.random.default_rng(0).integers(0, 40, (5000, 1)), cache.copy()
    for row, value in zip(at, new, strict=True):
        expected[row] = value
    assert len(kernel.dispatches) > 2
    kernel.check([cache, at, new], expected, exact=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("rows", "element"), [(72, "f16"), pytest.param(1, "f16", marks=LONG), (5, "f32")])
def test_a_projection_writes_straight_into_the_cache(target, rows, element):
    kernel = Compiled(projected(rows, element), target)
    assert work_of(kernel) == ["arg0"]
    assert kernel.pipelines[0] not in ("distribute", "base", "cpu_scalar")
    cache, x, w = (whole_numbers(shape, element) for shape in ((1, 160, 64), (rows, 64), (64, 64)))
    kernel.check([cache, np.int64(11), x, w], with_rows(cache, 11, (x @ w)[None]))


def test_a_later_reader_takes_the_new_cache_and_an_update_waits_for_readers_of_the_old():
    whole, sums = tensor_type(CACHE, "f32"), "tensor<2x64xf32>"

    def summed(name, of):
        return f"""{name} = linalg.reduce {{arith.addf}} ins({of} : {whole}) outs(%zeros : {sums})
            dimensions = [1]\n"""

    zeros = f"%zeros = arith.constant dense<0.0> : {sums}\n"
    cache, new = whole_numbers(CACHE, "f32"), whole_numbers((2, 1, 64), "f32")
    expected = with_rows(cache, 5, new)
    for read, order, total in (("%updated", ["arg0", "out0"], expected), ("%cache", ["out0", "arg0"], cache)):
        kernel = Compiled(appended(CACHE, 1, after=zeros + summed("%s", read), more=[("%s", sums)]), "sm_90")
        assert work_of(kernel) == order
        kernel.check([cache.copy(), np.int64(5), new], expected, total.sum(1))


def test_an_old_value_that_is_needed_beside_the_new_is_kept():
    whole = tensor_type(CACHE, "f32")
    source = appended(CACHE, 1, after=f"%d = arith.subf %updated, %cache : {whole}", more=[("%d", whole)])
    cache, new = random(CACHE, "f32"), random((2, 1, 64), "f32")
    expected = with_rows(cache, 5, new)
    Compiled(source, "sm_90").check([cache.copy(), np.int64(5), new], expected, expected - cache, exact=True)


def test_rows_that_move_within_the_cache_go_by_way_of_a_small_temporary():
    make = f"%new = tensor.extract_slice %cache[0, 2, 0] [2, 8, 64] [1, 1, 1] : {tensor_type(CACHE, 'f32')}"
    kernel = Compiled(appended(CACHE, 8, make=f"{make} to tensor<2x8x64xf32>", arguments="%u: f32"), "sm_90")
    assert work_of(kernel) == ["tmp0", "arg0"]
    assert kernel.plan["functions"][0]["temporaries"][0]["bytes"] == 2 * 8 * 64 * 4
    cache = random(CACHE, "f32")
    kernel.check([cache, np.int64(5), 0.0], with_rows(cache, 5, cache[:, 2:10]), exact=True)


def test_a_chain_of_updates_and_one_through_a_view_stay_in_the_argument():
    whole, layer, row = "tensor<3x9x8xf32>", "tensor<9x8xf32>", "tensor<8xf32>"
    source = f"""func.func @main(%c: {whole}{IN_PLACE}, %x: {row}, %y: {row}) -> {whole} {{
      %a = tensor.insert_slice %x into %c[0, 4, 0] [1, 1, 8] [1, 1, 1] : {row} into {whole}
      %old = tensor.extract_slice %a[2, 0, 0] [1, 9, 8] [1, 1, 1] : {whole} to {layer}
      %new = tensor.insert_slice %y into %old[5, 0] [1, 8] [1, 1] : {row} into {layer}
      %b = tensor.insert_slice %new into %a[2, 0, 0] [1, 9, 8] [1, 1, 1] : {layer} into {whole}
      return %b : {whole}
    }}"""
    kernel, cache, x = Compiled(source, "sm_90"), random((3, 9, 8), "f32"), random((8,), "f32")
    assert work_of(kernel) == ["arg0", "arg0"]
    expected = cache.copy()
    expected[0, 4], expected[2, 5] = x, -x
    kernel.check([cache, x, -x], expected, exact=True)


@pytest.mark.parametrize("reads_the_old", [False, True])
def test_a_cache_stays_in_its_argument_across_a_loop(reads_the_old):
    whole, row = "tensor<6x8xf32>", "tensor<8xf32>"
    source = f"""func.func @main(%c: {whole}{IN_PLACE}, %x: {row}) -> ({whole}, {row}) {{
      %one = arith.constant 1 : index
      %four = arith.constant 4 : index
      %a = tensor.insert_slice %x into %c[0, 0] [1, 8] [1, 1] : {row} into {whole}
      %b, %z = scf.for %i = %one to %four step %one iter_args(%old = %a, %y = %x) -> ({whole}, {row}) {{
        %twice = arith.addf %y, %y : {row}
        %new = tensor.insert_slice %twice into %old[%i, 0] [1, 8] [1, 1] : {row} into {whole}
        scf.yield %new, %twice : {whole}, {row}
      }}
      %first = tensor.extract_slice {"%c" if reads_the_old else "%b"}[0, 0] [1, 8] [1, 1] : {whole} to {row}
      return %b, %first : {whole}, {row}
    }}"""
    kernel, cache, x = Compiled(source, "sm_90"), random((6, 8), "f32"), random((8,), "f32")
    sizes = {each["bytes"] for each in kernel.plan["functions"][0]["temporaries"]}
    assert (6 * 8 * 4 in sizes) == reads_the_old
    expected = np.concatenate([[x, 2 * x, 4 * x, 8 * x], cache[4:]])
    kernel.check([cache, x], expected, cache[0].copy() if reads_the_old else x, exact=True)


@pytest.mark.parametrize(("test", "rows"), [("eq", slice(2, 3)), ("slt", slice(2)), ("ne", [0, 1, 3])])
def test_a_choice_by_position_is_an_update_if_it_picks_a_box(test, rows):
    f = Function()
    cache, new = f.argument((4, 8), "f32"), f.argument((8,), "f32")
    body = f"""%i = linalg.index 0 : index
      %c = arith.cmpi {test}, %i, {f.constant(2, "index")} : index
      %y = arith.select %c, %x1, %x0 : f32
      linalg.yield %y : f32"""
    kernel = Compiled(marked(f.returning(f.generic("ij,j->ij", [cache, new], body, (0, "f32"))), 0), "sm_90")
    assert (b"gcg.updated" in kernel.files["0-import.mlir"]) == (test != "ne")
    cache, new = random((4, 8), "f32"), random((8,), "f32")
    expected = cache.copy()
    expected[rows] = new
    kernel.check([cache, new], expected, exact=True)


def test_a_product_is_updated_where_it_lies():
    source = """func.func @main(%a: tensor<64x64xf32>, %x: tensor<64xf32>) -> tensor<64x64xf32> {
      %zero = arith.constant dense<0.0> : tensor<64x64xf32>
      %p = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zero : tensor<64x64xf32>)
        -> tensor<64x64xf32>
      %y = tensor.insert_slice %x into %p[0, 9] [64, 1] [1, 1] : tensor<64xf32> into tensor<64x64xf32>
      return %y : tensor<64x64xf32>
    }"""
    kernel, a, x = Compiled(source, "cpu"), whole_numbers((64, 64), "f32"), random((64,), "f32")
    assert work_of(kernel) == ["out0", "out0"]
    kernel.check([a, x], np.where(np.arange(64) == 9, x[:, None], a @ a))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shape", [(), (5,), (33, 100)])
def test_an_elementwise_update_overwrites_its_argument(target, shape):
    kernel = Compiled(added(shape), target)
    assert work_of(kernel) == ["arg0"]
    passes(kernel)


@pytest.mark.parametrize("target", TARGETS)
def test_an_optimisers_step_needs_no_temporary(target):
    f = Function()
    weight, momentum, gradient = (f.argument((40, 36), "f32") for _ in range(3))
    moved = f.apply("arith.subf", weight, momentum)
    results = f.apply("arith.negf", gradient), moved, f.apply("arith.addf", gradient, momentum)
    kernel = Compiled(marked(f.returning(*results), 1, 0), target)
    assert not kernel.plan["functions"][0]["temporaries"]
    w, m, g = (random((40, 36), "f32", seed) for seed in range(3))
    kernel.check([w.copy(), m.copy(), g], -g, w - m, g + m, exact=True)
    passes(kernel)


@pytest.mark.parametrize("target", TARGETS)
def test_a_product_accumulates_into_its_argument(target):
    f = Function()
    total, a, b = (f.argument(shape, "f32") for shape in ((70, 40), (70, 600), (600, 40)))
    kernel = Compiled(marked(f.returning(f.contract("ik,kj->ij", a, b, total)), 0), target)
    assert work_of(kernel) == ["arg0"]
    c, a, b = (whole_numbers(each.shape, "f32") for each in (total, a, b))
    kernel.check([c, a, b], c + a @ b)


def test_an_argument_that_other_threads_read_is_written_last():
    f = Function()
    x = f.argument((40, 40), "f32")
    kernel = Compiled(marked(f.returning(f.apply("arith.addf", x, f.transpose(x, (1, 0)))), 0), "sm_90")
    assert work_of(kernel) == ["tmp0", ("tmp0", "arg0")]
    x = random((40, 40), "f32")
    kernel.check([x], x + x.T, exact=True)


def test_an_overwrite_and_the_same_code_without_one_stay_two_dispatches():
    t = "tensor<100xf32>"

    def plus_lookup(x):
        return f"""linalg.map ins({x}, %at : {t}, tensor<100xindex>) outs({x} : {t})
          (%a: f32, %i: index, %unused: f32) {{
            %b = tensor.extract %table[%i] : {t}
            %sum = arith.addf %a, %b : f32
            linalg.yield %sum : f32
          }}"""

    source = f"""func.func @main(%x: {t}{IN_PLACE}, %table: {t}, %at: tensor<100xindex>) -> ({t}, {t}) {{
      %y = {plus_lookup("%x")}
      %z = {plus_lookup("%y")}
      return %y, %z : {t}, {t}
    }}"""
    x, table = random((100,), "f32"), random((100,), "f32", 1)
    for count, fuses in (2, False), (1, True):
        kernel = Compiled(source, "sm_90", multi_output_fusion=fuses)
        assert len(kernel.dispatches) == count
        kernel.check([x.copy(), table, np.arange(100)], x + table, x + table + table, exact=True)
