"""`gpucodegen tune`, mostly against a stand-in GPU. tools/tune/ has the tests of ranking by counters."""

import json
import re
import shutil
import sys
from types import SimpleNamespace

import pytest
from commands import ROOT, SQUARE, call, snakemake, write
from stand_in_gpu import IMAGE
from timed_gpu import NAME, TimedGpu, site_with_gpu
from tiny_folders import addition
from tiny_folders import write as write_folder
from typer.testing import CliRunner

from benchmarks import make_bundle
from gpucodegen import UserError
from gpucodegen.build.batch import Batch
from gpucodegen.build.inputs.tuning import TuningFiles
from gpucodegen.cli.main import app
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.timing.stopwatch import time_folder
from gpucodegen.tools.tune.judges import by_counters
from gpucodegen.tools.tune.neighbours import around
from gpucodegen.tools.tune.scratch_builds import Attempt
from gpucodegen.tools.tune.search import Search
from gpucodegen.tools.tune.trial import Ranking, Trial
from gpucodegen.tools.tune.winners_file import WinnersFile
from gpucodegen.verify.verdict import Check, Verdict

DISPATCH = "main_0_elementwise"
WINNERS = "tuning/small.square.sm_90.yaml"


@pytest.fixture(scope="module")
def shared(tmp_path_factory, driver_libraries):
    pytest.importorskip("cuda.bindings")
    folder = tmp_path_factory.mktemp("tuning")
    site_with_gpu(folder / "site", driver_libraries)
    return folder


