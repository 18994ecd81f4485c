"""kernel.h makes the launches that the Python runtime makes, and refuses what that refuses."""

import gc
import json
import re
import subprocess
from functools import cache
from itertools import cycle, product

import numpy as np
import pytest
from c_programs import STRICT, Both, Refused, include_flags
from commands import ROOT, with_constant
from stand_in_gpu import IMAGE, view
from tiny_folders import addition, function, identity, launch, tensor, update, write

from gpucodegen import UserError
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.runtime.header.writer import header_of

SOURCES = {
    "matmul": (ROOT / "kernels/matmul/dynamic_f16.mlir").read_text(),
    "sum": (ROOT / "kernels/reduction/jax_mean_squared_error_f32.mlir").read_text(),
    "constant": with_constant(),
}


@cache
def files_of(name, target):
    return compile_in_process(SOURCES[name].encode(), target)


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def both(tmp_path, vendor, driver_libraries):
    """Of a kernel in SOURCES, or of a function written by hand."""
    made = []

    def make(kernel, **fields):
        if isinstance(kernel, str):
            fill(tmp_path, {vendor.binary: IMAGE} | files_of(kernel, vendor.target))
        else:
            write(fill(tmp_path, {vendor.binary: IMAGE}), kernel, target=vendor.target, **fields)
            plan = json.loads((tmp_path / "launch.json").read_text())
            (tmp_path / "kernel.h").write_text(header_of(plan, "nvidia" if "sm" in vendor.target else "amd"))
        made.append(Both(tmp_path, driver_libraries))
        return made[0]

    gc.freeze()
    yield make
    gc.collect()
    gc.unfreeze()
    assert (made[0].gpu.misuses, made[0].gpu.memory, made[0].gpu.modules) == ([], {}, 0)


def test_dynamic_sizes_choose_the_same_variants_grids_and_tensor_maps(both, vendor):
    matmul = both("matmul")
    (aligned,) = matmul.agree((300, 64), (64, 520))
    (general,) = matmul.agree((300, 63), (63, 521))
    assert aligned["name"] == general["name"] + "_aligned"
    assert bool(aligned["maps"]) == (vendor.target == "sm_90")
    assert matmul.agree((0, 8), (8, 8)) == []
    matmul.agree((8, 0), (0, 8))


@pytest.mark.parametrize("vendor", ["cuda"], indirect=True)
def test_an_im2col_map_lists_the_width_first(both):
    walk = {"lower": [-1, -2], "upper": [-2, 1], "steps": [2, 1]}
    image = {"buffer": 0, "type": "f32", "offset": 0, "shape": [3, 10, 9, 32], "strides": [2880, 288, 32, 1]}
    kernel = both(addition(), tensor_maps=[image | {"box": [64, 32], "swizzle": 128, "im2col": walk}])
    (launched,) = kernel.agree((8,), (8,))
    assert launched["maps"][0][2:9] == (
        [32, 9, 10, 3],
        [128, 1152, 11520],
        [-2, -1],
        [1, -2],
        [1, 1, 2, 1],
        32,
        64,
    )


@pytest.mark.parametrize("vendor", ["cuda"], indirect=True)
@pytest.mark.parametrize("units", [114, 3])
def test_a_persistent_grid_is_as_large_as_the_device(both, units):
    matmul = both("matmul")
    matmul.gpu.compute_units = units
    (launched,) = matmul.agree((4096, 8), (8, 4096))
    assert launched["geometry"][:3] == (units, 1, 1)


def test_constants_are_uploaded_once_and_freed(both):
    (launched,) = both("constant").agree((1024,))
    assert np.arange(1024, dtype=np.float32).tobytes() in launched["buffers"]


def test_temporaries_lie_apart_in_the_workspace(both):
    temporaries = [{"buffer": "t0", "bytes": "4 * n"}, {"buffer": "t1", "bytes": "1000 * n"}]
    steps = [launch("add", *buffers, sizes=["n"]) for buffers in (("a", "b", "t0"), ("t0", "a", "t1"))]
    adding = both(
        addition(temporaries=temporaries, steps=[*steps, launch("add", "t1", "t0", "sum", sizes=["n"])])
    )
    assert len(adding.agree((100,), (100,))) == 3
    first, second = sorted(at - adding.workspace for at in adding.addresses if at < 1 << 56)
    assert first == 0 and second % 256 == 0
    assert second >= 400 and second + 100_000 <= adding.measure((100,), (100,))[0]


