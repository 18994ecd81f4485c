"""A build touches only the files that it wrote, and keeps a copy of any that the user has changed since."""

import os
import re

import pytest
from commands import write
from toy import stages_from

A = "build/sm_90/a"


def set_aside(project, output):
    """By the file that was edited, the text of the copy that the output names."""
    notes = re.findall(r"note: your edit of (.*) is set aside in (.*)", output)
    return {file: (project / copy).read_text() for file, copy in notes}


@pytest.mark.parametrize("job_per", ["stage", pytest.param("kernel", marks=pytest.mark.long)])
def test_a_users_file_in_the_way_fails_its_kernel_and_the_others_are_left_alone(toy, job_per):
    in_the_way = {"a": "kernel.h", "b": "source.mlir", "c": "launch.json"}
    mine = [f"{kernel}/{name}" for kernel, name in in_the_way.items()]
    mine += [f"{kernel}/{name}" for kernel in "ade" for name in ("kernel.o", "constants/weights.bin")]
    for name in mine:
        write(toy / "build/sm_90" / name, "mine")
    toy.kernel("c")
    toy.kernel("d")
    toy.kernel("e", "e", "tile: raise CompileError('too wide')")

    output = toy.snakemake("--config", f"job_per={job_per}", fails=True)

    assert "1 built, 0 cached, 4 failed" in output
    for kernel, name in in_the_way.items():
        assert f"build/sm_90/{kernel}/{name}: would be overwritten, and gpucodegen did not write it" in output
    assert {name for name, content in toy.built("sm_90").items() if content == b"mine"} == set(mine)
    for kernel in "ade":
        (toy / f"kernels/{kernel}.mlir").unlink()
    toy.snakemake(fails=True)
    assert toy.built("sm_90") == dict.fromkeys(mine, b"mine")


@pytest.mark.parametrize("name", ["2-tile.mlir", pytest.param("0-import.mlir", marks=pytest.mark.long)])
def test_an_edit_holds_until_the_file_that_it_was_made_to_changes_and_is_then_set_aside(built, name):
    write(built / A / name, "mine\n")
    built.kernel("a", "// A comment.", "a")
    output = built.snakemake()
    assert f"{A}/{name} has been edited" in output and not set_aside(built, output)
    assert built.built("sm_90/a")["launch.json"].startswith(b"mine\n")

    built.kernel("a", "another")
    output = built.snakemake()
    assert "has been edited" not in output
    assert set_aside(built, output) == {f"{A}/{name}": "mine\n"}
    assert built.built("sm_90/a")["launch.json"].startswith(b"another\n")


@pytest.mark.long
def test_an_edit_holds_when_an_earlier_file_is_made_again_as_it_was(built):
    write(built / A / "5-distribute.mlir", "mine\n")
    (built / A / "2-tile.mlir").unlink()
    assert not set_aside(built, built.snakemake())
    assert built.built("sm_90/a")["launch.json"].startswith(b"mine\n")


@pytest.mark.long
def test_a_source_or_an_override_over_the_limit_fails_its_kernel(built):
    huge = ["kernels/b.mlir", "overrides/sm_90/a/2-tile.mlir"]
    for name in huge:
        os.truncate(write(built / name, ""), 5 << 30)
    output = built.snakemake(fails=True)
    assert all(f"{name}: is over 4 GB, which is the limit" in output for name in huge)


def failing_source(project):
    project.kernel("a", "a", "import: raise CompileError('what is this?')")
    return project.snakemake(fails=True)


def renamed_kernel(project):
    (project / "kernels/a.mlir").rename(project / "kernels/z.mlir")
    return project.snakemake()


def earlier_edit(project):
    write(project / A / "1-configure.mlir", "also mine\n")
    return project.snakemake()


def forced_stage(project):
    return project.snakemake("--forcerun", "tile")


def compile_into_the_build(project):
    return project.gpucodegen("compile", "kernels/a.mlir", "-t", "sm_90", "-o", A)


