import numpy as np
import pytest
from checked import verified
from compiled import VENDORS, imported, random

from gpucodegen.errors import CompileError

DTYPES = {"f32": np.complex64, "f64": np.complex128}

FUNCTIONS = {
    "add %a, %b": np.add,
    "sub %a, %b": np.subtract,
    "mul %a, %b": np.multiply,
    "div %a, %b": np.divide,
    "pow %a, %b": np.power,
    "neg %a": np.negative,
    "conj %a": np.conj,
    "exp %a": np.exp,
    "expm1 %a": np.expm1,
    "log %a": np.log,
    "log1p %a": np.log1p,
    "sqrt %a": np.sqrt,
    "rsqrt %a": lambda a: 1 / np.sqrt(a),
    "sin %a": np.sin,
    "cos %a": np.cos,
    "tan %a": np.tan,
    "tanh %a": np.tanh,
    "sign %a": np.sign,
    "abs %a": np.abs,
    "angle %a": np.angle,
    "re %a": np.real,
    "im %a": np.imag,
    "eq %a, %b": np.equal,
    "neq %a, %b": np.not_equal,
}


def numbers(shape, part="f32", seed=0):
    return (random(shape, part, seed) + 1j * random(shape, part, seed + 9)).astype(DTYPES[part])


def assert_near(results, *expected):
    for got, want in zip(results, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=200 * np.finfo(got.dtype).eps if got.dtype != bool else 0)


def test_every_complex_op():
    a, b = numbers((40,)), numbers((40,), seed=1)
    b[0] = a[0]
    expected = [np.asarray(f(a, b) if "%b" in op else f(a)) for op, f in FUNCTIONS.items()]
    types = [{"c": "complex<f32>", "f": "f32", "b": "i1"}[each.dtype.kind] for each in expected]
    maps = "".join(
        f"""%e{n} = tensor.empty() : tensor<40x{type_}>
        %r{n} = linalg.map ins(%x, %y : !c, !c) outs(%e{n} : tensor<40x{type_}>)
          (%a: complex<f32>, %b: complex<f32>, %old: {type_}) {{
            %z = complex.{op} : complex<f32>
            linalg.yield %z : {type_}
          }}\n"""
        for n, (op, type_) in enumerate(zip(FUNCTIONS, types, strict=True))
    )
    results = ", ".join(f"tensor<40x{type_}>" for type_ in types)
    source = f"""!c = tensor<40xcomplex<f32>>
    func.func @main(%x: !c, %y: !c) -> ({results}) {{
      {maps} return {", ".join(f"%r{n}" for n in range(len(types)))} : {results}
    }}"""
    assert_near(verified(source, "gfx942")(a, b), *expected)


@pytest.mark.parametrize(("target", "part"), list(zip(VENDORS, DTYPES, strict=True)))
def test_a_complex_matmul_is_four_real_ones(target, part):
    source = f"""!c = complex<{part}>
    func.func @main(%a: tensor<20x33x!c>, %b: tensor<33x17x!c>, %start: !c) -> tensor<20x17x!c> {{
      %empty = tensor.empty() : tensor<20x17x!c>
      %full = linalg.fill ins(%start : !c) outs(%empty : tensor<20x17x!c>) -> tensor<20x17x!c>
      %r = linalg.matmul ins(%a, %b : tensor<20x33x!c>, tensor<33x17x!c>) outs(%full : tensor<20x17x!c>)
        -> tensor<20x17x!c>
      return %r : tensor<20x17x!c>
    }}"""
    kernel, a, b = verified(source, target), numbers((20, 33), part), numbers((33, 17), part)
    assert_near(kernel(a, b, 30 - 20j), a @ b + (30 - 20j))
    assert sum(name.startswith(("matmul", "vector_distribute")) for name in kernel.pipelines) == 4


def test_complex_numbers_are_moved_carried_and_held_as_constants():
    source = """!c = complex<f32>
    func.func @main(%x: tensor<?x!c>, %n: index) -> (tensor<?x!c>, tensor<5x!c>, !c, tensor<?x!c>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %i = complex.constant [0.0 : f32, 1.0 : f32] : !c
      %padded = tensor.pad %x low[1] high[2] { ^bb0(%p: index): tensor.yield %i : !c }
        : tensor<?x!c> to tensor<?x!c>
      %turned = scf.for %k = %c0 to %n step %c1 iter_args(%a = %padded) -> tensor<?x!c> {
        %b = linalg.map outs(%a : tensor<?x!c>) (%z: !c) {
          %w = complex.mul %z, %i : !c
          linalg.yield %w : !c
        }
        scf.yield %b : tensor<?x!c>
      }
      %table = arith.constant dense<[(1.0, 2.0), (3.0, -4.0)]> : tensor<2x!c>
      %same = arith.constant dense<(5.0, 6.0)> : tensor<2x!c>
      %head = tensor.extract_slice %x[1] [1] [1] : tensor<?x!c> to tensor<1x!c>
      %joined = tensor.concat dim(0) %table, %head, %same
        : (tensor<2x!c>, tensor<1x!c>, tensor<2x!c>) -> tensor<5x!c>
      %one = tensor.extract %turned[%c1] : tensor<?x!c>
      return %turned, %joined, %one, %x : tensor<?x!c>, tensor<5x!c>, !c, tensor<?x!c>
    }"""
    x = numbers((6,))
    turned = np.pad(x, (1, 2), constant_values=1j) * -1j
    joined = np.array([1 + 2j, 3 - 4j, x[1], 5 + 6j, 5 + 6j], np.complex64)
    assert_near(verified(source, "sm_90")(x, 3), turned, joined, turned[1], x)


def test_the_parts_are_f32_or_f64():
    source = "!t = tensor<4xcomplex<T>>\nfunc.func @main(%x: !t) -> !t { return %x : !t }"
    for part in ("f16", "i32"):
        with pytest.raises(CompileError, match=f"complex<{part}> is not supported"):
            imported(source.replace("T", part))
