"""A deep function gets a tolerance like one layer's, and a fault in one layer is named."""

import json
import re
import shutil
from itertools import count
from unittest.mock import create_autospec

import ml_dtypes
import numpy as np
import pytest
from verified_sources import build, matmul, normal, verdict_on

from gpucodegen.verify.reference.error import products
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.verdict import Verdict

X, WIDE, W = "tensor<32x64xbf16>", "tensor<32x64xf32>", "tensor<64x64xbf16>"
LAYER = """
  %s{n} = linalg.matmul ins(%x{n}, %w{n} : {X}, {W}) outs(%zeros : {WIDE}) -> {WIDE}
  %a{n} = math.{activation} %s{n} : {WIDE}
  %x{next} = arith.truncf %a{n} : {WIDE} to {X}"""
DEPTH, FAULTY = 10, 3
WAYS = [
    ("cpu", "auto"),
    *(
        pytest.param(*way, marks=pytest.mark.long)
        for way in [("cpu", "sampled"), ("sm_90", "auto"), ("sm_90", "sampled"), ("gfx942", "sampled")]
    ),
]


def network(odd_one="tanh"):
    """All its layers are one dispatch, unless one is odd."""
    weights = ", ".join(f"%w{n}: {W}" for n in range(DEPTH))
    body = "".join(
        LAYER.format(n=n, next=n + 1, activation=odd_one if n == FAULTY else "tanh", X=X, W=W, WIDE=WIDE)
        for n in range(DEPTH)
    )
    return f"""func.func @main(%x0: {X}, {weights}) -> {X} {{
  %zeros = arith.constant dense<0.0> : {WIDE}{body}
  return %x{DEPTH} : {X}
}}"""


def named(text, layer):
    """Whether the first launch that the text names is this layer's, at one of its lines."""
    number, line = map(int, re.search(r"main_(\d+)_\w+ \(source.mlir:(\d+)\)", text).groups())
    return number == layer and line in range(3 + 3 * layer, 6 + 3 * layer)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {}

    def copy(destination, target, odd_one="tanh"):
        if (target, odd_one) not in folders:
            folders[target, odd_one] = build(tmp_path_factory.mktemp("built"), network(odd_one), target)
        return shutil.copytree(folders[target, odd_one], destination, dirs_exist_ok=True)

    return copy


def with_steps(folder, change):
    plan = json.loads((folder / "launch.json").read_text())
    change(plan["functions"][0]["steps"])
    (folder / "launch.json").write_text(json.dumps(plan))
    return folder


def other_weights(steps):
    steps[FAULTY]["buffers"][1] = steps[FAULTY - 1]["buffers"][1]


def too_early(steps):
    steps.insert(FAULTY - 1, steps.pop(FAULTY))


@pytest.mark.parametrize(("target", "coverage"), WAYS)
def test_a_deep_function_gets_the_tolerance_of_one_layer(tmp_path, built, target, coverage):
    verdict = verdict_on(built(tmp_path, target), coverage=coverage)
    assert verdict.outcome == ("passed whole" if coverage == "auto" else "passed on samples"), verdict
    dispatch, chain = verdict.checks
    assert dispatch.kind == "dispatch" and dispatch.elements_real
    assert chain.cut_points == DEPTH and max(dispatch.tolerance, chain.tolerance) < 0.01
    assert f"and {DEPTH} tensors on the way" in str(verdict)


@pytest.mark.parametrize("fault", [other_weights, too_early])
@pytest.mark.parametrize(("target", "coverage"), WAYS)
def test_a_fault_in_the_plan_names_its_launch(tmp_path, built, target, coverage, fault):
    verdict = verdict_on(with_steps(built(tmp_path, target), fault), coverage=coverage)
    assert not verdict and named(verdict.checks[-1].note, FAULTY), verdict


def test_a_launch_is_named_by_the_line_and_the_module_of_its_own_layer(tmp_path):
    layers = count()
    located = re.sub(
        r"linalg.matmul .*", lambda op: f'{op[0]} loc("mlp.{next(layers)}"("/a/net.py":7:1))', network()
    )
    verdict = verdict_on(with_steps(build(tmp_path, located, "cpu"), other_weights))
    assert verdict.checks[-1].note.startswith(
        f"the first launch whose result the source does not compute is main_3_matmul (net.py:7 mlp.{FAULTY})"
    )


@pytest.mark.parametrize(("target", "coverage"), WAYS)
def test_a_fault_of_import_names_its_launch(tmp_path, built, target, coverage):
    (built(tmp_path, target) / "source.mlir").write_text(network("cos"))
    *dispatches, chain = verdict_on(tmp_path, coverage=coverage).checks
    assert not any(each.failure for each in dispatches)
    assert chain.failure and named(chain.note, FAULTY)


@pytest.mark.long
@pytest.mark.parametrize(("target", "coverage"), WAYS)
def test_a_fault_in_the_binary_names_its_dispatch(tmp_path, built, target, coverage):
    folder = built(tmp_path / "wrong", target, "atan")
    right = built(tmp_path / "right", target, "erf")
    for name in ("source.mlir", "0-import.mlir", "1-configure.mlir"):
        shutil.copy(right / name, folder)
    verdict = verdict_on(folder, coverage=coverage)
    (failed,) = (each for each in verdict.checks if each.kind == "dispatch" and each.failure)
    assert named(str(failed), FAULTY), verdict


