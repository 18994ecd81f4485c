"""torch-mlir's scan, scatter, sort and topk, against NumPy."""

import numpy as np
import pytest
from checked import needs_torch_mlir, verdict_on, verified
from compiled import VENDORS, Compiled, imported, random, whole_numbers
from programs import DYNAMIC, tensor_type

from gpucodegen.errors import CompileError

pytestmark = [needs_torch_mlir, pytest.mark.long]


def scan(shape, element, axis, body, inclusive=True):
    whole, last = tensor_type(shape, element), tensor_type(shape[:axis] + shape[axis + 1 :], element)
    return f"""func.func @main(%x: {whole}, %first: {last}) -> ({whole}, {last}) {{
      %r:2 = tm_tensor.scan dimension({axis}) inclusive({str(inclusive).lower()})
          ins(%x : {whole}) outs(%x, %first : {whole}, {last}) {{
        ^bb0(%total: {element}, %term: {element}):
          %next = {body} : {element}
          tm_tensor.yield %next : {element}
      }} -> {whole}, {last}
      return %r#0, %r#1 : {whole}, {last}
    }}"""


def sort(shape, element, axis, comparison):
    keys, others = tensor_type(shape, element), tensor_type(shape, "i32")
    return f"""func.func @main(%keys: {keys}, %others: {others}) -> ({keys}, {others}) {{
      %r:2 = tm_tensor.sort dimension({axis}) outs(%keys, %others : {keys}, {others}) {{
        ^bb0(%a: {element}, %b: {element}, %c: i32, %d: i32):
          %stays = {comparison}, %a, %b : {element}
          tm_tensor.yield %stays : i1
      }} -> {keys}, {others}
      return %r#0, %r#1 : {keys}, {others}
    }}"""


def scatter(rows, count, body):
    target, at, updates = f"tensor<{rows}x3xf32>", f"tensor<{count}x1xi64>", f"tensor<{count}x1x3xf32>"
    return f"""func.func @main(%x: {target}, %at: {at}, %updates: {updates}) -> {target} {{
      %r = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false)
          ins(%updates, %at : {updates}, {at}) outs(%x : {target}) {{
        ^bb0(%new: f32, %old: f32):
          %next = {body} : f32
          tm_tensor.yield %next : f32
      }} -> {target}
      return %r : {target}
    }}"""


def test_a_scan_of_any_length_from_one_build():
    kernel = Compiled(scan((2, DYNAMIC), "i32", 1, "arith.addi %term, %total"), "gfx942")
    assert verdict_on(kernel, [random((2, 300), "i32"), np.int32([1, 2])])
    for length in (1, 16, 17, 8193):
        sums = np.cumsum(x := random((2, length), "i32"), 1, dtype=np.int32)
        kernel.check([x, np.int32([1, 2])], sums, sums[:, -1])
    kernel.check([x[:, :0], np.int32([1, 2])], x[:, :0], np.int32([1, 2]))


def test_an_exclusive_scan_down_the_columns_starts_from_its_accumulator_and_is_parallel():
    x, first = whole_numbers((1100, 5), "f32"), np.arange(5, dtype=np.float32)
    sums = np.cumsum(np.vstack([first, x[:-1]]), 0)
    kernel = verified(scan(x.shape, "f32", 0, "arith.addf %total, %term", inclusive=False), "sm_90")
    kernel.check([x, first], sums, sums[-1], exact=True)
    assert "scan" in kernel.pipelines


@pytest.mark.parametrize(
    ("element", "op", "ufunc"),
    [("i8", "subi", np.subtract), ("i1", "xori", np.logical_xor), ("f16", "maximumf", np.maximum)],
)
def test_a_scan_takes_any_body(element, op, ufunc):
    x = random((100,), element)
    running = ufunc.accumulate(x, dtype=x.dtype)
    kernel = verified(scan(x.shape, element, 0, f"arith.{op} %total, %term"), "gfx942")
    kernel.check([x, x[0]], running, running[-1], exact=True)


@pytest.mark.parametrize("target", VENDORS)
def test_a_sort_of_any_length_is_stable(target):
    kernel = verified(sort((2, DYNAMIC), "i8", 1, "arith.cmpi sge"), target)
    for length in (0, 1, 64, 65, 257, 1100):
        keys, others = random((2, length), "i8"), random((2, length), "i32")
        order = np.argsort(-keys.astype(int), 1, kind="stable")
        kernel.check([keys, others], *(np.take_along_axis(each, order, 1) for each in (keys, others)))


