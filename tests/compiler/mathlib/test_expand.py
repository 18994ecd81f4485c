"""What expansion does to the IR."""

import pytest
from mlir import ir

from gpucodegen.compiler.ir.module import fresh_context, run_passes
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.mathlib.expand import expand_math
from gpucodegen.errors import CompileError


@pytest.fixture(autouse=True)
def context():
    with fresh_context():
        yield


def expanded(type, body, vendor="nvidia"):
    module = ir.Module.parse(f"func.func @kernel(%x: {type}) -> {type} {{ {body} return %y : {type} }}")
    expand_math(module, vendor)
    module.operation.verify()
    return module


def functions(module):
    return [op.sym_name.value for op in module.body.operations][1:]


def kernel_ops(module):
    return [name_of(op) for op in ops_in(module.body.operations[0])]


def test_every_element_and_use_shares_one_function():
    module = expanded("vector<4xf16>", "%t = math.exp %x : vector<4xf16>  %y = math.exp %t : vector<4xf16>")
    assert functions(module) == ["__math_exp_f16", "__math_exp_f32"]
    assert kernel_ops(module).count("func.call") == 8


def test_elements_keep_their_places():
    type = "vector<3xf32>"
    module = expanded(type, f"%s, %y = math.sincos %x : {type}")
    kernel = module.body.operations[0]
    (elements,) = ops_in(kernel, "vector.to_elements")
    calls = ops_in(kernel, "func.call")
    cosines = ops_in(kernel, "func.return")[0].operands[0].owner
    assert [call.operands[0] for call in calls] == list(elements.results)
    assert list(cosines.operands) == [call.results[1] for call in calls]


def test_exact_ops_are_left_alone():
    module = expanded("f32", "%t = math.sqrt %x : f32  %y = math.floor %t : f32")
    assert kernel_ops(module) == ["math.sqrt", "math.floor", "func.return"]
    assert functions(module) == []


@pytest.mark.parametrize(
    ("exponent", "function"),
    [
        ("%n = arith.constant dense<2.0> : vector<2xf32>", "pow2"),
        ("%c = arith.constant -1.0 : f32  %n = vector.broadcast %c : f32 to vector<2xf32>", "pow_minus1"),
        ("%n = arith.constant dense<2.5> : vector<2xf32>", "powf"),
        ("%n = arith.constant dense<[2.0, 3.0]> : vector<2xf32>", "powf"),
    ],
)
def test_only_uniform_whole_exponents_become_multiplications(exponent, function):
    module = expanded("vector<2xf32>", f"{exponent}  %y = math.powf %x, %n : vector<2xf32>")
    assert functions(module) == [f"__math_{function}_f32"]


def test_powers_of_indices_compute_in_i64():
    assert functions(expanded("index", "%y = math.ipowi %x, %x : index")) == ["__math_ipowi_i64"]


@pytest.mark.parametrize(
    ("name", "limit"), [("exp", 10), ("rsqrt", 6), ("tanh", 18), ("erf", 24), ("log", 32)]
)
def test_functions_of_epilogues_are_short_and_straight(name, limit):
    module = expanded("f32", f"%y = math.{name} %x : f32")
    run_passes(module.operation, "canonicalize", "cse")
    ops = [name_of(op) for op in ops_in(module.body.operations[1])]
    assert not {"scf.if", "scf.while", "arith.divf", "llvm.call"} & set(ops)
    assert len([op for op in ops if op not in ("arith.constant", "arith.bitcast", "func.return")]) <= limit


def test_calls_keep_the_source_location():
    module = expanded("f32", '%y = math.tanh %x : f32 loc("s7")')
    assert ops_in(module.operation, "func.call")[0].location.name_str == "s7"


def test_an_unsupported_type_is_refused_at_its_op():
    with pytest.raises(CompileError, match="cannot compute in f128") as error:
        expanded("f128", '%y = math.exp %x : f128 loc("s3")')
    assert error.value.where == "s3"
