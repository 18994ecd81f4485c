"""No command replaces or removes a file of the user's, or an edit of which it has kept no copy."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import SQUARE, UNKNOWN_OP, contents, gpucodegen, with_constant, write

from gpucodegen import UserError, load
from gpucodegen.build.folders.output_folder import OutputFolder
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.cli.main import app

# What `gpucodegen build` wrote at commit 65e2eaa. Its `compile` wrote the same, without .gpucodegen/.
STORED = Path(__file__).with_name("stored_build")


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """A command in this process, and what it says on standard error."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "k.mlir", with_constant())

    def command(words):
        assert not app(words.split(), standalone_mode=False)
        return capfd.readouterr().err

    return command


def edit(path):
    return write(path, f"{path.read_text()}// Mine.\n").read_text()


@pytest.mark.parametrize("name", ["kernel.h", "source.mlir", "launch.json", "2-tile.mlir", "kernel.ptx"])
@pytest.mark.parametrize("kind", ["file", "link", "dangling link", "folder"])
def test_compile_refuses_before_it_touches_anything(run, tmp_path, name, kind):
    mine = write(tmp_path / "out/notes.txt", "mine").with_name(name)
    if kind.endswith("link"):
        mine.symlink_to("notes.txt" if kind == "link" else "nowhere")
    else:
        write(mine / "inside" if kind == "folder" else mine, "mine")
    before = contents(tmp_path)
    with pytest.raises(
        UserError, match=f"^out/{name}: would be overwritten, and gpucodegen did not write it"
    ):
        run("compile k.mlir -t sm_90 -o out")
    assert contents(tmp_path) == before and os.path.lexists(mine)


def test_compile_leaves_the_users_files_and_sets_edits_aside_even_when_it_fails(run, tmp_path):
    mine = dict.fromkeys(["kernel.o", "kernel.s", "constants/weights.bin", "verify.json"], b"mine")
    for name in mine:
        write(tmp_path / "out" / name, "mine")
    assert run("compile k.mlir -t sm_90 -o out") == ""
    assert contents(tmp_path / "out") == compile_in_process(with_constant().encode(), "sm_90") | mine

    header, tiled = edit(tmp_path / "out/kernel.h"), edit(tmp_path / "out/2-tile.mlir")
    said = run("compile out/2-tile.mlir -t sm_90 -o out/../out")
    assert [Path(copy).read_text() for copy in re.findall("set aside in (.*)", said)] == [header]

    write(tmp_path / "k.mlir", UNKNOWN_OP)
    said = gpucodegen("compile", "k.mlir", "-t", "sm_90", "-o", "out", cwd=tmp_path, fails=True)
    assert [Path(copy).read_text() for copy in re.findall("set aside in (.*)", said)] == [tiled]
    assert contents(tmp_path / "out") == mine


@pytest.mark.parametrize("name", ["source.mlir", "source.schedule.mlir"])
def test_compile_never_replaces_what_it_reads(run, tmp_path, name):
    OutputFolder(tmp_path / "out").write("import", {name: SQUARE.encode()})
    (link := tmp_path / name.replace("source", "k")).unlink(missing_ok=True)
    link.symlink_to(f"out/{name}")
    with pytest.raises(UserError, match=f"^{link.name}: would be overwritten"):
        run("compile k.mlir -t sm_90 -o out")
    assert link.read_text() == SQUARE


def test_a_stored_folder_without_records_opens_and_is_compiled_over_with_a_copy(run, tmp_path):
    out = shutil.copytree(STORED / "sm_90/sq", tmp_path / "out")
    np.testing.assert_array_equal(load(out)(np.ones(1024, np.float32)), np.arange(1, 1025))
    edit(out / "2-tile.mlir")
    before = contents(out)
    write(out / "kernel.o", "mine")
    write(tmp_path / "k.mlir", SQUARE)

    (note,) = run("compile k.mlir -t sm_90 -o out").splitlines()

    assert contents(Path(note.partition("set aside in ")[2])) == before
    assert contents(out) == compile_in_process(SQUARE.encode(), "sm_90") | {"kernel.o": b"mine"}
    shutil.rmtree(out / ".gpucodegen")
    assert run("compile k.mlir -t sm_90 -o out") == ""


@pytest.mark.long
def test_a_stored_build_is_built_over_in_silence_but_for_its_edits(tmp_path):
    shutil.copytree(STORED, tmp_path / "build")
    write(tmp_path / "kernels/sq.mlir", SQUARE)
    tiled = edit(tmp_path / "build/sm_90/sq/2-tile.mlir")
    said = gpucodegen("build", "kernels", "-t", "sm_90", "-c", 1, cwd=tmp_path)
    (note,) = re.findall("note: .*", said)
    assert (tmp_path / note.partition("set aside in ")[2]).read_text() == tiled
    assert contents(tmp_path / "build/sm_90/sq") == compile_in_process(SQUARE.encode(), "sm_90")


@pytest.mark.parametrize("spelling", ["d.npz", "./folder/../d.npz", "link", "hard", "folder/launch.json"])
@pytest.mark.parametrize("command", ["run folder --inputs {} --outputs", "opt {} cse -o"])
def test_an_output_may_not_be_an_input_under_any_name(run, tmp_path, command, spelling):
    file = write(tmp_path / "d.npz", "mine")
    (tmp_path / "link").symlink_to(file)
    (tmp_path / "hard").hardlink_to(file)
    write(tmp_path / "folder/launch.json", "mine")
    given = spelling if command.startswith("opt") and spelling.endswith("json") else file.name
    with pytest.raises(UserError, match="is an input, and would be overwritten"):
        run(f"{command.format(given)} {spelling}")
    assert (tmp_path / spelling).read_text() == "mine"


@pytest.mark.parametrize(
    ("huge", "command"),
    [
        ("k.mlir", "compile k.mlir -t sm_90 -o out"),
        ("k.mlir", "opt k.mlir cse"),
        ("k.schedule.mlir", "compile k.mlir -t sm_90 -o out"),
        ("overrides/sm_90/k/0-import.mlir", "compile k.mlir -t sm_90 -o out --overrides overrides"),
        ("source.mlir", "compile k.mlir --from tile -t sm_90 -o out"),
        ("out/launch.json", "compile k.mlir -t sm_90 -o out"),
    ],
)
def test_a_file_over_the_limit_is_refused_unread(run, tmp_path, monkeypatch, huge, command):
    os.truncate(write(tmp_path / huge, ""), 5 << 30)
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: pytest.fail() if path.stat().st_size >> 30 else read(path)
    )
    with pytest.raises(OSError, match="is over 4 GB, which is the limit"):
        run(command)


def test_wherever_writing_is_cut_short_the_next_run_finishes_and_the_edit_survives(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def mortal(operation):
        def call(*arguments, **keywords):
            if not next(lives, False):
                raise Killed
            return operation(*arguments, **keywords)

        return call

    old, new = {"a": b"1", "b": b"2", "in/c": b"3", "same": b"4"}, {"a": b"5", "in/d": b"6", "same": b"4"}
    for limit in range(100):
        OutputFolder(root := tmp_path / str(limit)).write("job", old)
        write(root / "a", "mine")
        lives, said = iter([True] * limit), []
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "write_bytes"):
                patch.setattr(Path, name, mortal(getattr(Path, name)))
            try:
                OutputFolder(root, say=said.append).write("job", new)
                break
            except Killed:
                pass
        OutputFolder(root, say=said.append).write("job", new)
        assert contents(root) == new
        assert {Path(note.partition("set aside in ")[2]).read_text() for note in said} == {"mine"}
    assert 5 < limit < 99