@pytest.mark.parametrize("length", [9, 300])
def test_a_sort_puts_nan_last_as_pytorch_does(length):
    keys, others = whole_numbers((length, 2), "f32"), random((length, 2), "i32")
    keys[1::4] = np.nan
    order = np.argsort(keys, 0, kind="stable")
    kernel = verified(sort(keys.shape, "f32", 0, "arith.cmpf ole"), "sm_90", [keys, others])
    kernel.check([keys, others], *(np.take_along_axis(each, order, 0) for each in (keys, others)), exact=True)


def test_topk_breaks_ties_by_position():
    source = """func.func @main(%x: tensor<4x30xf32>) -> (tensor<4x3xf32>, tensor<4x3xi32>) {
      %worst = arith.constant dense<0xFF800000> : tensor<4x3xf32>
      %none = arith.constant dense<2147483647> : tensor<4x3xi32>
      %r:2 = tm_tensor.topk dimension(1) ins(%x : tensor<4x30xf32>)
          outs(%worst, %none : tensor<4x3xf32>, tensor<4x3xi32>) {
        ^bb0(%a: f32, %b: f32):
          %better = arith.cmpf ogt, %a, %b : f32
          tm_tensor.yield %better : i1
      } -> tensor<4x3xf32>, tensor<4x3xi32>
      return %r#0, %r#1 : tensor<4x3xf32>, tensor<4x3xi32>
    }"""
    x = whole_numbers((4, 30), "f32")
    x[0] = -np.inf
    order = np.argsort(-x, 1, kind="stable")[:, :3]
    verified(source, "gfx942", [x]).check([x], np.take_along_axis(x, order, 1), order.astype(np.int32))


@pytest.mark.parametrize(("target", "rows", "count"), [("sm_90", 11, 20), ("gfx942", DYNAMIC, DYNAMIC)])
def test_a_scatter_applies_its_updates_in_order(target, rows, count):
    kernel = verified(scatter(rows, count, "arith.subf %new, %old"), target)
    for length in [count] if count != DYNAMIC else (0, 1, 700):
        x, updates = random((11, 3), "f32"), random((length, 1, 3), "f32")
        at = np.random.default_rng(length).integers(-11, 11, (length, 1))
        expected = x.copy()
        for (row,), (update,) in zip(at, updates, strict=True):
            expected[row] = update - expected[row]
        kernel.check([x, at, updates], expected, exact=True)
    assert "atom" not in kernel.assembly


@pytest.mark.parametrize(("element", "mask_type", "scale"), [("f16", "i1", None), ("f32", "f32", 0.7)])
def test_attention_is_one_dispatch_and_gives_zeros_for_a_masked_row(element, mask_type, scale):
    source = f"""!t = tensor<2x20x16x{element}>
    func.func @main(%q: !t, %k: !t, %v: !t, %mask: tensor<2x20x20x{mask_type}>) -> !t {{
      %r = tm_tensor.attention {f"{{scale = {scale} : f64}}" if scale else ""}
        ins(%q, %k, %v, %mask : !t, !t, !t, tensor<2x20x20x{mask_type}>) outs(%q : !t) -> !t
      return %r : !t
    }}"""
    q, k, v = (random((2, 20, 16), element, seed) for seed in range(3))
    visible = np.stack([np.tri(20, k=-1, dtype=bool)] * 2)
    powers = np.exp(q.astype(float) @ k.astype(float).mT * (scale or 0.25)) * visible
    mask = visible if mask_type == "i1" else np.where(visible, 0, -np.inf).astype(np.float32)
    kernel = verified(source, "gfx942", [q, k, v, mask])
    kernel.check([q, k, v, mask], powers @ v / np.maximum(powers.sum(2, keepdims=True), 1e-300))
    assert len(kernel.dispatches) == 1


def test_the_torch_dialect_is_lowered_first():
    source = """func.func @main(%x: !torch.vtensor<[9],f32>) -> !torch.vtensor<[9],f32> {
      %y = torch.aten.relu %x : !torch.vtensor<[9],f32> -> !torch.vtensor<[9],f32>
      return %y : !torch.vtensor<[9],f32>
    }"""
    Compiled(source, "sm_90").check([x := random((9,), "f32")], np.maximum(x, 0))


def test_an_error_has_its_line():
    with pytest.raises(CompileError, match="correct the MLIR") as caught:
        imported(scan((9,), "f32", 0, "arith.addi %total, %term"))
    assert caught.value.where[0] == 5