@pytest.mark.long
def test_a_fault_that_only_the_real_values_show(tmp_path):
    """The kernel caps its result at 1,000, which drawn values do not reach."""
    text = """func.func @main(%x: tensor<64x512xf32>, %w: tensor<512x64xf32>) -> tensor<64x64xf32> {
      %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
      %cap = arith.constant dense<CAP> : tensor<64x64xf32>
      %h = linalg.matmul ins(%x, %w : tensor<64x512xf32>, tensor<512x64xf32>)
          outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
      %g = linalg.matmul ins(%h, %h : tensor<64x64xf32>, tensor<64x64xf32>)
          outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
      %y = arith.minimumf %g, %cap : tensor<64x64xf32>
      return %y : tensor<64x64xf32>
    }"""
    folder = build(tmp_path / "right", text.replace("CAP", "1.0e9"))
    shutil.copy(build(tmp_path / "wrong", text.replace("CAP", "1000.0")) / "kernel.cubin", folder)
    (failure,) = verdict_on(folder, coverage="sampled").failures
    assert failure.startswith("on the values that reach it, out0[")


@pytest.mark.parametrize(("change", "outcome"), [(0.5, "FAILED"), (0.02, "passed weakly")])
def test_a_fault_that_the_tolerance_from_end_to_end_allows(tmp_path, built, monkeypatch, change, outcome):
    """It fails unless rounding could explain it, and its launch is named either way."""

    def as_after_attention(check, *_):
        check.elements_compared, check.tolerance = check.elements, 1e300

    monkeypatch.setattr("gpucodegen.verify.checks.whole.compare", as_after_attention)
    x, *weights = np.random.default_rng(0).standard_normal((DEPTH + 2, 64, 64))
    weights[FAULTY] = weights[FAULTY - 1] + change * weights.pop()
    inputs = [each.astype(ml_dtypes.bfloat16) for each in (x[:32], *(each / 8 for each in weights))]
    verdict = verdict_on(with_steps(built(tmp_path, "cpu"), other_weights), inputs)
    assert verdict.outcome == outcome and named(verdict.checks[-1].note, FAULTY), verdict
    assert all("in the median, where rounding explains" in each for each in verdict.failures)


def test_a_verdict_of_an_earlier_release_opens():
    check = {"kind": "plan", "subject": "main", "elements_compared": 8, "elements": 64, "tolerance": 0.6}
    verdict = Verdict.from_json({"format": 1, "passed": True, "checks": [check]})
    assert verdict.outcome == "passed weakly" and "8 of 64 elements, tolerance 6e-01" in str(verdict)


STRIDED = """func.func @main(%x: tensor<2x21x21x24xf32>, %w: tensor<3x3x24x32xf32>) -> tensor<2x9x9x32xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x9x9x32xf32>
  %a = math.tanh %x : tensor<2x21x21x24xf32>
  %b = math.tanh %w : tensor<3x3x24x32xf32>
  %y = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<2> : tensor<2xi64>}
      ins(%a, %b : tensor<2x21x21x24xf32>, tensor<3x3x24x32xf32>)
      outs(%zeros : tensor<2x9x9x32xf32>) -> tensor<2x9x9x32xf32>
  return %y : tensor<2x9x9x32xf32>
}"""


@pytest.mark.parametrize(
    ("source", "shapes", "dtype", "box"),
    [
        (matmul(130, 110, 200, "f16"), [(130, 200), (200, 110)], np.float16, (range(7, 130), range(3, 99))),
        (STRIDED, [(2, 21, 21, 24), (3, 3, 24, 32)], np.float32, tuple(map(range, (2, 9, 9, 32)))),
    ],
    ids=["matmul", "convolution"],
)
def test_numpy_adds_up_a_product_as_the_loops_do(monkeypatch, source, shapes, dtype, box):
    reference, inputs = Reference(source, "main", shapes), [normal(*each, dtype=dtype) for each in shapes]
    monkeypatch.setattr(
        products.Product,
        "add_up",
        add_up := create_autospec(products.Product.add_up, side_effect=products.Product.add_up),
    )
    monkeypatch.setattr(products, "_MOST_COPIED", 10_000)
    results = []
    for pays in (True, False):
        monkeypatch.setattr(products.Product, "pays", lambda *_, pays=pays: pays)
        results.append(reference.evaluate(inputs, [box]).results[0])
    add_up.assert_called_once()
    np.testing.assert_allclose(results[0].real, results[1].real, atol=1e-11)
    np.testing.assert_allclose(results[0].imag, results[1].imag, rtol=1e-9)


@pytest.mark.long
def test_a_rounding_after_a_cut_point_may_still_be_skipped(tmp_path):
    """The last launch's function gives f32 values that its reference leaves unrounded."""
    ending = f"%y = arith.extf %x{DEPTH} : {X} to {WIDE}\n  return %y : {WIDE}"
    source = network().replace(f"return %x{DEPTH} : {X}", ending).replace(f"-> {X} {{", f"-> {WIDE} {{")
    assert verdict_on(build(tmp_path, source), coverage="sampled").outcome == "passed on samples"
