"""A dialect's own implementation finds the faults of a lowering that compiler and reference share."""

from importlib.util import find_spec

import numpy as np
import pytest
from checked import needs_jax, needs_torch_mlir
from verified_sources import build, matmul, verdict_on

from gpucodegen.build.cache.keys import implementation_of
from gpucodegen.build.check import Check
from gpucodegen.verify import case
from gpucodegen.verify.oracles import table
from gpucodegen.verify.reference import function
from gpucodegen.verify.reference.dialects import dialect_of
from gpucodegen.verify.verdict import Verdict

needs_tosa_tools = pytest.mark.skipif(not find_spec("tosa_tools"), reason="needs tosa-tools")


def main(result, body, **arguments):
    listed = ", ".join(f"%{name}: tensor<{type_}>" for name, type_ in arguments.items())
    return f"func.func @main({listed}) -> tensor<{result}> {{\n{body}\nreturn %r : tensor<{result}>\n}}"


def region(type_, op):
    result = "tensor<i1>" if "compare" in op else f"tensor<{type_}>"
    return f"""{{ ^bb0(%p: tensor<{type_}>, %q: tensor<{type_}>):
      %z = stablehlo.{op} %p, %q : (tensor<{type_}>, tensor<{type_}>) -> {result}
      stablehlo.return %z : {result} }}"""


def of_bytes(op, x, y, result, *, read_as):
    casts = "".join(
        f"%{name}2 = stablehlo.bitcast_convert %{name} : (tensor<{shape}xui8>) -> tensor<{shape}x{read_as}>\n"
        for name, shape in (("x", x), ("y", y))
    )
    signature = f"(tensor<{x}x{read_as}>, tensor<{y}x{read_as}>) -> tensor<{result}>"
    return main(result, f"{casts}%r = stablehlo.{op} : {signature}", x=f"{x}xui8", y=f"{y}xui8")


def product(read_as, rows=24):
    op = "dot_general %x2, %y2, contracting_dims = [1] x [0]"
    return of_bytes(op, f"{rows}x64", "64x16", f"{rows}x16xi32", read_as=read_as)


LAYOUT = "dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f]"
GROUPS = "{batch_group_count = 1 : i64, feature_group_count = %d : i64}"


def convolution(read_as):
    op = f"convolution(%x2, %y2) {LAYOUT}, window = {{}} {GROUPS % 1}"
    return of_bytes(op, "1x9x2", "3x2x2", "1x7x2xi32", read_as=read_as)


def depthwise(reverse):
    op = f"stablehlo.convolution(%x, %w) {LAYOUT}, window = {{reverse = [{reverse}]}} {GROUPS % 2}"
    signature = "(tensor<1x9x2xf32>, tensor<3x1x2xf32>) -> tensor<1x7x2xf32>"
    return main("1x7x2xf32", f"%r = {op} : {signature}", x="1x9x2xf32", w="3x1x2xf32")


def pool_gradient(direction):
    body = f"""%zero = stablehlo.constant dense<0.0> : tensor<f32>
      %r = "stablehlo.select_and_scatter"(%x, %g, %zero)
        ({region("f32", f"compare {direction},")}, {region("f32", "add")})
        {{window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}}
        : (tensor<2x8x6x4xf32>, tensor<2x4x3x4xf32>, tensor<f32>) -> tensor<2x8x6x4xf32>"""
    return main("2x8x6x4xf32", body, x="2x8x6x4xf32", g="2x4x3x4xf32")


def dynamic_pool(dilation):
    body = f"""%zero = stablehlo.constant dense<0.0> : tensor<f32>
      %r = "stablehlo.reduce_window"(%x, %zero) ({region("f32", "add")})
        {{window_dimensions = array<i64: 2>, window_dilations = array<i64: {dilation}>}}
        : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>"""
    return main("?xf32", body, x="?xf32")


def power(exponent_mask):
    body = f"""%mask = stablehlo.constant dense<{exponent_mask}> : tensor<50xui32>
      %e = stablehlo.and %y, %mask : tensor<50xui32>
      %r = stablehlo.power %x, %e : tensor<50xui32>"""
    return main("50xui32", body, x="50xui32", y="50xui32")