def test_a_failed_check_has_the_same_words_and_stops_even_the_launches_before_it(both):
    late = {"kind": "check", "condition": "n < 50", "message": 'é??/ "{}" %s \\ */', "shown": ["-n"]}
    adding = both(addition(steps=[*addition()["steps"], late]))
    for shapes in [((3,), (4,)), ((60,), (60,))]:
        with pytest.raises(UserError) as in_python:
            adding.in_python(*shapes)
        with pytest.raises(Refused) as in_c:
            adding.in_c(*shapes)
        assert str(in_c.value) == str(in_python.value)
    assert adding.gpu.launches == []


def test_sizes_mean_what_they_mean_in_python(both):
    x, y = "(n - 4)", "(2 * m - 5)"
    forms = ["{} // {}", "{} % {}", "{} and {}", "{} or {}", "not {} or {}", "min({}, 1, {})", "max(-{}, {})"]
    forms += ["{} < {} <= 1", "1 - ({} - {}) * 3", "({} == 0) + ({} > 0 and n != 1)", "{} and 6 // {} and 2"]
    sizes = [form.format(x, y) for form in forms] + [f"{x} and 7 // {x}", -(2**63), 2**63 - 1]
    adding = both(addition(steps=[launch("assert_positive", "a", sizes=sizes)]))
    for n, m in product((0, 1, 4, 7, 9), (0, 2, 3, 4)):
        assert len(adding.agree((n,), (m,))[0]["sizes"]) == len(sizes)


def test_a_failed_assertion_stops_the_next_launch(both):
    steps = [launch("assert_positive", "a", "status"), launch("add", "a", "b", "sum", sizes=["n"])]
    adding = both(addition(assertions=["first", "must be positive"], steps=steps))
    assert len(adding.agree((8,), (8,))) == 2
    adding.gpu.effect = lambda name, addresses: view(addresses[1], 2, np.uint32).put(1, 1)
    with pytest.raises(Refused, match=r"^an assertion failed in main: must be positive$"):
        adding.in_c((8,), (8,))
    assert [each["name"] for each in adding.gpu.launches] == ["assert_positive"]


def test_a_function_that_stays_in_bounds_waits_once(both):
    steps = [launch("assert_positive", "a", "status"), launch("add", "a", "b", "sum", sizes=["n"])] * 3
    adding = both(addition(assertions=["first", "must be positive"], steps=steps, stays_in_bounds=True))
    assert len(adding.agree((8,), (8,))) == 6
    adding.gpu.effect = lambda name, at: name == "add" or view(at[1], 2, np.uint32).put(1, 1)
    adding.gpu.calls.clear()
    with pytest.raises(Refused, match="must be positive"):
        adding.in_c((8,), (8,))
    assert sum(name.endswith("StreamSynchronize") for name in adding.gpu.calls) == 1


def test_nothing_is_updated_after_an_earlier_launch_has_failed(both):
    steps = [launch("assert_positive", "b", "status"), *update()["steps"]]
    updating = both(update(assertions=["first", "must be positive"], steps=steps, stays_in_bounds=True))
    updating.gpu.effect = lambda name, at: view(at[1], 2, np.uint32).put(1, 1)
    with pytest.raises(Refused, match="must be positive"):
        updating.in_c((8,), (8,))
    assert [each["name"] for each in updating.gpu.launches] == ["assert_positive"]


def test_an_argument_in_place_is_described_and_may_overlap_no_other(both):
    function = update()
    function["arguments"][1]["parameter"] = 'a*/ "b" /*\n#error ??/'
    updating = both(function)
    assert [each["buffers"][2] for each in updating.agree((8,), (8,))] == [("a", 0)] * 2
    header = (updating.folder / "kernel.h").read_text()
    assert "kernel_main(&module, stream, a, b, workspace, n);" in header
    assert "takes a: f32[n], which it updates in place" in header
    assert r'takes b: f32[n], the parameter "a\052/ \042b\042 /\052\012#error \077\077/"' in header
    updating.in_c((8,), (8,), apart=32)
    with pytest.raises(Refused, match="argument 0 is updated in place, and overlaps argument 1"):
        updating.in_c((9,), (9,), apart=32)


def test_loops_and_copies_follow_an_argument_that_is_a_size(both):
    copy = {"kind": "copy", "source": "a", "target": "sum", "offset": "4 * i", "bytes": "4 * (i % 2)"}
    inner = {"kind": "loop", "counter": "j", "body": [{"kind": "exit", "condition": "j == i"}]}
    inner["body"].append(launch("assert_positive", "a", sizes=["10 * i + j"]))
    arguments = [tensor("a", "n"), tensor("count", type="index") | {"value": "trips"}]
    loop = {"kind": "loop", "counter": "i", "count": "trips", "body": [copy, inner]}
    looping = both(addition(arguments=arguments, steps=[loop]))
    looping.gpu.offsets = [4]
    assert looping.agree((8,), ()) == []
    looping.value = 3
    assert [each["sizes"] for each in looping.agree((8,), ())] == [[4], [10], [20], [21]]


