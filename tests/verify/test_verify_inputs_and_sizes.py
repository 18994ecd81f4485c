from pathlib import Path

import numpy as np
import pytest
from verified_sources import GATHER, build, mapped, verdict_on

from gpucodegen.errors import UserError
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.verify.inputs import Parameter, draws, fairest
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.sizes import choose_sizes

CASES = Path(__file__).parents[1] / "cases"


def drawn(source, *parameters, seed=0):
    reference = Reference(source, "main", [shape for _, shape in parameters])
    return fairest(
        draws(reference, [Parameter(str(n), *each) for n, each in enumerate(parameters)], seed, {})
    )


def test_inputs_follow_the_seed():
    source, parameter = mapped("%y = arith.addf %x0, %x1 : f32", "f32", "f32"), ("f32", (500,))
    first, again, other = (drawn(source, parameter, parameter, seed=seed).arrays for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert len(np.unique([first, other])) == 2000


def test_indices_cover_their_table_and_stay_inside_it():
    assert set(drawn(GATHER, ("i64", (300,)), ("f32", (7,))).arrays[0]) == set(range(7))


def test_indices_that_are_scaled_stay_inside_too():
    doubled = GATHER.replace(
        "%index = arith.index_cast %i", "%j = arith.addi %i, %i : i64\n %index = arith.index_cast %j"
    )
    inputs = drawn(doubled, ("i64", (300,)), ("f32", (7,)))
    assert not inputs.evaluation.problems and inputs.arrays[0].max() > 0


def test_divisors_and_shifts_are_in_range():
    source = mapped(
        "%q = arith.divsi %x0, %x1 : i8\n %y = arith.shrsi %q, %x2 : i8", *["i8"] * 3, result="i8"
    )
    dividends, divisors, shifts = drawn(source, *[("i8", (500,))] * 3).arrays
    assert dividends.min() < -100 and divisors.min() > 0 and set(shifts) == set(range(8))


def test_floats_move_into_a_functions_domain():
    body = "%a = math.sqrt %x0 : f32\n %b = math.log %x1 : f32\n %y = arith.addf %a, %b : f32"
    assert drawn(mapped(body, "f32", "f32"), *[("f32", (500,))] * 2).finite_share == 1


@pytest.mark.long
def test_each_variant_of_a_dynamic_dispatch_is_run(tmp_path):
    folder = build(tmp_path, (CASES / "edges/softmax_dynamic_width/kernel.mlir").read_text())
    variants = {dispatch["name"] for dispatch in BuiltFolder(folder).plan["dispatches"]}
    verdict = verdict_on(folder)
    assert verdict.outcome == "passed whole"
    assert {name for check in verdict.checks for name in check.dispatches} == variants and len(variants) > 1

    with_own_inputs = verdict_on(folder, [np.ones((5, 77), np.float32)])
    assert with_own_inputs.outcome == "passed in part"
    assert "not run: main_0_reduce_aligned" in str(with_own_inputs)


def test_sizes_meet_the_checks_and_reach_a_rare_branch():
    class Folder:
        compute_units = 1
        plan = {"max_grid": [1, 1, 1]}  # noqa: RUF012
        dispatches = {name: {"name": name, "grid": [1]} for name in "xy"}  # noqa: RUF012

    x, y = ({"kind": "launch", "dispatch": name, "buffers": [], "sizes": []} for name in "xy")
    checks = [
        {"kind": "check", "condition": each, "message": ""} for each in ("b == a", "c == b + 2", "d == 5000")
    ]
    branch = {"kind": "branch", "condition": "e >= 4096", "then": [x], "otherwise": [y]}
    function = {
        "name": "main",
        "arguments": [{"shape": [name]} for name in "abcde"],
        "steps": [*checks, branch],
    }
    chosen = choose_sizes(function, Folder(), 0)
    assert all(each["a"] == each["b"] == each["c"] - 2 and each["d"] == 5000 for each in chosen)
    assert {each["e"] >= 4096 for each in chosen} == {False, True}


def test_inputs_that_fail_the_sources_assertion_give_no_verdict(tmp_path):
    folder = build(tmp_path, (CASES / "exported/embedding/kernel.mlir").read_text())
    data = np.load(CASES / "exported/embedding/data.npz")
    arguments = [data[name] for name in sorted(data) if name.startswith("in")]
    assert verdict_on(folder, arguments)
    with pytest.raises(UserError, match="not defined on these inputs: an assertion fails: index must be"):
        verdict_on(folder, [each + 10_000 if each.dtype.kind == "i" else each for each in arguments])


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "coverage"),
    [
        ("edges/all_of_bools", "whole"),
        ("edges/through_i4", "whole"),
        ("edges/add_own_transpose", "sampled"),
        ("edges/matmul_accumulate", "sampled"),
        ("exported/ew_math", "whole"),
        ("exported/jax_take_cumsum_argmax", "whole"),
        ("exported/permute_identity", "sampled"),
        ("exported/resnet_block_const", "sampled"),
        ("exported/sdpa", "sampled"),
        ("exported/tosa_linear_softmax", "whole"),
        ("exported/upsample_nearest", "whole"),
        ("more_exported/jax_unsigned", "whole"),
    ],
)
def test_no_false_alarm(tmp_path, case, coverage):
    verdict = verdict_on(build(tmp_path, (CASES / case / "kernel.mlir").read_text()), coverage=coverage)
    assert verdict and not verdict.not_run, verdict
    assert all(check.elements_compared and check.tolerance < 1e-3 for check in verdict.checks), verdict


def test_a_buffer_that_a_dispatch_takes_twice_is_drawn_once():
    reference = Reference(mapped("%y = arith.subf %x0, %x1 : f32", "f32", "f32"), "main", [(500,), (500,)])
    first, second = fairest(draws(reference, [Parameter("tmp0", "f32", (500,))] * 2, 0, {})).arrays
    assert np.array_equal(first, second) and first.any()