@pytest.mark.long
@pytest.mark.parametrize(
    "change", [failing_source, renamed_kernel, earlier_edit, forced_stage, compile_into_the_build]
)
def test_no_change_discards_an_edit_without_a_copy(built, change):
    write(built / A / "2-tile.mlir", "mine\n")
    assert set_aside(built, change(built)) == {f"{A}/2-tile.mlir": "mine\n"}
    assert b"mine\n" not in built.built().values()
    assert not set_aside(built, built.snakemake(fails=change is failing_source))


@pytest.mark.parametrize("cache_limit", ["1GB", pytest.param("0", marks=pytest.mark.long)])
def test_any_output_that_is_emptied_or_changed_is_made_again(toy, cache_limit):
    """Except for an intermediate with text in it, which is an edit."""
    changed = ["launch.json", "kernel.h", "kernel.cubin", "ptxas.log", "locations.json", "source.mlir"]
    damage = [
        ("launch.json", ""),
        ("2-tile.mlir", "\n"),
        ("kernel.ptx", ""),
        *((name, "{") for name in changed),
    ]
    for number in range(len(damage)):
        toy.kernel(f"k{number}", "same")
    config = ("--config", f"cache_limit={cache_limit}")
    toy.snakemake(*config, "job_per=kernel")
    before = toy.built()
    files = {f"build/sm_90/k{number}/{name}": text for number, (name, text) in enumerate(damage)}
    for file, text in files.items():
        write(toy / file, text)

    assert set(re.findall("(.*) is damaged", toy.gpucodegen("explain"))) == files.keys()
    output = toy.snakemake(*config)

    assert output.endswith(" 0 failed, 2 up to date\n")
    assert toy.built() == before
    assert set_aside(toy, output) == {file: text for file, text in files.items() if text}


@pytest.mark.long
def test_a_missing_file_is_made_again_without_the_cache(built):
    before = built.built()
    (built / A / "kernel.cubin").unlink()
    (built / "build/sm_90/b/kernel.h").unlink()
    built.snakemake("--config", "cache_limit=0")
    assert sorted(built.trace()) == [*stages_from("cubin", "a"), "b launch"]
    assert built.built() == before


@pytest.mark.long
def test_no_link_leads_a_build_to_write_elsewhere(built):
    mine = write(built / "mine.mlir", "mine\n")
    (built / A / "2-tile.mlir").unlink()
    (built / A / "2-tile.mlir").symlink_to(mine)
    (built / "snapshot.h").hardlink_to(built / A / "kernel.h")
    header = (built / "snapshot.h").read_text()
    built.kernel("a", "another")
    built.snakemake()
    assert (mine.read_text(), (built / "snapshot.h").read_text()) == ("mine\n", header)


@pytest.mark.long
def test_a_source_that_is_a_built_file_is_refused(built):
    (built / "kernels/a.mlir").unlink()
    assert f"{A}/0-import.mlir: is a file that a build wrote" in built.gpucodegen("build", A, fails=True)
    (built / "kernels/z.mlir").symlink_to(built / A / "source.mlir")
    assert "kernels/z.mlir: is a file that a build wrote" in built.snakemake(fails=True)
    assert (built / A / "source.mlir").read_text() == "a\n"


@pytest.mark.long
def test_sources_may_lie_in_the_output_folder(toy):
    toy.kernel("sm_90/a/source", "mine")
    flags = ("build", "kernels", "-o", "kernels", "--job-per", "kernel")
    for _ in range(2):
        assert "kernels/sm_90/a/source.mlir: would be overwritten" in toy.gpucodegen(*flags, fails=True)
    assert [(toy / f"kernels/{name}.mlir").read_text() for name in ("a", "sm_90/a/source")] == [
        "a\n",
        "mine\n",
    ]
    assert (toy / "kernels/sm_90/b/launch.json").exists()