def test_a_loop_and_a_branch_depend_on_data(both):
    branch = {"kind": "branch", "condition": "left % 2", "otherwise": []}
    body = [
        launch("assert_positive", "flag", sizes=["i"]),
        {"kind": "read", "buffer": "flag", "name": "left"},
        {"kind": "exit", "condition": "not left"},
        branch | {"then": [launch("add", "a", "b", "sum", sizes=["left"])]},
    ]
    loop = {"kind": "loop", "counter": "i", "body": body}
    program = both(addition(temporaries=[{"buffer": "flag", "bytes": 8}], steps=[loop]))
    values = cycle([3, 2, 1, 0])
    program.gpu.effect = lambda name, at: name == "add" or view(at[0], 1, np.int64).put(0, next(values))
    assert [each["sizes"] for each in program.agree((8,), (8,))] == [[0], [3], [1], [2], [1], [3]]


def test_bad_calls_are_refused_with_the_reason(both, vendor):
    outputs = [{"buffer": "sum", "bytes": "n * m + 8 // m"}]
    adding = both(addition(outputs=outputs, steps=addition()["steps"][1:]))
    for shapes, reason in [
        (((-1,), (1,)), "-1 cannot be a size"),
        (((1,), (0,)), "divides by zero"),
        (((2**40,), (2**40,)), "too large"),
        (((3300,), (1,)), "needs 104 workgroups along an axis, and the target allows 100"),
    ]:
        with pytest.raises(Refused, match=reason):
            adding.in_c(*shapes)
    with pytest.raises(Refused, match="multiple of 16 bytes"):
        adding.in_c((1,), (1,), skew=4)
    adding.gpu.failing = dict.fromkeys(("cuModuleGetFunction", "hipModuleGetFunction"), 500)
    with pytest.raises(Refused, match="ModuleGetFunction failed with error 500"):
        adding.load()
    if vendor.binary == "kernel.cubin":
        adding.gpu.version = 12090
        with pytest.raises(Refused, match=r"driver is too old: kernel\.cubin needs release 580"):
            adding.load()
    (adding.folder / vendor.binary).write_bytes(IMAGE[:-1])
    with pytest.raises(Refused, match="cut short"):
        adding.load()
    (adding.folder / vendor.binary).unlink()
    with pytest.raises(Refused, match=f"cannot read .*{vendor.binary}"):
        adding.load()
    assert adding.gpu.launches == []


@pytest.mark.long
@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c11"), ("c++", "c++11")])
def test_several_headers_compile_together_with_no_warning(
    tmp_path, vendor, driver_libraries, compiler, standard
):
    cuda, lines = vendor.target == "sm_90", []
    names = ["load", "a.b */", "a_b___", "main", "main_sizes", "int"]
    returns_constant = function(
        "nothing", results=[tensor("c", 2)], constants=[{"buffer": "c", "file": "constants/c.bin"}]
    )
    updates = update(name="updates", steps=[], assertions=["holds"], stays_in_bounds=True)
    write(
        tmp_path,
        returns_constant,
        updates,
        *(identity("f32", "n", name=name) for name in names),
        dispatches=[],
    )
    odd = header_of(json.loads((tmp_path / "launch.json").read_text()), "nvidia" if cuda else "amd")
    headers = {name: files_of(name, vendor.target)["kernel.h"].decode() for name in SOURCES} | {"odd": odd}
    for name, header in headers.items():
        (tmp_path / f"{name}.h").write_text(header)
        lines += [f"#define GCG_PREFIX {name}", f'#include "{name}.h"']
    lines.append("int measured(void) { sum_main_sizes s; return sum_main_measure(&s).failed; }\n")
    language = standard.rstrip("1")
    command = [
        compiler,
        f"-std={standard}",
        *STRICT,
        *include_flags(cuda),
        "-fsyntax-only",
        "-x",
        language,
        "-",
    ]
    subprocess.run(command, input="\n".join(lines), text=True, cwd=tmp_path, check=True)


def test_the_manuals_example_compiles(tmp_path, driver_libraries):
    (example,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/guides/run.md").read_text(), re.DOTALL)
    fill(tmp_path / "build/sm_90/matmul/dynamic_f16", files_of("matmul", "sm_90"))
    command = ["cc", "-std=c11", *STRICT, *include_flags(cuda=True), "-fsyntax-only", "-x", "c", "-"]
    subprocess.run(command, input=example, text=True, cwd=tmp_path, check=True)
