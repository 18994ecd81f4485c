"""Grouped jobs on a cluster, and the workflow as another's module."""

import re
import shutil

import pytest
import yaml
from commands import write

HOSTILE = """it's $(touch hit) `touch hit` "x"; touch hit"""

# Notes each submission, and runs it in the background.
SUBMIT = """#!/bin/sh
echo "$1" >> submissions
sh "$1" > "submission-$$.log" 2>&1 &
echo $$
"""

IMPORTER = """
module gpu:
    snakefile: "../Snakefile"
    config: {"kernels": "../kernels", "out": "binaries"}

use rule * from gpu as gpu_*

rule listing:
    default_target: True
    input: rules.gpu_all.input
    output: "listing.txt"
    shell: "ls {input:q} > {output}"
"""


def write_local_profile(toy):
    """The SLURM profile's settings, but a local command in place of sbatch."""
    profile = yaml.safe_load((toy / "profiles/slurm/profile.yaml").read_text())
    profile = {key: value for key, value in profile.items() if not key.startswith("slurm")}
    profile |= {"executor": "cluster-generic", "cluster-generic-submit-cmd": "./submit"}
    write(toy / "local/profile.yaml", yaml.dump(profile | {"seconds-between-status-checks": 1}))
    write(toy / "submit", SUBMIT).chmod(0o755)


@pytest.mark.long
def test_a_job_on_another_machine_spares_the_users_files_and_tells_where_an_edit_is(built):
    write_local_profile(built)
    built.kernel("a", "another")
    built.kernel("c")
    write(built / "build/sm_90/a/2-tile.mlir", "edited")
    header = write(built / "build/sm_90/c/kernel.h", "mine")
    output = built.snakemake("--profile", "local", fails=True)
    assert (built / re.search("set aside in (.*)", output)[1]).read_text() == "edited"
    assert "1 built, 0 cached, 1 failed, 1 up to date" in output and header.read_text() == "mine"


def test_the_slurm_profile_groups_kernels_and_a_bad_one_costs_only_itself(toy):
    write_local_profile(toy)
    toy.kernel("bad", "bad", "tile: raise CompileError('too wide')")
    toy.kernel("é,{1}", "c", "llvm: open('parents', 'a').write(f'{os.getppid()} ')")
    toy.kernel("b", "b", "ptx: open('parents', 'a').write(f'{os.getppid()} ')")
    toy.kernel(HOSTILE, "d")

    output = toy.snakemake("--profile", "local", fails=True)

    assert output.endswith("\n4 built, 0 cached, 1 failed:\n  kernels/bad.mlir:1:1: too wide [sm_90]\n")
    assert len((toy / "submissions").read_text().splitlines()) == 1
    assert len(set((toy / "parents").read_text().split())) == 1, "the jobs should share one Snakemake"
    assert not list(toy.root.rglob("hit"))

    remote = toy.built()
    shutil.rmtree(toy / "build")
    assert "0 built, 4 cached, 1 failed" in toy.snakemake(fails=True)
    assert toy.built() == remote


@pytest.mark.long
def test_another_workflow_can_use_the_rules_and_is_warned_of_the_slow_path(toy):
    write(toy / "theirs/Snakefile", IMPORTER)
    toy.kernel(HOSTILE, "c")

    assert "warning" not in toy.snakemake("--force-use-threads", cwd="theirs")
    assert len((toy / "theirs/listing.txt").read_text().splitlines()) == 3

    for kernel in ("a", HOSTILE):
        (toy / f"theirs/binaries/sm_90/{kernel}/launch.json").unlink()
    output = toy.snakemake(cwd="theirs")
    assert output.count("pass --force-use-threads") == 1
    assert "0 built, 2 cached, 0 failed" in output
    assert not list(toy.root.rglob("hit"))
