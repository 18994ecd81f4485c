"""Launch plans, on the emulator."""

import re
import subprocess
import sys

import numpy as np
import pytest
from tiny_folders import addition, function, identity, launch, tensor, write

from gpucodegen import UserError, load


def ramp(length):
    return np.arange(length, dtype=np.float32)


def raises(message):
    return pytest.raises(UserError, match=re.escape(message))


def test_one_program_serves_every_size(tmp_path):
    program = load(write(tmp_path, addition()))
    for length in (0, 1, 33, 3200):
        np.testing.assert_array_equal(program(ramp(length), 2 * ramp(length)), 3 * ramp(length), strict=True)


def test_constants_temporaries_and_branches(tmp_path):
    ramp(8).tofile(tmp_path / "ramp.bin")
    twice = [
        launch("add", "a", "ramp", "partial", sizes=["n"]),
        launch("add", "partial", "ramp", "sum", sizes=["n"]),
    ]
    once = [launch("add", "a", "ramp", "sum", sizes=["n"])]
    plan = addition(
        arguments=[tensor("a", "n")],
        constants=[{"buffer": "ramp", "file": "ramp.bin"}],
        temporaries=[{"buffer": "partial", "bytes": "4 * n"}],
        steps=[{"kind": "branch", "condition": "n % 4 == 0", "then": twice, "otherwise": once}],
    )
    program = load(write(tmp_path, plan))
    np.testing.assert_array_equal(program(ramp(8)), 3 * ramp(8))
    np.testing.assert_array_equal(program(ramp(7)), 2 * ramp(7))


def test_results_alias_nothing(tmp_path):
    overwrite = [launch("add", "a", "a", "a", sizes=[4])]
    plan = function(arguments=[tensor("a", 4)], results=[tensor("a", 4), tensor("a", 2, 2)], steps=overwrite)
    argument = ramp(4)
    flat, square = load(write(tmp_path, plan))(argument)
    flat[:] = -1
    assert (argument.tolist(), square.tolist()) == ([0, 1, 2, 3], [[0, 2], [4, 6]])


def test_an_output_that_nothing_wrote_is_poison(tmp_path):
    assert np.isnan(load(write(tmp_path, addition(steps=[])))(ramp(3), ramp(3))).all()


def test_a_prepared_call_can_be_launched_again(tmp_path):
    call = load(write(tmp_path, addition())).prepare(ramp(5), ramp(5))
    with raises("no results until launch()"):
        call.results()
    for _ in range(2):
        call.launch()
        np.testing.assert_array_equal(call.results(), [2 * ramp(5)])


def test_a_failed_assertion_stops_before_the_next_launch(tmp_path):
    """The second launch would overrun its buffers."""
    steps = [launch("assert_positive", "a", "status"), launch("add", "a", "b", "sum", sizes=[2])]
    program = load(write(tmp_path, addition(assertions=["unused", "a must be positive"], steps=steps)))
    with raises("an assertion failed in main: a must be positive"):
        program(np.float32([-1]), ramp(1))
    assert program(ramp(2), ramp(2)).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ramp(3)], "main(tensor<?xf32>, tensor<?xf32>) takes 2 arguments, but got 1"),
        (
            [ramp(3), ramp(4).reshape(2, 2)],
            "argument 1 of main must be tensor<?xf32>, but its shape is (2, 2)",
        ),
        ([ramp(3), ramp(4)], "3 is not 4 in {x}"),
        ([ramp(3201), ramp(3201)], "add needs 101 workgroups along x, and sm_90 allows 100"),
    ],
)
def test_wrong_arguments(tmp_path, arguments, message):
    with raises(message):
        load(write(tmp_path, addition()))(*arguments)


@pytest.mark.parametrize("shape", [(2, 2), ("n", "n")])
def test_static_and_repeated_dimensions_must_match(tmp_path, shape):
    with raises("its shape is (2, 3), where dimension 1 must be 2"):
        load(write(tmp_path, identity("f32", *shape)))(ramp(6).reshape(2, 3))


def test_checks_run_before_sizes_are_computed(tmp_path):
    plan = addition(outputs=[{"buffer": "sum", "bytes": "4 * n * n // m"}])
    with raises("3 is not 0"):
        load(write(tmp_path, plan))(ramp(3), ramp(0))


def test_choosing_a_function(tmp_path):
    wide, narrow = identity("f64", name="wide"), identity("f16", name="narrow")
    assert load(write(tmp_path, wide))(1).dtype == np.float64
    assert load(write(tmp_path, wide, identity("i8")))(1).dtype == np.int8
    program = load(write(tmp_path, wide, narrow))
    assert program["narrow"](1).dtype == load(tmp_path, function="narrow")(1).dtype == np.float16
    with raises("has no function named main: choose one of wide, narrow"):
        program(1)


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("launch.json", None, "has no launch.json"),
        ("launch.json", b'{"format": 1', "launch.json is not JSON"),
        ("launch.json", b"\xff", "launch.json is not text"),
        ("launch.json", b"[]", "launch.json is malformed"),
        ("launch.json", b'{"format": 4}', "has format 4, and this gpucodegen reads formats 1 to 3"),
        ("launch.json", b'{"format": 1}', "launch.json has no `dispatches`"),
        ("kernel.ll", None, "cannot read kernel.ll"),
        ("kernel.ll", b"define", "kernel.ll is not valid LLVM IR"),
    ],
)
def test_damaged_files(tmp_path, file, contents, message):
    path = write(tmp_path, addition()) / file
    path.write_bytes(contents) if contents else path.unlink()
    with raises(message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"steps": [{"kind": "dance"}]}, "launch.json/functions[0]/steps[0] is malformed"),
        ({"steps": [launch("subtract")]}, "launches subtract but does not describe it"),
        ({"outputs": []}, "uses the buffer sum but does not define it"),
        ({"outputs": [{"buffer": "sum", "bytes": "n - 9"}]}, "give sum a negative size"),
        ({"results": [tensor("sum", 9)]}, "a result needs 36 bytes"),
        ({"constants": [{"buffer": "c", "file": "gone.bin"}]}, "cannot read gone.bin"),
    ],
)
def test_inconsistent_plans(tmp_path, fields, message):
    with raises(message):
        load(write(tmp_path, addition(**fields)))(ramp(2), ramp(2))


def test_unknown_folder_or_device(tmp_path):
    with raises("does not exist"):
        load(tmp_path / "nowhere")
    with raises("choose 'emulator' or 'gpu'"):
        load(write(tmp_path, addition()), on="tpu")


@pytest.mark.parametrize(
    ("modules", "allowed"),
    [
        ("gpucodegen", []),
        ("gpucodegen.runtime.program, gpucodegen.runtime.gpu.cuda, gpucodegen.runtime.npz", ["numpy"]),
    ],
)
def test_imports_stay_light(modules, allowed):
    script = f"""
import sys
before = set(sys.modules)
import {modules}
print(*{{name.split(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name for name in imported if not name.startswith("_")} == {"gpucodegen", *allowed}
