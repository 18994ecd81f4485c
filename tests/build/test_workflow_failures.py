"""Bad input, crashes, limits and interruptions in the workflow."""

import os
import re
import resource
import shlex
import signal
from contextlib import suppress

import psutil
import pytest
from commands import write

# Starts a program, and then holds Python's lock for hours, as MLIR's passes may.
HANG = (
    "tile: if 'HANG' in os.environ: subprocess.Popen(['sleep', '600']); open('hung', 'w'); sum(range(9**14))"
)


def test_each_failure_costs_its_own_job_and_is_listed_at_the_end(built):
    built.kernel("a", "a", "import: raise CompileError('what is this?', (3, 8))")
    built.kernel("b", "b", r"tile: os.write(2, b'last words\n'); os.abort()")
    built.kernel("c")

    output = built.snakemake(fails=True)

    assert "the worker was ended by SIGABRT\n  last words\n" in output
    assert output.splitlines()[-3:] == [
        "1 built, 0 cached, 2 failed:",
        "  kernels/a.mlir:3:8: what is this? [sm_90]",
        "  kernels/b.mlir:1:1: internal error in the tile stage [sm_90]",
    ]
    assert "Exception" not in output
    assert "launch.json" in built.built("sm_90/c")
    assert built.built("sm_90/a") == {}
    assert {name[0] for name in built.built("sm_90/b") if name[0].isdigit()} == {"0", "1"}
    assert "last words" in (built / "build/.gpucodegen/sm_90/b/tile.log").read_text()

    command = shlex.split(re.search("To reproduce it: gpucodegen (.*)", output)[1])
    command[command.index("-o") + 1] = "again"
    assert "SIGABRT" in built.gpucodegen(*command, fails=True)


@pytest.mark.parametrize("job_per", ["stage", pytest.param("kernel", marks=pytest.mark.long)])
def test_retries_count_a_failure_once_and_not_at_all_if_one_succeeds(toy, job_per):
    toy.kernel("a", "a", "tile: raise CompileError('too wide')")
    toy.kernel("b", "b", "tile: if not os.path.exists('tried'): open('tried', 'w'); os.abort()")
    output = toy.snakemake("--retries", "2", "--config", f"job_per={job_per}", fails=True)
    assert toy.trace().count("a tile") == 3
    assert output.endswith("\n1 built, 0 cached, 1 failed:\n  kernels/a.mlir:1:1: too wide [sm_90]\n")


@pytest.mark.parametrize("out", ["<results>/<b>", pytest.param("{out}", marks=pytest.mark.long)])
def test_names_that_snakemake_would_take_for_patterns_are_built(toy, out):
    toy.kernel("x<results>", "x")
    toy.kernel("broken <b>", "y")
    write(toy / "mine.yaml", f"out: '{out}'\njob_per: kernel\n")
    assert toy.snakemake("--configfile", "mine.yaml").endswith("\n4 built, 0 cached, 0 failed\n")
    built = {file.parent.name for file in (toy / out).glob("sm_90/*/launch.json")}
    assert built == {"a", "b", "x%3Cresults>", "broken %3Cb>"}


def hung_build(project):
    """A build in the middle of a stage, and all the processes that it has started."""
    project.kernel("a", "a", HANG)
    build = project.start("snakemake", "--cores", "1", HANG="1")
    build.wait_until((project / "hung").exists)
    return build, psutil.Process(build.pid).children(recursive=True)


def all_end(processes):
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(200):
        if not any(map(is_running, processes)):
            return True
        psutil.wait_procs(processes, timeout=0.1)
    return False


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_an_ended_build_leaves_no_process_and_a_waiting_one_finishes_its_work(toy, how):
    first, processes = hung_build(toy)
    try:
        second = toy.start("snakemake", "--cores", "1")
        second.wait_until(lambda: "waiting for another build in build\n" in second.output())
    finally:
        os.kill(first.pid, how)
    assert "internal error" not in first.finish(fails=True)
    assert len(processes) == 2
    assert all_end(processes)
    assert " 0 failed" in second.finish()
    assert {"sm_90/a/launch.json", "sm_90/b/launch.json"} <= toy.built().keys()


def test_a_killed_worker_fails_one_job_and_takes_its_program_along(toy):
    build, processes = hung_build(toy)
    processes[0].kill()
    assert "1 built, 0 cached, 1 failed" in build.finish(fails=True)
    assert all_end(processes)
    assert "1 built, 0 cached, 0 failed, 1 up to date" in toy.snakemake()


@pytest.mark.parametrize(
    ("statement", "limit", "message"),
    [
        ("time.sleep(600)", "time_limit=0.2", "stage took over 0.2 s; raise time_limit"),
        ("hog = b'x' * 10**8; time.sleep(600)", "memory_limit=90MB", "tile stage used over 90.0 MB; raise"),
    ],
)
def test_a_stage_that_runs_away_meets_a_limit(toy, statement, limit, message):
    toy.kernel("a", "a", f"tile: {statement}")
    assert message in toy.snakemake("build/sm_90/a/2-tile.mlir", "--config", limit, fails=True)


def test_a_disk_that_takes_no_more_fails_the_kernel_and_the_same_command_then_works(toy):
    toy.kernel("a", "a " * 50_000)

    def limit_the_size_of_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    output = toy.snakemake(prepare=limit_the_size_of_files, fails=True)
    assert "warning: cannot write to the cache" in output
    assert output.endswith("kernels/a.mlir:1:1: build/sm_90/a/source.mlir: File too large [sm_90]\n")
    assert toy.built("sm_90/a") == {}
    assert "1 built, 0 cached, 0 failed, 1 up to date" in toy.snakemake()


def test_a_result_is_not_kept_if_the_compiler_changed_under_it(toy):
    toy.kernel("a", "a", "tile: open('gpucodegen/compiler/stages/tile.py', 'a').write('#')")
    output = toy.snakemake("build/sm_90/a/2-tile.mlir", fails=True)
    assert "gpucodegen/compiler/stages/tile.py changed during the build; run it again" in output
    assert "2-tile.mlir" not in toy.built("sm_90/a")


def test_a_bad_setting_is_one_line(toy):
    write(toy / "mine.yaml", "targets: sm_91\n")
    output = toy.snakemake("--configfile", "mine.yaml", fails=True)
    assert re.search(r"mine.yaml: targets: unknown target 'sm_91';.* sm_90\b", output.splitlines()[-1])


def test_a_terminal_shows_one_bar_in_place_of_a_line_for_each_kernel(toy):
    ours, theirs = os.openpty()
    build = toy.start("snakemake", "--cores", "1", prepare=lambda: os.dup2(theirs, 2), TERM="xterm")
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux's way to say that the other end has closed.
        while chunk := os.read(ours, 4096):
            shown += chunk
    build.finish()
    assert b"25/25" in shown
    assert b"built build/" not in shown
    assert shown.endswith(b"2 built, 0 cached, 0 failed\r\n")
