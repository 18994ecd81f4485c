"""An index outside its tensor fails an assertion, unless its read is masked off. Proved ones cost nothing."""

import re

import numpy as np
import pytest
from checked import needs_torch_mlir
from compiled import MATRIX_PIPELINES, Compiled, assert_close, imported, whole_numbers

from gpucodegen import UserError

TARGETS = ["cpu", "sm_90", *(pytest.param(each, marks=pytest.mark.long) for each in ("gfx942", "vulkan"))]
TABLE = np.arange(1, 9, dtype=np.float32)
FAR = [-1, 8, 2**32, 2**63 - 1, -(2**63)]
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 7, 8))


def lookup(body, table="tensor<8xf32>", ahead=""):
    """The body makes %v from the index %i, or the position %p."""
    return f"""func.func @main(%t: {table}, %is: tensor<5xi64>) -> tensor<5xf32> {{
      {CONSTANTS} %nine = arith.constant 9.0 : f32
      %n = tensor.dim %t, %c0 : {table}
      %e = tensor.empty() : tensor<5xf32>
      {ahead}
      %r = linalg.map ins(%is : tensor<5xi64>) outs(%e : tensor<5xf32>) (%given: i64, %old: f32) {{
        %i = arith.index_cast %given : i64 to index
        %p = linalg.index 0 : index
        {body.replace("TABLE", table)}
        linalg.yield %v : f32
      }}
      return %r : tensor<5xf32>
    }}"""


def indices(*numbers):
    return np.array(numbers, np.int64)


def failing(source, op):
    line = next(number for number, text in enumerate(source.splitlines(), 1) if op in text)
    return pytest.raises(UserError, match=rf"^source line {line}: .*{re.escape(op)} has an index outside")