def tosa_extreme(name):
    body = f"%r = tosa.reduce_{name} %x {{axis = 1 : i32}} : (tensor<?x9xf32>) -> tensor<?x1xf32>"
    return main("?x1xf32", body, x="?x9xf32")


@pytest.fixture
def misread(monkeypatch, tmp_path):
    """Builds as if the lowering made `wrong` of `source`, for the compiler and the reference alike."""

    def built(source, wrong):
        read = function.read_module
        monkeypatch.setattr(function, "read_module", lambda _: read(wrong.encode()))
        case._reference.cache_clear()
        return build(tmp_path, wrong, "cpu", claimed=source)

    yield built
    case._reference.cache_clear()


def assert_only_the_oracle_objects(verdict, oracle):
    assert not verdict
    assert {check.oracle for check in verdict.checks if check.failure} == {oracle}, verdict


FAULTS = {
    "unsigned product": (product("ui8"), product("i8")),
    "unsigned convolution": (convolution("ui8"), convolution("i8")),
    "tied pool gradient": (pool_gradient("GE"), pool_gradient("GT")),
    "window reversal, which XLA ignores too": (depthwise("true"), depthwise("false")),
    "dynamic dilated window": (dynamic_pool(2), dynamic_pool(3)),
}


@needs_jax
@pytest.mark.parametrize("name", FAULTS)
def test_a_wrong_lowering_of_stablehlo_fails_on_drawn_inputs(misread, name):
    assert_only_the_oracle_objects(verdict_on(misread(*FAULTS[name])), "XLA")


@needs_jax
@pytest.mark.long
@pytest.mark.parametrize("name", FAULTS)
def test_a_right_lowering_passes_and_names_its_oracle(tmp_path, name):
    verdict = verdict_on(build(tmp_path, FAULTS[name][0], "cpu"))
    assert verdict.outcome == "passed whole", verdict
    assert "reference: XLA of jaxlib" in str(Verdict.from_json(verdict.to_json()))


@needs_jax
@pytest.mark.long
def test_a_large_function_is_compared_at_its_corners(misread):
    verdict = verdict_on(misread(product("ui8", 500_000), product("i8", 500_000)))
    assert_only_the_oracle_objects(verdict, "XLA")
    assert 0 < verdict.checks[-1].elements_compared < verdict.checks[-1].elements


@needs_jax
@pytest.mark.long
def test_the_interpreter_judges_what_xla_gets_wrong(misread):
    inputs = [np.full(50, 3, np.uint32), np.arange(50, 100, dtype=np.uint32)]
    verdict = verdict_on(misread(power(255), power(63)), inputs)
    assert_only_the_oracle_objects(verdict, "StableHLO's interpreter")


@needs_jax
def test_xla_judges_a_convolution_with_negative_padding(tmp_path, monkeypatch):
    monkeypatch.setitem(table.ORACLES, table.Dialect.STABLEHLO, (table.XLA,))
    body = f"""%r = stablehlo.convolution(%x, %w) {LAYOUT},
      window = {{stride = [2], pad = [[-3, -1]], lhs_dilate = [3]}} {GROUPS % 1}
      : (tensor<2x9x3xf32>, tensor<2x3x4xf32>) -> tensor<2x10x4xf32>"""
    verdict = verdict_on(build(tmp_path, main("2x10x4xf32", body, x="2x9x3xf32", w="2x3x4xf32"), "cpu"))
    assert verdict.outcome == "passed whole", verdict


@needs_jax
def test_xla_may_fuse_and_flush(tmp_path, monkeypatch):
    monkeypatch.setitem(table.ORACLES, table.Dialect.STABLEHLO, (table.XLA,))
    body = """%p = stablehlo.multiply %x, %x : tensor<64xf32>
      %q = stablehlo.multiply %y, %y : tensor<64xf32>
      %r = stablehlo.subtract %p, %q : tensor<64xf32>"""
    x = np.geomspace(1e-40, 1e4, 64).astype(np.float32)
    verdict = verdict_on(build(tmp_path, main("64xf32", body, x="64xf32", y="64xf32"), "cpu"), [x, x * 0.999])
    assert verdict.outcome == "passed whole", verdict


