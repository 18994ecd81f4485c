"""Whole functions: their signatures, constants, buffers and checks."""

import numpy as np
import pytest
from compiled import DTYPES, FLOATS, VENDORS, Compiled, count_dispatches, random, whole_numbers
from programs import DYNAMIC, Function, literal

from gpucodegen import UserError

both_vendors = pytest.mark.parametrize("target", VENDORS)


def launches(steps):
    for step in steps:
        if step["kind"] == "launch":
            yield step
        elif step["kind"] == "branch":
            yield from launches(step["then"] + step["otherwise"])


def wrapped(x, element):
    return x << 4 >> 4 if element == "i4" else x


@pytest.mark.long
@both_vendors
@pytest.mark.parametrize("element", DTYPES)
def test_every_element_type_is_computed_moved_reduced_and_held_as_a_constant(target, element):
    f = Function()
    x, table = whole_numbers((5, 43), element), random((43,), element)
    add, greatest = (
        ("addf", "maximumf") if element in FLOATS else ("addi", "maxui" if element == "i1" else "maxsi")
    )
    items = ", ".join(str(item).lower() if element == "i1" else literal(item, element) for item in table)
    constant = f.tensor(f"arith.constant dense<[{items}]> :", table.shape, element)
    total = f.apply(f"arith.{add}", f.argument(x.shape, element), constant, subscripts="ij,j->ji")
    source = f.returning(total, f.reduce(f"arith.{greatest}", total, [0], 0))
    expected = x ^ table if element == "i1" else wrapped(x + table, element)
    Compiled(source, target).check([x], expected.T, expected.max(1, initial=0), exact=True)


@both_vendors
def test_arguments_and_reshapes_are_returned_without_a_launch(target):
    f = Function()
    a, b = f.argument((DYNAMIC, 6), "f32"), f.argument((), "i8")
    kernel = Compiled(f.returning(b, a, f.collapse(a, 0), a), target)
    x = random((4, 6), "f32")
    kernel.check([x, np.int8(7)], np.int8(7), x, x.ravel(), x, exact=True)
    assert not kernel.dispatches


@both_vendors
def test_scalars_and_0d_tensors_cross_inlined_calls(target):
    source = """
    func.func private @scaled(%x: tensor<f32>, %by: f32) -> tensor<f32> {
      %factor = tensor.from_elements %by : tensor<f32>
      %y = arith.mulf %x, %factor : tensor<f32>
      return %y : tensor<f32>
    }
    func.func @main(%x: tensor<f32>, %by: f32, %rows: tensor<?xi8>) -> (tensor<f32>, f32, index) {
      %once = call @scaled(%x, %by) : (tensor<f32>, f32) -> tensor<f32>
      %twice = call @scaled(%once, %by) : (tensor<f32>, f32) -> tensor<f32>
      %plain = tensor.extract %once[] : tensor<f32>
      %c0 = arith.constant 0 : index
      %count = tensor.dim %rows, %c0 : tensor<?xi8>
      return %twice, %plain, %count : tensor<f32>, f32, index
    }"""
    arguments = [np.float32(2), 3.0, np.zeros(5, np.int8)]
    Compiled(source, target).check(arguments, np.float32(18), np.float32(6), np.int64(5), exact=True)


def test_each_public_function_is_compiled_whatever_its_name():
    def function(op, name):
        f = Function()
        x = f.argument((9,), "i32")
        return f.returning(f.apply(op, x, x)).replace("@main", f'@"{name}"')

    program = Compiled(function("arith.addi", "1.a") + function("arith.muli", "1-a"), "sm_90").program
    x = np.arange(9, dtype=np.int32)
    np.testing.assert_array_equal([program["1.a"](x), program["1-a"](x)], [x + x, x * x])


@both_vendors
def test_an_empty_tensor_launches_nothing_and_an_empty_sum_is_its_start(target, monkeypatch):
    f = Function()
    a = f.argument((DYNAMIC, DYNAMIC), "f32")
    kernel = Compiled(f.returning(f.apply("arith.negf", a), f.reduce("arith.addf", a, [1], 2)), target)
    kernel.check([np.zeros((3, 0), np.float32)], np.zeros((3, 0)), [2, 2, 2])
    monkeypatch.setattr(kernel.program.device, "bind", None)
    kernel.check([np.zeros((0, 3), np.float32)], np.zeros((0, 3)), np.zeros(0))


@pytest.mark.parametrize("element", ["f32", "bf16", "i8"])
def test_a_resource_is_read_and_kept_out_of_the_intermediates(element):
    weights = random((600,), element)
    f = Function()
    constant = f.tensor("arith.constant dense_resource<weights> :", (600,), element)
    source = f.returning(f.concat([f.argument((600,), element), constant], 0), constant)
    data = weights.tobytes().hex().upper()
    source += f'{{-# dialect_resources: {{ builtin: {{ weights: "0x04000000{data}" }} }} #-}}'
    kernel = Compiled(source, "gfx942")
    kernel.check([weights[::-1]], np.concatenate([weights[::-1], weights]), weights, exact=True)
    assert data[:64] not in kernel.files["0-import.mlir"].decode()


@both_vendors
def test_an_argument_that_is_a_destination_is_not_overwritten(target):
    f = Function()
    a = f.argument((20, 20), "f32")
    kernel = Compiled(f.returning(f.contract("ik,kj->ij", a, a, a)), target)
    x = whole_numbers(a.shape, "f32")
    call = kernel.program.prepare(x)
    for _ in range(2):
        call.launch()
        np.testing.assert_array_equal(call.results()[0], x + x @ x)