def assertions_of(kernel):
    return kernel.plan["functions"][0]["assertions"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_gather_fails_outside_and_works_again_inside(target):
    kernel = Compiled(source := lookup("%v = tensor.extract %t[%i] : TABLE"), target)
    for stray in FAR:
        with failing(source, "tensor.extract"):
            kernel(TABLE, indices(0, 1, 2, 3, stray))
    kernel.check([TABLE, indices(7, 0, 3, 3, 1)], TABLE[[7, 0, 3, 3, 1]], exact=True)


INSIDE = "%in = arith.cmpi ult, %i, %n : index\n"
UNDER_IF = """%v = scf.if %in -> f32 {
  %x = tensor.extract %t[%i] : TABLE
  scf.yield %x : f32
} else { scf.yield %nine : f32 }"""
DROPPED = """%x = tensor.extract %t[%i] : TABLE
%y = math.absf %x : f32
%v = arith.select %in, %y, %nine : f32"""
DROPPED_IN_A_LOOP = f"""%r2 = arith.addi %p, %c1 : index
%w = scf.for %k = %c0 to %r2 step %c1 iter_args(%a = %nine) -> f32 {{
  {DROPPED.replace("%v =", "%u =").replace("%nine", "%a")}
  scf.yield %u : f32
}}
%v = arith.maximumf %w, %w : f32"""
MASKED = pytest.mark.parametrize("read", [UNDER_IF, DROPPED, DROPPED_IN_A_LOOP], ids=["if", "select", "loop"])


@MASKED
@pytest.mark.parametrize("table", ["tensor<8xf32>", "tensor<?xf32>"])
def test_a_read_that_is_masked_off_outside_needs_no_check(read, table):
    kernel = Compiled(lookup(INSIDE + read, table), "cpu")
    kernel.check([TABLE, indices(-1, 0, 7, 8, 2**40)], np.float32([9, 1, 8, 9, 9]), exact=True)
    assert not assertions_of(kernel)


@MASKED
@pytest.mark.parametrize("target", TARGETS)
def test_a_mask_excuses_only_what_it_drops(read, target):
    kernel = Compiled(source := lookup("%in = arith.cmpi sge, %i, %c0 : index\n" + read), target)
    kernel.check([TABLE, indices(-1, 0, 7, -100, 2)], np.float32([9, 1, 8, 9, 3]), exact=True)
    with failing(source, "tensor.extract"):
        kernel(TABLE, indices(-1, 0, 8, 0, 0))


def test_a_value_that_decides_its_own_select_is_not_dropped():
    source = lookup("""%x = tensor.extract %t[%i] : TABLE
                       %big = arith.cmpf ogt, %x, %nine : f32
                       %v = arith.select %big, %x, %nine : f32""")
    with failing(source, "tensor.extract"):
        Compiled(source, "cpu")(TABLE, indices(0, 0, 8, 0, 0))


@pytest.mark.parametrize(
    ("steps", "reference"),
    [
        ("%a = arith.maxsi %i, %c0 : index\n%j = arith.minsi %a, %c7 : index", lambda i: i.clip(0, 7)),
        ("%j = arith.minui %i, %c7 : index", lambda i: np.minimum(i.view(np.uint64), 7)),
        ("%j = arith.andi %i, %c7 : index", lambda i: i & 7),
        ("%j = arith.remui %i, %c8 : index", lambda i: i % 8),
        (
            """%a = arith.index_cast %p : index to i64
               %b = arith.sitofp %a : i64 to f32
               %s = arith.constant 1.7 : f32
               %m = arith.mulf %b, %s : f32
               %k = arith.fptosi %m : f32 to i64
               %j = arith.index_cast %k : i64 to index""",
            lambda _: (np.arange(5) * 1.7).astype(int),
        ),
    ],
    ids=["clamp", "unsigned", "mask", "remainder", "scaled"],
)
def test_an_index_that_cannot_stray_is_not_checked(steps, reference):
    kernel = Compiled(lookup(steps + "\n%v = tensor.extract %t[%j] : TABLE"), "cpu")
    kernel.check([TABLE, given := indices(*FAR)], TABLE[reference(given)], exact=True)
    assert not assertions_of(kernel)


@pytest.mark.parametrize(
    "steps",
    [
        "%a = arith.maxsi %i, %c0 : index\n%j = arith.minsi %a, %c8 : index",
        "%j = arith.minsi %i, %c7 : index",
        "%j = arith.remsi %i, %c8 : index",
        "%a = arith.maxsi %i, %c0 : index\n%b = arith.addi %a, %c1 : index\n%j = arith.minsi %b, %c7 : index",
    ],
    ids=["one too far", "one side", "signed remainder", "wraps round"],
)
def test_an_index_that_only_seems_safe_is_checked(steps):
    source = lookup(steps + "\n%v = tensor.extract %t[%j] : TABLE")
    with failing(source, "tensor.extract"):
        Compiled(source, "cpu")(TABLE, indices(*FAR))


def test_what_sizes_decide_is_checked_before_the_launch():
    source = lookup("%j = arith.addi %p, %c1 : index\n%v = tensor.extract %t[%j] : TABLE", "tensor<?xf32>")
    kernel = Compiled(source, "cpu").check([TABLE[:6], indices(*FAR)], TABLE[1:6], exact=True)
    assert not assertions_of(kernel)
    with failing(source, "tensor.extract") as error:
        kernel(TABLE[:5], indices(*FAR))
    assert str(error.value).endswith("5 along an axis of size 5")


def test_a_gather_on_the_side_not_taken_does_not_fail():
    source = """func.func @main(%t: tensor<8xf32>, %is: tensor<2x1xindex>, %c: i1) -> tensor<2xf32> {
      %r = scf.if %c -> tensor<2xf32> {
        %g = tensor.gather %t[%is] gather_dims([0]) : (tensor<8xf32>, tensor<2x1xindex>) -> tensor<2xf32>
        scf.yield %g : tensor<2xf32>
      } else {
        %z = arith.constant dense<9.0> : tensor<2xf32>
        scf.yield %z : tensor<2xf32>
      }
      return %r : tensor<2xf32>
    }"""
    kernel, stray = Compiled(source, "cpu"), indices([0], [8])
    kernel.check([TABLE, stray, False], np.float32([9, 9]), exact=True)
    with failing(source, "tensor.gather"):
        kernel(TABLE, stray, True)


def replaced(start, stop, value):
    return np.concatenate([TABLE[:start], np.full(stop - start, value, np.float32), TABLE[stop:]])


# The op, the size of its result, its last good offset, and its result at an offset.
WINDOWS = {
    "tensor.extract_slice": (
        "%t[%o] [3] [2] : tensor<8xf32> to tensor<3xf32>",
        3,
        3,
        lambda o: TABLE[o::2][:3],
    ),
    "tensor.insert_slice": (
        "%s into %t[%o] [3] [1] : tensor<3xf32> into tensor<8xf32>",
        8,
        5,
        lambda o: replaced(o, o + 3, 9),
    ),
    "tensor.insert": ("%nine into %t[%o] : tensor<8xf32>", 8, 7, lambda o: replaced(o, o + 1, 9)),
}
# The argument's type, and how it becomes the offset.
OFFSETS = {
    "index": ("index", "%o = affine.apply affine_map<(i) -> (i)>(%given)", np.int64),
    "i32": ("i32", "%o = arith.index_cast %given : i32 to index", np.int32),
    "data": ("tensor<index>", "%o = tensor.extract %given[] : tensor<index>", np.int64),
}


def window_source(op, offset):
    (operands, size, _, _), (type_, conversion, _) = WINDOWS[op], OFFSETS[offset]
    return f"""func.func @main(%t: tensor<8xf32>, %given: {type_}) -> tensor<{size}xf32> {{
      %nine = arith.constant 9.0 : f32
      %s = arith.constant dense<9.0> : tensor<3xf32>
      {conversion}
      %r = {op} {operands}
      return %r : tensor<{size}xf32>
    }}"""


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("op", WINDOWS)
@pytest.mark.parametrize(
    "target", ["cpu", *(pytest.param(t, marks=pytest.mark.long) for t in ("sm_90", "vulkan"))]
)
def test_a_window_must_lie_inside(op, offset, target):
    (_, _, last, reference), dtype = WINDOWS[op], OFFSETS[offset][2]
    kernel = Compiled(source := window_source(op, offset), target)
    for good in (0, last):
        kernel.check([TABLE, dtype(good)], reference(good), exact=True)
    for stray in (-1, last + 1, np.iinfo(dtype).max, np.iinfo(dtype).min):
        with failing(source, op):
            kernel(TABLE, dtype(stray))
    assert bool(assertions_of(kernel)) == (offset == "data")


def test_a_negative_argument_may_give_a_good_offset():
    source = window_source("tensor.extract_slice", "index").replace("-> (i)", "-> (i + 4)")
    Compiled(source, "cpu").check([TABLE, -3], TABLE[1:6:2], exact=True)


def test_an_empty_slice_may_start_anywhere():
    source = """func.func @main(%t: tensor<8xf32>, %like: tensor<?xf32>, %o: index) -> tensor<8xf32> {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %like, %c0 : tensor<?xf32>
      %r = tensor.insert_slice %like into %t[%o] [%n] [1] : tensor<?xf32> into tensor<8xf32>
      return %r : tensor<8xf32>
    }"""
    kernel = Compiled(source, "cpu").check([TABLE, TABLE[:0], 8], TABLE, exact=True)
    with failing(source, "tensor.insert_slice"):
        kernel(TABLE, TABLE[:1], 8)


TOSA_GATHER = """func.func @main(%t: tensor<1x80x64xf16>, %is: tensor<1x64xi32>, %w: tensor<1x64x64xf16>)
    -> tensor<1x64x64xf32> {
  %g = tosa.gather %t, %is : (tensor<1x80x64xf16>, tensor<1x64xi32>) -> tensor<1x64x64xf16>
  %z = arith.constant dense<0.0> : tensor<1x64x64xf32>
  %r = linalg.batch_matmul ins(OPERANDS : tensor<1x64x64xf16>, tensor<1x64x64xf16>)
      outs(%z : tensor<1x64x64xf32>) -> tensor<1x64x64xf32>
  return %r : tensor<1x64x64xf32>
}"""


@pytest.mark.parametrize("is_left", [True, False])
@pytest.mark.parametrize("target", TARGETS)
def test_a_matmul_that_gathers_keeps_its_pipeline_and_its_name(is_left, target):
    kernel = Compiled(source := TOSA_GATHER.replace("OPERANDS", "%g, %w" if is_left else "%w, %g"), target)
    assert [each["name"] for each in kernel.dispatches] == ["main_0_check0", "main_0_batch_matmul"]
    assert target in ("cpu", "vulkan") or kernel.pipelines[1] in MATRIX_PIPELINES
    table, weights = whole_numbers((1, 80, 64), "f16"), whole_numbers((1, 64, 64), "f16")
    rows = np.arange(79, 15, -1, dtype=np.int32)[None]
    gathered = table[:, rows[0]].astype(np.float32)
    assert_close(kernel(table, rows, weights)[0], gathered @ weights if is_left else weights @ gathered)
    with failing(source, "tosa.gather"):
        kernel(table, rows + 1, weights)


def test_a_torch_embedding_is_not_checked_twice():
    asserts = """%low = arith.cmpi sge, %i, %c0 : index
                 cf.assert %low, "too low"
                 %high = arith.cmpi slt, %i, %n : index
                 cf.assert %high, "too high"
              """
    assert "outside" not in imported(lookup(asserts + "%v = tensor.extract %t[%i] : TABLE", "tensor<?xf32>"))


@needs_torch_mlir
@pytest.mark.parametrize("count", [3, pytest.param(40, marks=pytest.mark.long)])
def test_index_put_counts_from_the_end_and_fails_beyond(count):
    updates, places = f"tensor<{count}xf32>", f"tensor<{count}x1xi64>"
    source = f"""func.func @main(%t: tensor<8xf32>, %is: {places}, %u: {updates}) -> tensor<8xf32> {{
      %r = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false)
          ins(%u, %is : {updates}, {places}) outs(%t : tensor<8xf32>) {{
      ^bb0(%new: f32, %old: f32):
        tm_tensor.yield %new : f32
      }} -> tensor<8xf32>
      return %r : tensor<8xf32>
    }}"""
    kernel, nines = Compiled(source, "cpu"), np.full(count, 9, np.float32)
    where = np.full((count, 1), -8)
    kernel.check([TABLE, where, nines], replaced(0, 1, 9), exact=True)
    for where[-1] in (8, -9):
        with failing(source, "tm_tensor.scatter"):
            kernel(TABLE, where, nines)


NORMALIZED_LOOKUP = """#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%t: tensor<8x384xf32>, %is: tensor<?x1xindex>) -> tensor<?x384xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %is, %c0 : tensor<?x1xindex>
  %x = tensor.gather %t[%is] gather_dims([0]) : (tensor<8x384xf32>, tensor<?x1xindex>) -> tensor<?x384xf32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?x384xf32>) outs(%zeros : tensor<?xf32>)
    dimensions = [1]
  %spread = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %sum : tensor<?x384xf32>, tensor<?xf32>) outs(%zeros : tensor<?xf32>) {
  ^bb0(%v: f32, %s: f32, %so_far: f32):
    %d = arith.subf %v, %s : f32
    %a = math.absf %d : f32
    %more = arith.addf %a, %so_far : f32
    linalg.yield %more : f32
  } -> tensor<?xf32>
  %r = linalg.generic {indexing_maps = [#row, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sum, %spread : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?x384xf32>) {
  ^bb0(%s: f32, %by: f32, %v: f32):
    %d = arith.subf %v, %s : f32
    %q = arith.divf %d, %by : f32
    linalg.yield %q : f32
  } -> tensor<?x384xf32>
  return %r : tensor<?x384xf32>
}"""


def test_a_reduction_that_asserts_may_have_two_readers():
    table, rows = whole_numbers((8, 384), "f32"), indices([7], [0], [3])
    centred = table[rows[:, 0]] - table[rows[:, 0]].sum(1, keepdims=True)
    kernel = Compiled(NORMALIZED_LOOKUP, "cpu").check(
        [table, rows], centred / abs(centred).sum(1, keepdims=True)
    )
    with failing(NORMALIZED_LOOKUP, "tensor.gather"):
        kernel(table, rows + 1)
