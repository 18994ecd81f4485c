"""What a build redoes after a change, and what it leaves alone."""

import os
import py_compile
import shutil
import time

import pytest
from commands import write
from toy import NVIDIA, Toy, stages_from


def test_a_second_run_does_nothing_even_after_a_move_and_without_snakemakes_folder(built):
    shutil.rmtree(built / ".snakemake")
    (built / "kernels/a.mlir").touch()
    built.root = built.root.rename(built.root.with_name("moved"))
    output = built.snakemake()
    assert "Nothing to be done" in output
    assert output.endswith("\n0 built, 0 cached, 0 failed, 2 up to date\n")


def test_a_change_reruns_only_the_stages_whose_inputs_then_differ(built):
    built.kernel("a", "// A comment.", "a")
    built.tune("b", threads=64)
    built.set_stage("llvm", 0, "No change to the IR.")
    assert built.snakemake().endswith("\n2 built, 0 cached, 0 failed\n")
    assert sorted(built.trace()) == sorted(["a import", "a llvm", *stages_from("configure", "b")])
    assert b"{'main_0': 64}" in built.built()["sm_90/b/1-configure.mlir"]

    built.tune("b", threads=128)
    assert built.snakemake().endswith("\n1 built, 0 cached, 0 failed, 1 up to date\n")
    assert built.trace() == stages_from("configure", "b")


def test_an_earlier_state_and_another_checkout_compile_nothing(built, tmp_path):
    before = built.built()
    built.set_stage("ptx", 1)
    built.snakemake()
    built.trace()
    built.set_stage("ptx", 0)
    other = Toy(tmp_path / "other", built.cache.parent)
    other.kernel("a")
    other.kernel("b")
    for checkout in (built, other):
        assert checkout.snakemake().endswith("\n0 built, 2 cached, 0 failed\n")
        assert (checkout.built(), checkout.trace()) == (before, [])


def test_an_edit_to_the_compiler_counts_even_with_the_same_size_and_date(built):
    file = built / "gpucodegen/compiler/stages/launch.py"
    before = file.stat()
    py_compile.compile(file)
    os.utime(built.set_stage("launch", 7), ns=(before.st_atime_ns, before.st_mtime_ns))
    built.snakemake()
    assert b"launch [7," in built.built()["sm_90/a/launch.json"]


@pytest.mark.parametrize("days", [-100, 1])
def test_an_edited_intermediate_is_kept_whatever_its_date_but_a_damaged_binary_is_not(built, days):
    before = built.built("sm_90/b")
    date = time.time() + 86400 * days
    os.utime(write(built / "build/sm_90/a/2-tile.mlir", "mine\n"), (date, date))
    write(built / "build/sm_90/b/kernel.cubin", "")
    assert "note: build/sm_90/a/2-tile.mlir has been edited" in built.snakemake()
    assert built.trace() == stages_from("vectorize", "mine")
    assert built.built("sm_90/b") == before


def test_one_file_can_be_asked_for_by_name_for_any_target(toy):
    assert toy.snakemake("build/gfx1100/a/2-tile.mlir").endswith(", 1 incomplete\n")
    assert toy.trace() == ["a import", "a configure", "a tile"]


def test_a_forced_stage_runs_although_the_store_has_its_result(built):
    built.snakemake("--forcerun", "ptx")
    assert sorted(built.trace()) == ["a ptx", "b ptx"]


def test_a_dry_run_counts_the_jobs_of_a_changed_option_and_touches_nothing(built):
    before = built.built()
    output = built.snakemake("--dry-run", "--config", "shared_memory_limit=1024")
    jobs = dict(line.split() for line in output.splitlines() if len(line.split()) == 2)
    assert [stage for stage in NVIDIA if jobs.get(stage) == "2"] == NVIDIA[1:]
    assert built.built() == before


def test_only_a_removed_kernels_own_files_are_removed(built):
    """Not those of a folder that is merely not being built, nor what the user put there."""
    write(built / "others/c.mlir", "c")
    write(built / "build/sm_90/a/notes.txt", "mine")
    (built / "kernels/a.mlir").unlink()
    built.snakemake("--config", "kernels=others", "job_per=kernel")
    assert built.built("sm_90/a") == {"notes.txt": b"mine"}
    assert "launch.json" in built.built("sm_90/b")


def test_a_record_that_is_damaged_or_of_another_format_vouches_for_nothing(built):
    built.replace("build/.gpucodegen/sm_90/a/cubin.record", '"format": 1', '"format": 2')
    write(built / "build/.gpucodegen/sm_90/b/launch.record", "{")
    built.snakemake("--config", "cache_limit=0")
    assert sorted(built.trace()) == ["a cubin", "a launch", "b launch"]