@both_vendors
def test_a_chain_of_any_length_needs_two_temporaries(target):
    f = Function()
    a = result = f.argument((6, 6), "i32")
    for _ in range(6):
        result = f.contract("ik,kj->ij", result, a, (0, "i32"))
    x = whole_numbers(a.shape, "i32")
    kernel = Compiled(f.returning(result), target).check([x], np.linalg.matrix_power(x, 7))
    (function,) = kernel.plan["functions"]
    assert len(function["temporaries"]) == 2
    assert all(step["buffers"][-1] not in step["buffers"][:-1] for step in launches(function["steps"]))


@both_vendors
def test_a_reduction_may_have_several_results_that_depend_on_each_other(target):
    f = Function()
    body = """%sum = arith.addi %r0, %x0 : i32
        %peak = arith.maxsi %r1, %sum : i32
        linalg.yield %sum, %peak : i32, i32"""
    source = f.returning(*f.generic("ij->i", [f.argument((7, 50), "i32")], body, (1, "i32"), (0, "i32")))
    x = whole_numbers((7, 50), "i32")
    sums = x.cumsum(1, dtype=np.int32) + 1
    Compiled(source, target).check([x], sums[:, -1], sums.max(1, initial=0))


def embedding(assertion):
    f = Function()
    table, ids = f.argument((10, 8), "f16"), f.argument((DYNAMIC,), "i64")
    body = f"""%row = arith.index_cast %x0 : i64 to index
        %rows = arith.constant 10 : index
        %inside = arith.cmpi ult, %row, %rows : index
        {assertion}
        %column = linalg.index 1 : index
        %y = tensor.extract {table}[%row, %column] : {table.type}
        linalg.yield %y : f16"""
    return f.returning(f.generic("i->ij", [ids], body, f.full([*f.sizes(ids), 8], "f16", 0)))


@both_vendors
def test_a_gather_fails_outside_its_tensor(target):
    table = random((10, 8), "f16")
    kernel = Compiled(embedding(""), target).check([table, np.array([9, 0])], table[[9, 0]], exact=True)
    for stray in (-1, 10, 2**61, -(2**63), 2**63 - 1, 2**32):
        with pytest.raises(UserError, match="has an index outside"):
            kernel(table, np.array([9, stray]))


@both_vendors
@pytest.mark.parametrize("skipped", [(), ("vectorize",)])
def test_a_failed_assertion_is_an_error_and_the_next_call_is_unharmed(target, skipped):
    kernel = Compiled(embedding('cf.assert %inside, "no such row"'), target, skip_pipelines=skipped)
    table = random((10, 8), "f16")
    with pytest.raises(UserError, match="no such row"):
        kernel(table, np.array([1, 2, 10**9]))
    kernel.check([table, np.array([9, 0, 3])], table[[9, 0, 3]], exact=True)


@pytest.mark.long
def test_wrong_shapes_are_refused_before_any_launch():
    f = Function()
    a, b = (f.argument((DYNAMIC, DYNAMIC), "f32") for _ in "ab")
    product = f.contract("ik,kj->ij", a, b, (0, "f32"))
    kernel = Compiled(f.returning(f.slice(product, [1, 0], [2, 2], [1, 2])), "sm_90")
    for shapes, message in [
        ([(3, 4), (5, 3)], r"sizes to be equal, but has arg0_dim1 = 4 and arg1_dim0 = 5"),
        ([(3, 4), (4, 2)], r"slice to end inside the tensor"),
        ([(3, 4), (4,)], r"argument 1"),
    ]:
        with pytest.raises(UserError, match=message):
            kernel(*(np.ones(shape, np.float32) for shape in shapes))
    kernel.check([np.ones((3, 4), np.float32), np.ones((4, 3), np.float32)], np.full((2, 2), 4))


def test_tosa_broadcasts_a_dynamic_dimension_of_one():
    source = """func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %y = tosa.sub %a, %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    assert count_dispatches(source) == 1
    kernel = Compiled(source, "gfx942")
    for shapes in [((3, 5), (3, 5)), ((1, 5), (3, 1)), ((3, 5), (1, 1))]:
        a, b = (random(shape, "f32", seed) for seed, shape in enumerate(shapes))
        kernel.check([a, b], a - b, exact=True)
    with pytest.raises(UserError, match="sizes to be equal"):
        kernel(random((3, 5), "f32"), random((2, 5), "f32"))


def test_data_may_choose_between_tensors():
    source = """func.func @main(%flag: i1, %x: tensor<9xf32>) -> tensor<9xf32> {
      %y = scf.if %flag -> tensor<9xf32> {
        %negated = arith.negf %x : tensor<9xf32>
        scf.yield %negated : tensor<9xf32>
      } else {
        scf.yield %x : tensor<9xf32>
      }
      return %y : tensor<9xf32>
    }"""
    x = random((9,), "f32")
    Compiled(source, "sm_90").check([True, x], -x).check([False, x], x)


@pytest.mark.parametrize("shape", [(3, 6), (3, 1, 6, 1)])
def test_the_tensor_dialects_own_gather_and_bitcast(shape):
    f = Function()
    source, indices = f.argument((4, 6, 5), "f32"), f.argument((3, 2), "i32")
    op = f"tensor.gather {source}[{indices}] gather_dims([0, 2]) : ({source.type}, {indices.type}) ->"
    rows = f.tensor(op, shape, "f32")
    bits = f.tensor(f"tensor.bitcast {rows} : {rows.type} to", shape, "i32")
    x, at = random(source.shape, "f32"), np.int32([[3, 0], [0, 4], [2, 2]])
    Compiled(f.returning(bits), "gfx942").check(
        [x, at], x[at[:, 0], :, at[:, 1]].view(np.int32).reshape(shape)
    )