@needs_jax
def test_a_verdict_with_no_oracle_is_partial(tmp_path, monkeypatch):
    monkeypatch.setitem(table.ORACLES, table.Dialect.STABLEHLO, (table.XLA,))
    verdict = verdict_on(build(tmp_path, power(3), "cpu"))
    assert verdict.outcome == "passed in part"
    assert "not run: main against XLA: it reads only 6 bits" in str(verdict)


@needs_tosa_tools
def test_a_wrong_lowering_of_tosa_fails(misread):
    verdict = verdict_on(misread(tosa_extreme("max"), tosa_extreme("min")))
    assert_only_the_oracle_objects(verdict, "TOSA's reference model")


def test_a_verdict_on_tosa_says_whether_it_had_the_reference_model(tmp_path):
    verdict = verdict_on(build(tmp_path, tosa_extreme("max"), "cpu"), [np.full((3, 9), -np.inf, np.float32)])
    expected = (
        "TOSA's reference model of tosa-tools" if find_spec("tosa_tools") else "whose faults it would share"
    )
    assert verdict and expected in verdict.references[0], verdict


@needs_tosa_tools
@pytest.mark.parametrize(
    ("takes", "gives", "op", "returned"),
    [
        ("f32", "f32", "abs %x", ["r", "r", "x"]),
        ("f32", "f8E5M2", "cast %x", ["r"]),
        ("f8E5M2", "f32", "cast %x", ["r"]),
        ("i32", "i32", "add %x, %x", ["r"]),
    ],
    ids=["results that repeat", "to e5m2", "from e5m2", "a sum that wide inputs overflow"],
)
def test_tosas_reference_model_agrees(tmp_path, takes, gives, op, returned):
    takes, gives = f"tensor<40x{takes}>", f"tensor<40x{gives}>"
    results = ", ".join([gives] * len(returned))
    source = f"""func.func @main(%x: {takes}) -> ({results}) {{
      %r = tosa.{op} : ({", ".join([takes] * op.count("%"))}) -> {gives}
      return {", ".join(f"%{name}" for name in returned)} : {results}
    }}"""
    verdict = verdict_on(build(tmp_path, source, "cpu"))
    assert verdict and verdict.checks[-1].oracle == "TOSA's reference model", verdict


@needs_jax
@pytest.mark.parametrize(
    ("other", "reason"), [("f32", "it takes and gives only tensors"), ("tensor<2xi3>", "it has no i3")]
)
def test_a_type_that_stablehlo_lacks_leaves_the_verdict_partial(tmp_path, other, reason):
    source = f"""func.func @main(%x: tensor<4xf32>, %y: {other}) -> (tensor<4xf32>, {other}) {{
      %r = stablehlo.add %x, %x : tensor<4xf32>
      return %r, %y : tensor<4xf32>, {other}
    }}"""
    verdict = verdict_on(build(tmp_path, source, "cpu"))
    assert (verdict.outcome, verdict.not_run) == ("passed in part", [f"main against XLA: {reason}"])


def test_slashes_in_a_string_hide_no_dialect():
    source = main("4xf32", "%r = stablehlo.abs %x : tensor<4xf32>", x="4xf32").replace("\n", " ")
    assert dialect_of(source.replace(">)", '> loc("file://a"))').encode()) == table.Dialect.STABLEHLO


@needs_torch_mlir
def test_a_verdict_on_torch_says_what_is_shared(tmp_path):
    source = """func.func @main(%x: !torch.vtensor<[5],f32>) -> !torch.vtensor<[5],f32> {
      %r = torch.aten.neg %x : !torch.vtensor<[5],f32> -> !torch.vtensor<[5],f32>
      return %r : !torch.vtensor<[5],f32>
    }"""
    verdict = verdict_on(build(tmp_path, source, "cpu"))
    assert (
        verdict and "torch-mlir's lowering" in str(verdict) and "whose faults it would share" in str(verdict)
    )


def test_a_name_in_a_location_does_not_make_a_dialect(tmp_path):
    source = matmul(3, 4, 5, "f32") + ' loc("stablehlo.dot")'
    assert "share nothing with the compiler" in str(verdict_on(build(tmp_path, source, "cpu")))


@needs_jax
def test_a_verdict_is_stale_once_an_oracle_changes():
    key = implementation_of(Check("verify", "gpucodegen.verify.folder:run_job", ())).key
    assert "tool:jaxlib" in key and ("tool:tosa_tools" in key) == bool(find_spec("tosa_tools"))
