"""Loops and branches around tensor ops, and data-dependent control flow."""

from pathlib import Path

import numpy as np
import pytest
from checked import verdict_on, verified
from compiled import VENDORS, Compiled, imported, random

from gpucodegen.errors import CompileError, UserError
from gpucodegen.runtime.plan import every_step

both_vendors = pytest.mark.parametrize("target", VENDORS)

NUMBERS = "".join(f"%c{number} = arith.constant {number} : index\n" for number in range(9))
SQUARE = "tensor<8x8xf32>"


def function(arguments, results, body):
    return f"func.func @main({arguments}) -> ({results}) {{\n{NUMBERS}{body}\n}}".replace("!t", SQUARE)


def steps(kernel, kind):
    return [step for step in every_step(kernel.plan["functions"][0]["steps"]) if step["kind"] == kind]


FIBONACCI = function(
    "%a: !t, %b: !t, %low: i32, %high: i32, %step: i32",
    "!t, !t, i32",
    """%zero = arith.constant 0 : i32
    %r:3 = scf.for %i = %low to %high step %step iter_args(%x = %a, %y = %b, %n = %zero)
        -> (!t, !t, i32) : i32 {
      %sum = arith.addf %x, %y : !t
      %m = arith.addi %n, %i : i32
      scf.yield %y, %sum, %m : !t, !t, i32
    }
    return %r#0, %r#1, %r#2 : !t, !t, i32""",
)


@both_vendors
def test_scalar_arguments_bound_a_loop_whose_values_change_places(target):
    kernel, a, b = verified(FIBONACCI, target), random((8, 8), "f32"), random((8, 8), "f32", 1)
    for bounds in ((0, 5, 1), (-4, 7, 3), (3, 3, 1), (5, -5, 2)):
        x, y = a, b
        for _ in range(*bounds):
            x, y = y, x + y
        kernel.check([a, b, *bounds], x, y, np.int32(sum(range(*bounds))), exact=True)


def test_a_prepared_call_starts_afresh_each_time():
    ones = np.ones((8, 8), np.float32)
    call = Compiled(FIBONACCI, "gfx942").program.prepare(ones, ones, 0, 4, 1)
    for _ in range(2):
        call.launch()
        assert [each.flat[0] for each in call.results()] == [5, 8, 6]


TILED = function(
    "%x: tensor<?x6xf32>",
    "tensor<?x6xf32>",
    """%n = tensor.dim %x, %c0 : tensor<?x6xf32>
    %empty = tensor.empty(%n) : tensor<?x6xf32>
    %step = arith.constant 64 : index
    %r = scf.for %i = %c0 to %n step %step iter_args(%all = %empty) -> tensor<?x6xf32> {
      %rows = affine.min affine_map<(i)[n] -> (64, n - i)>(%i)[%n]
      %part = tensor.extract_slice %x[%i, 0] [%rows, 6] [1, 1] : tensor<?x6xf32> to tensor<?x6xf32>
      %negated = arith.negf %part : tensor<?x6xf32>
      %next = tensor.insert_slice %negated into %all[%i, 0] [%rows, 6] [1, 1]
        : tensor<?x6xf32> into tensor<?x6xf32>
      scf.yield %next : tensor<?x6xf32>
    }
    return %r : tensor<?x6xf32>""",
)


@both_vendors
def test_a_loop_over_tiles_copies_only_each_tile_and_never_waits(target):
    kernel = verified(TILED, target)
    for rows in (0, 1, 64, 131):
        x = random((rows, 6), "f32")
        kernel.check([x], -x, exact=True)
    assert [step["offset"] for step in steps(kernel, "copy")] == ["1536 * trip0"]
    assert [each["bytes"] for each in kernel.plan["functions"][0]["temporaries"]] == [64 * 6 * 4]
    assert not steps(kernel, "read")


def test_a_slice_that_some_trip_would_overrun_is_refused_before_any_launch(monkeypatch):
    kernel = Compiled(TILED.replace("(64, n - i)", "(64, n)"), "gfx942")
    monkeypatch.setattr(kernel.program.device, "bind", None)
    with pytest.raises(UserError, match=r"its slice to end inside the tensor, but has .* = 128 and .* = 100"):
        kernel(random((100, 6), "f32"))


def test_nested_loops_keep_what_was_computed_before_them_and_compute_it_once():
    source = function(
        "%x: !t, %w: !t",
        "!t",
        """%kept = math.exp %w : !t
        %outer = scf.for %i = %c1 to %c4 step %c1 iter_args(%a = %x) -> !t {
          %mixed = linalg.matmul ins(%a, %kept : !t, !t) outs(%x : !t) -> !t
          %bent = math.tanh %mixed : !t
          %inner = scf.for %j = %c0 to %i step %c1 iter_args(%b = %bent) -> !t {
            %column = tensor.extract_slice %b[0, %j] [8, 1] [1, 1] : !t to tensor<8x1xf32>
            %moved = tensor.insert_slice %column into %b[0, %i] [8, 1] [1, 1] : tensor<8x1xf32> into !t
            %sum = arith.addf %moved, %bent : !t
            scf.yield %sum : !t
          }
          scf.yield %inner : !t
        }
        %r = arith.mulf %outer, %kept : !t
        return %r : !t""",
    )
    x, w = random((8, 8), "f32") / 8, random((8, 8), "f32", 1) - 2
    a = x
    for i in range(1, 4):
        a = bent = np.tanh(a @ np.exp(w) + x)
        for j in range(i):
            a = a.copy()
            a[:, i] = a[:, j]
            a = a + bent
    verified(source, "sm_90", [x, w]).check([x, w], a * np.exp(w))
    assert imported(source).count("math.exp") == 1