@pytest.fixture
def tune(shared, tmp_path, monkeypatch):
    """Runs the command in this process, and returns its text, or with --json its ranking."""
    write(tmp_path / "kernels/small/square.mlir", SQUARE.replace("64x", "4096x"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
    monkeypatch.syspath_prepend(shared / "site")

    def run(*arguments, kernel="square"):
        command = ["tune", kernel, "--tuning=tuning", "--cores=1", "--budget=2", *arguments]
        printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
        assert "\x1b" not in printed
        return json.loads(printed)["kernels"][0]["dispatches"][DISPATCH] if "--json" in arguments else printed

    return run


@pytest.fixture(scope="module")
def elsewhere(shared):
    """Exports candidates and times them, as on a machine with none of the compiler, once for all tests."""

    def timed(tune):
        if not (shared / "results.json").exists():
            assert "exported 2 candidates" in tune(f"--export={shared / 'exported'}")
            printed = call(sys.executable, "exported/run.py", cwd=shared, PYTHONPATH=str(shared / "site"))
            assert "gpucodegen tune small/square --timings results.json" in printed
        return shared / "results.json"

    return timed


def winners(folder):
    return TuningFiles(folder / "tuning", []).entries("small/square", "sm_90")


@pytest.mark.long
def test_the_fastest_is_found_beyond_the_first_moves_and_builds_pick_it_up(tune, tmp_path):
    printed = tune("--budget=9")
    assert f"ranked by time on {NAME}" in printed and "verification passed whole" in printed
    assert "dropped threads: 512: cuLaunchKernel failed with CUDA_ERROR_ILLEGAL_ADDRESS" in printed
    CliRunner().invoke(app, "compile kernels/small/square.mlir -t sm_90 -o out --tuning tuning")
    assert json.loads((tmp_path / "out/launch.json").read_text())["dispatches"][0]["grid"] == [1, 1, 1]
    assert (tmp_path / "build/timings/small.square.sm_90.json").exists()

    measured = (tmp_path / WINNERS).read_text()
    assert "is kept, since it was ranked by time" in tune("--by=counters", "--budget=1")
    assert (tmp_path / WINNERS).read_text() == measured


@pytest.mark.long
def test_timings_from_another_machine_are_read_back(tune, elsewhere, tmp_path):
    results = elsewhere(tune)
    assert not (tmp_path / WINNERS).exists()
    ranking = tune(f"--timings={results}", "--json")
    times = [round(each["microseconds"]) for each in ranking["candidates"]]
    assert times == sorted(times) and set(times) == {20, 40}
    assert {name: each.given() for name, each in winners(tmp_path).items()} == {
        DISPATCH: Tuning(**ranking["candidates"][0]["tuning"]).given()
    }

    renumbered = write(tmp_path / "old.json", results.read_text().replace(DISPATCH, "main_1_elementwise"))
    with pytest.raises(UserError, match="no longer has main_1_elementwise"):
        tune(f"--timings={renumbered}")

    write(tmp_path / "kernels/small/square.mlir", SQUARE.replace("64x", "8192x"))
    with pytest.raises(UserError, match="no longer compiles to what was timed"):
        tune(f"--timings={results}")


def test_exported_candidates_need_no_compiler_and_go_into_the_bundle(tune, elsewhere, tmp_path):
    exported = elsewhere(tune).with_name("exported")
    absent = "import sys; sys.modules |= dict.fromkeys(['mlir', 'pydantic', 'yaml', 'llvmlite', 'ml_dtypes'])"
    script = f"{absent}; from gpucodegen.runtime.timing import candidates, stopwatch; print(stopwatch)"
    assert str(exported) in call(sys.executable, "-c", script, cwd=exported)
    make_bundle.main([f"--build={exported}/builds/untuned", f"--candidates={exported}", "--out=bundle"])
    assert len(list(tmp_path.glob("bundle/kernels/small/square/c*/candidate.json"))) == 2


def test_a_winner_that_fails_verification_is_not_written(tune, elsewhere, tmp_path, monkeypatch):
    results = elsewhere(tune)
    monkeypatch.setattr(Attempt, "verify", lambda _: Verdict([Check("whole", "main", failure="3 is not 4")]))
    assert "failed verification: 3 is not 4" in tune(f"--timings={results}")
    assert winners(tmp_path) == {}


def test_candidates_that_spill_are_dropped(tune, tmp_path):
    """An earlier winner is the first candidate, and one whose dispatch is gone is not kept."""
    shutil.copy(ROOT / "kernels/normalization/softmax_f32.mlir", tmp_path / "kernels")
    crowded = {"threads": 1024, "workgroup_tile": [16], "serial_tiles": [[4096]] * 3}
    entries = {"main_0_reduce": crowded, "main_1_gone": {"threads": 64}}
    contents = json.dumps({"format": 1, "kernels": {"softmax_f32": {"sm_90": entries}}})
    heading = "# Written by `gpucodegen tune`, which ranked by counters"
    file = write(tmp_path / "tuning/softmax_f32.sm_90.yaml", f"{heading}\n{contents}")
    printed = tune("--by=counters", "--budget=1", kernel="softmax_f32")
    assert "1 tried, 1 dropped for spills" in printed and not file.exists()
    # It has no checksum to show that nobody has edited it.
    assert (tmp_path / re.search("set aside in (.*)", printed)[1]).read_text() == f"{heading}\n{contents}"


def test_long_rows_are_tuned_though_their_short_variants_then_go():
    general, threads = "main_0_reduce", {"pipeline": "warp_reduction", "threads": 256}

    def attempt(tuning):
        configs = {general: threads | tuning[general].given()} if tuning else None
        untuned = {general: threads, f"{general}_up_to_8192": threads}
        return SimpleNamespace(configure=lambda: configs or untuned)

    search = Search(SimpleNamespace(attempt=attempt), {}, (), by_counters({}))
    ranking = Ranking(Trial(general, Tuning(), attempt({}), threads))
    assert len(list(search._legal(ranking, iter([Tuning(threads=128)])))) == 1


def test_the_users_own_entries_and_files_are_left_alone(tune, tmp_path):
    entry = json.dumps({"format": 1, "kernels": {"small/square": {"sm_90": {DISPATCH: {"threads": 32}}}}})
    mine = write(tmp_path / "tuning/mine.yaml", entry)
    assert "is left as tuning/mine.yaml has it" in tune("--by=counters")
    mine.rename(tmp_path / WINNERS)
    with pytest.raises(UserError, match="holds entries of your own"):
        tune()
    assert [file.read_text() for file in (tmp_path / "tuning").iterdir()] == [entry]


def test_winners_that_the_user_has_edited_are_neither_replaced_nor_removed(tune, tmp_path):
    def winners_file():
        return WinnersFile(Batch(Settings(tuning="tuning")), "small/square", "sm_90")

    (file := tmp_path / WINNERS).parent.mkdir()
    winners_file().write({DISPATCH: Tuning(threads=32)}, None)
    written, searching = file.read_text(), winners_file()
    file.write_bytes(written.replace("\n", "\r\n").encode("utf-8-sig"))
    assert not searching.is_edited()
    for edited in (f"{written}# Measured by hand.\n", written.replace("threads: 32", "threads: 64")):
        file.write_text(edited)
        assert searching.is_edited() and winners_file().is_edited()
    assert f"{WINNERS} is kept, since you have edited it" in tune("--by=counters", "--budget=1")
    assert file.read_text() == edited


@pytest.mark.long
def test_an_export_replaces_its_own_files_and_sets_edits_aside(tune, tmp_path):
    tune("--export=exported")
    mine = write(tmp_path / "exported/builds/c001/sm_90/small/square/constants/mine.bin", "mine")
    write(tmp_path / "exported/run.py", "edited")
    tune("--export=exported", "--budget=1")
    assert not (tmp_path / "exported/builds/c002").exists() and mine.exists()
    assert (tmp_path / "exported/.gpucodegen/.saved/1/run.py").read_text() == "edited"


@pytest.mark.long
def test_an_export_takes_over_one_without_records_whatever_its_script(tune, tmp_path):
    tune("--export=exported")
    shutil.rmtree(tmp_path / "exported/.gpucodegen")
    script = tmp_path / "exported/run.py"
    current = script.read_text()
    script.write_text("another release's")
    tune("--export=exported", "--budget=1")
    assert script.read_text() == current and not (tmp_path / "exported/builds/c002").exists()
    assert (tmp_path / "exported/.gpucodegen/.saved/1/run.py").read_text() == "another release's"


def test_bad_input(tune, tmp_path):
    write(tmp_path / "results.json", '{"format": 1, "machine": {"device": "", "target": ""}, "kernels": [1]}')
    for argument, message in {
        "--size=n=4": "n: the kernel has no such size; its sizes are all static",
        "--dispatch=main_0_elementwize": f"did you mean {DISPATCH}",
        "--timings=results.json": "results.json: is not a file of timings",
        "--export=kernels": "kernels: holds something other than candidates",
        "--budget=0": "budget: should be greater than 0",
    }.items():
        with pytest.raises(UserError, match=message):
            tune(argument)
    with pytest.raises(UserError, match="did you mean small/square"):
        tune(kernel="sqare")


@pytest.mark.long
def test_the_rule(tune, elsewhere, tmp_path):
    (tmp_path / "tuning").mkdir(exist_ok=True)
    options = f"tune={{kernels: [square], timings: {elsewhere(tune)}}}"
    workflow = "--snakefile", ROOT / "Snakefile", "--workflow-profile", ROOT / "profiles/default"
    assert "wrote " in snakemake(*workflow, "tune", "--config", "tuning=tuning", options, cwd=tmp_path)
    assert list(winners(tmp_path)) == [DISPATCH]


def test_only_the_kernels_are_between_the_events(tmp_path, vendor, driver_libraries):
    gpu = TimedGpu(driver_libraries)
    (tmp_path / vendor.binary).write_bytes(IMAGE)
    write_folder(tmp_path, addition(steps=addition()["steps"] * 2), target=vendor.target)
    name, timing = time_folder(tmp_path, {"n": 99, "m": 99})
    assert (name, round(timing["microseconds"]), timing["spread"], gpu.misuses) == (NAME, 80, 0, [])


def test_moves_follow_from_the_types_of_the_knobs():
    config = {"pipeline": "matmul_mma_sync", "workgroup_tile": [1, 64], "serial_tiles": [[8]], "stages": 3}
    config |= {"persistent": False, "loads": ["async", "async"], "warps": None}
    moves = [tuning.given() for tuning in around(config, Tuning(slabs=2), skipped=["matmul_wmma"])]

    def values(knob):
        return {move[knob] for move in moves if knob in move}

    assert values("workgroup_tile") == {(2, 64), (1, 128), (1, 32), (2, 32)}
    assert (values("serial_tiles"), values("stages")) == ({((16,),), ((4,),)}, {2, 4})
    assert values("persistent") == {True} and ("async", "registers") in values("loads")
    assert "matmul_simt" in values("pipeline") and not values("pipeline") & {
        "base",
        "winograd",
        "matmul_wmma",
    }
    assert all(("slabs" in move) == (move["pipeline"] == "matmul_mma_sync") for move in moves)
