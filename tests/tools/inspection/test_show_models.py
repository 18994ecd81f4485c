"""`show` sums up a model in one screen, with the lines of the user's own program."""

import inspect
import json
from itertools import pairwise

import pytest
from checked import needs_jax
from programs import DYNAMIC, Function

import gpucodegen
from gpucodegen.tools.inspection.sizes import grids_in
from gpucodegen.verify.origins import briefly, origins_of


def chain(widths):
    """A product for each width after the first, each at its own line of model.py."""
    weights, body = "", ""
    for n, (k, width) in enumerate(pairwise(widths)):
        left, right, result = (f"tensor<{a}x{b}xf16>" for a, b in ((256, k), (k, width), (256, width)))
        weights += f", %w{n}: {right}"
        body += f"""%zeros{n} = arith.constant dense<0.0> : {result}
          %x{n + 1} = linalg.matmul ins(%x{n}, %w{n} : {left}, {right}) outs(%zeros{n} : {result})
            -> {result} loc("layer {n}"("/home/user/model.py":{10 + n}:4))\n"""
    first = f"%x0: tensor<256x{widths[0]}xf16>"
    return f"func.func @main({first}{weights}) -> {result} {{\n{body}return %x{n + 1} : {result}\n}}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    gpucodegen.compile(chain([64, 64, 64, 64, 256, 65536, 128, 64]), target="sm_90", out=folder)
    return folder


@pytest.mark.long
def test_the_longest_dispatch_comes_first_and_details_on_request(project, model):
    _, totals, heading, first, *others = project.run(f"show {model}").splitlines()
    assert "not measured" in totals
    assert heading.split() == ["share", "launches", "dispatch", "pipeline", "limit", "source"]
    assert first.endswith(("model.py:14 layer 4", "model.py:15 layer 5"))
    assert any(line.split()[1:3] == ["3", "main_0_matmul"] for line in others)
    shares = [float(line.partition("%")[0]) for line in (first, *others) if "%" in line]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(100, abs=0.5)

    details = project.run(f"show {model} --dispatch main_2_matmul")
    assert details.count("pipeline") == 1
    assert "source     model.py:10 layer 0" in details
    assert project.run(f"show {model} -d *").count("  pipeline  ") == len(shares)
    assert "no dispatch named main_99" in project.refusal(f"show {model} -d main_99")


@pytest.mark.long
def test_the_peak_of_memory_is_where_the_widest_layer_is_alive(project, model):
    peak = json.loads(project.run(f"show {model} --json"))["kernels"][0]["profile"]["peak"]
    assert peak["temporaries"][0]["bytes"] == 256 * 65536 * 2
    assert peak["temporaries"][0]["written_by"] == "main_4_matmul"
    assert sum(each["bytes"] for each in peak["temporaries"]) == peak["alive"] <= peak["allocated"]


@pytest.mark.long
def test_a_dynamic_model_says_its_sizes_and_takes_others(project, tmp_path):
    f = Function()
    x = f.argument([DYNAMIC, 16], "f32")
    for k, width in pairwise([16, 32, 48, 1024, 64, 8]):
        x = f.contract(
            "mk,kn->mn", x, f.argument([k, width], "f32"), f.full([f.sizes(x)[0], width], "f32", 0.0)
        )
    gpucodegen.compile(f.returning(x), target="cpu", out=tmp_path)
    assert "\n  at arg0_dim0 = 1048576\n" in project.run(f"show {tmp_path}")
    for command in ("show", "profile"):
        printed = project.run(f"{command} {tmp_path} --size arg0_dim0=24")
        assert "at arg0_dim0 = 24\n" in printed and ": 24x1024xf32 from main_2" in printed
        assert "has no size named batch" in project.refusal(f"{command} {tmp_path} --size batch=24")


def test_a_grid_has_the_names_of_the_arguments():
    launch = {"kind": "launch", "dispatch": "f", "sizes": ["arg0_dim0", "arg0_dim1 + 1"]}
    plan = {"functions": [{"steps": [launch]}], "dispatches": [{"name": "f", "grid": ["s0 * s1", "s1", 1]}]}
    assert grids_in(plan) == {"f": ["arg0_dim0 * (arg0_dim1 + 1)", "arg0_dim1 + 1", 1]}


def test_a_source_with_no_locations_stands_for_itself(project):
    (origin,) = origins_of(project / "build/sm_90/gap").values()
    assert "subf" in (project / "kernels/gap.mlir").read_text().splitlines()[origin["line"] - 1]


def line_of(function, offset):
    return f"test_show_models.py:{inspect.getsourcelines(function)[1] + offset} "


@pytest.mark.long
@needs_jax
def test_lines_of_jax(tmp_path):
    import jax

    def layer(x, w):
        y = x @ w
        return jax.nn.softmax(y)

    square = jax.ShapeDtypeStruct((64, 64), "float32")
    gpucodegen.compile(jax.jit(layer).lower(square, square), target="cpu", out=tmp_path)
    product, softmax = briefly(tmp_path).values()
    assert product == line_of(layer, 1) + "dot_general"
    assert softmax.startswith(line_of(layer, 2))


@pytest.mark.long
@needs_jax
def test_an_op_in_one_of_jaxs_own_functions_has_the_line_that_calls_it(tmp_path):
    import jax

    def once(x):
        return jax.numpy.sort(x)

    def twice(x):
        y = jax.numpy.sort(x)
        return jax.numpy.sort(y.T)

    for function, expected in ((once, line_of(once, 1)), (twice, "source.mlir:")):
        lowered = jax.jit(function).lower(jax.ShapeDtypeStruct((64, 64), "float32"))
        gpucodegen.compile(lowered, target="sm_90", out=(folder := tmp_path / function.__name__))
        sorts = [origin for name, origin in briefly(folder).items() if "sort" in name]
        assert sorts and all(origin.startswith(expected) for origin in sorts)


@pytest.mark.long
@pytest.mark.parametrize("is_exported", [True, False])
def test_lines_of_pytorch_in_both_passes(tmp_path, is_exported):
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.up = torch.nn.Linear(32, 48)

        def forward(self, x):
            y = self.up(x)
            return y.softmax(-1)

    x = torch.randn(40, 32)
    if is_exported:
        gpucodegen.compile(torch.export.export(Model(), (x,)), target="cpu", out=tmp_path / "cpu/graph")
    else:
        torch.compile(Model(), backend="gpucodegen", options={"out": tmp_path})(x).square().sum().backward()
    folders = list(tmp_path.glob("cpu/graph*"))
    assert len(folders) == 2 - is_exported
    for folder in folders:
        origins = set(briefly(folder).values())
        assert line_of(Model.forward, 1) + "Linear up" in origins
        assert any(each.startswith(line_of(Model.forward, 2)) for each in origins)