HALVING = function(
    "%x: !t",
    "!t, index, f32",
    """%r:3 = scf.while (%a = %x, %n = %c0) : (!t, index) -> (index, !t, f32) {
      %zero = arith.constant dense<0.0> : tensor<f32>
      %sizes = math.absf %a : !t
      %most = linalg.reduce {arith.maximumf} ins(%sizes : !t) outs(%zero : tensor<f32>) dimensions = [0, 1]
      %largest = tensor.extract %most[] : tensor<f32>
      %limit = arith.constant 0.25 : f32
      %goes_on = arith.cmpf ogt, %largest, %limit : f32
      scf.condition(%goes_on) %n, %a, %largest : index, !t, f32
    } do {
    ^bb0(%m: index, %b: !t, %unused: f32):
      %half = arith.constant dense<0.5> : !t
      %halved = arith.mulf %b, %half : !t
      %next = arith.addi %m, %c1 : index
      scf.yield %halved, %next : !t, index
    }
    return %r#1, %r#0, %r#2 : !t, index, f32""",
)


@both_vendors
def test_data_decides_when_a_while_loop_ends(target):
    kernel = verified(HALVING, target)
    for largest, trips in ((0.25, 0), (0.3, 1), (100, 9)):
        x = np.linspace(-largest, 0.1, 64, dtype=np.float32).reshape(8, 8)
        kernel.check([x], x / 2**trips, np.int64(trips), np.float32(largest / 2**trips), exact=True)


def test_a_while_loop_that_counts_is_counted_by_the_host():
    source = function(
        "%x: !t",
        "!t, index",
        """%r:2 = scf.while (%a = %x, %n = %c1) : (!t, index) -> (!t, index) {
          %twice = arith.addf %a, %a : !t
          %goes_on = arith.cmpi slt, %n, %c8 : index
          scf.condition(%goes_on) %twice, %n : !t, index
        } do {
        ^bb0(%b: !t, %m: index):
          %next = arith.addi %c3, %m : index
          %negated = arith.negf %b : !t
          scf.yield %negated, %next : !t, index
        }
        return %r#0, %r#1 : !t, index""",
    )
    x = random((8, 8), "f32")
    kernel = verified(source, "gfx942").check([x], x * -16, np.int64(10), exact=True)
    assert [step.get("count") for step in steps(kernel, "loop")] == [3]
    assert not steps(kernel, "read")


def test_one_value_may_be_carried_in_two_places():
    source = function(
        "%x: !t, %w: !t",
        "!t",
        """%r:2 = scf.while (%a = %w, %b = %x, %n = %c0) : (!t, !t, index) -> (!t, index) {
          %sum = linalg.matmul ins(%b, %w : !t, !t) outs(%a : !t) -> !t
          %goes_on = arith.cmpi ne, %n, %c1 : index
          scf.condition(%goes_on) %sum, %n : !t, index
        } do {
        ^bb0(%c: !t, %m: index):
          %next = arith.addi %m, %c1 : index
          scf.yield %c, %c, %next : !t, !t, index
        }
        return %r#0 : !t""",
    )
    x, w = random((8, 8), "f32"), random((8, 8), "f32", 1)
    verified(source, "sm_90").check([x, w], (x @ w + w) @ w + (x @ w + w))


BRANCH = function(
    "%which: i1, %x: !t, %ok: i1",
    "!t, f32",
    """%r:2 = scf.if %which -> (!t, f32) {
      cf.assert %ok, "not ok"
      %product = linalg.matmul ins(%x, %x : !t, !t) outs(%x : !t) -> !t
      %corner = tensor.extract %product[%c0, %c1] : !t
      scf.yield %product, %corner : !t, f32
    } else {
      %one = arith.constant 1.0 : f32
      scf.yield %x, %one : !t, f32
    }
    return %r#0, %r#1 : !t, f32""",
)


@both_vendors
def test_only_the_side_that_is_taken_runs(target):
    kernel, x = verified(BRANCH, target), random((8, 8), "f32")
    kernel.check([True, x, True], x @ x + x, (x @ x + x)[0, 1]).check([False, x, False], x, np.float32(1))
    with pytest.raises(UserError, match="not ok"):
        kernel(True, x, False)


def test_verify_says_which_side_its_inputs_did_not_take():
    verdict = verdict_on(Compiled(BRANCH, "gfx942"), [False, random((8, 8), "f32"), True])
    assert str(verdict).startswith("passed in part")
    assert any("matmul" in line for line in verdict.not_run)


def test_sizes_may_keep_a_light_side_from_a_tensor_that_is_too_short():
    body = """%n = tensor.dim %x, %c0 : tensor<?xf32>
        %is_long = arith.cmpi sge, %n, %c4 : index
        %r = scf.if %is_long -> tensor<4xf32> {
          %first = tensor.extract_slice %x[0][4][1] : tensor<?xf32> to tensor<4xf32>
          scf.yield %first : tensor<4xf32>
        } else { scf.yield %y : tensor<4xf32> }
        return %r : tensor<4xf32>"""
    kernel = Compiled(function("%x: tensor<?xf32>, %y: tensor<4xf32>", "tensor<4xf32>", body), "sm_90")
    x, y = random((6,), "f32"), random((4,), "f32")
    kernel.check([x, y], x[:4]).check([x[:3], y], y)


def test_a_flag_may_choose_between_tensors_of_dynamic_size():
    body = """%r = scf.if %flag -> !v { scf.yield %x : !v } else {
          %minus = arith.negf %y : !v
          scf.yield %minus : !v
        }
        return %r : !v"""
    source = function("%x: !v, %y: !v, %flag: i1", "!v", body).replace("!v", "tensor<?xf32>")
    x, y = random((2, 5), "f32")
    Compiled(source, "gfx942").check([x, y, True], x).check([x, y, False], -y)


def test_a_branch_on_sizes_checks_only_its_own_side_and_stays_in_format_1():
    source = function(
        "%x: tensor<?xf32>",
        "tensor<f32>",
        """%n = tensor.dim %x, %c0 : tensor<?xf32>
        %zero = arith.constant dense<0.0> : tensor<f32>
        %is_long = arith.cmpi sge, %n, %c4 : index
        %r = scf.if %is_long -> tensor<f32> {
          %head = tensor.extract_slice %x[0] [4] [1] : tensor<?xf32> to tensor<4xf32>
          %sum = linalg.reduce {arith.addf} ins(%head : tensor<4xf32>) outs(%zero : tensor<f32>)
            dimensions = [0]
          scf.yield %sum : tensor<f32>
        } else {
          scf.yield %zero : tensor<f32>
        }
        return %r : tensor<f32>""",
    )
    kernel = verified(source, "sm_90")
    kernel.check([np.arange(9, dtype=np.float32)], 6).check([np.ones(2, np.float32)], 0)


RAMP = function(
    "%rows: index, %columns: i32, %scale: f32",
    "tensor<?x?xf32>",
    """%width = arith.index_cast %columns : i32 to index
    %r = tensor.generate %rows, %width {
    ^bb0(%i: index, %j: index):
      %number = arith.index_cast %j : index to i32
      %real = arith.sitofp %number : i32 to f32
      %scaled = arith.mulf %real, %scale : f32
      tensor.yield %scaled : f32
    } : tensor<?x?xf32>
    return %r : tensor<?x?xf32>""",
)


@both_vendors
def test_a_scalar_argument_may_be_a_size(target):
    kernel = verified(RAMP, target)
    kernel.check([3, 5, 0.5], np.tile(np.arange(5) / 2, (3, 1))).check([0, 5, 1.0], np.zeros((0, 5)))
    with pytest.raises(UserError, match=r"argument 1 .* it is -1, and a size cannot be negative"):
        kernel(3, -1, 0.5)


def test_a_tensor_may_grow_with_the_trips_but_not_without_a_bound():
    source = function(
        "%x: tensor<?xf32>, %stop: index",
        "tensor<f32>",
        """%n = tensor.dim %x, %c0 : tensor<?xf32>
        %zero = arith.constant dense<0.0> : tensor<f32>
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> tensor<f32> {
          %head = tensor.extract_slice %x[0] [%i] [1] : tensor<?xf32> to tensor<?xf32>
          %grown = scf.for %j = %c0 to %c2 step %c1 iter_args(%a = %head) -> tensor<?xf32> {
            %twice = arith.addf %a, %a : tensor<?xf32>
            scf.yield %twice : tensor<?xf32>
          }
          %sum = linalg.reduce {arith.addf} ins(%grown : tensor<?xf32>) outs(%total : tensor<f32>)
            dimensions = [0]
          scf.yield %sum : tensor<f32>
        }
        return %r : tensor<f32>""",
    )
    x = np.arange(7, dtype=np.float32)
    verified(source, "gfx942", [x, 0]).check([x, 0], 4 * np.cumsum(x)[:-1].sum())
    with pytest.raises(CompileError, match="has no bound"):
        imported(source.replace("to %n", "to %stop"))


def test_a_large_loop_is_verified_by_its_dispatches_and_its_plan():
    kernel = Compiled(HALVING, "gfx942")
    verdict = verdict_on(kernel, coverage="sampled")
    assert verdict and not verdict.not_run
    assert {check.kind for check in verdict.checks} == {"dispatch", "plan"}
    plan = Path(kernel.program.folder.path, "launch.json")
    plan.write_text(plan.read_text().replace('"condition": "not (', '"condition": "('))
    assert not verdict_on(kernel, coverage="sampled")
