"""Each patch to Snakemake, against the Snakemake that is installed, and the boundary around them all."""

import ast
import re
import threading
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import snakemake.api
from commands import ROOT, write
from snakemake.dag import DAG
from snakemake.scheduling.job_scheduler import JobScheduler
from toy import Toy

from gpucodegen.build.snakemake_patches import log_filter

PATCHES = ROOT / "gpucodegen/build/snakemake_patches"
A = "build/sm_90/a"
JOBS = 25  # Twelve stages for each of two kernels, and `all`.


def test_no_other_code_imports_snakemakes_insides_or_looks_into_its_workflow():
    found = set()
    for file in (file for file in (ROOT / "gpucodegen").rglob("*.py") if file.parent != PATCHES):
        for node in (
            ast.walk(ast.parse(text)) if re.search("snakemake|workflow", text := file.read_text()) else ()
        ):
            match node:
                case ast.Import(names):
                    found |= {each.name for each in names if each.name.startswith("snakemake")}
                case ast.ImportFrom(module, names) if module.startswith("snakemake"):
                    found |= {f"{module}.{each.name}" for each in names}
                case ast.Attribute(ast.Name("workflow") | ast.Attribute(attr="workflow" | "_workflow")):
                    found.add(ast.unparse(node))
    for file in (ROOT / "Snakefile", *ROOT.glob("workflow/rules/*.smk")):
        found.update(re.findall(r"(?<![./])\bworkflow\.\w+|(?:from|import) snakemake", file.read_text()))
    assert found == {"snakemake.io.ancient"}  # Which any Snakefile may call.


def test_only_the_installed_versions_are_allowed():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [each for each in required if each.startswith("snakemake")] == [
        f"{name}=={metadata.version(name)}" for name in ("snakemake", "snakemake-interface-logger-plugins")
    ]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """What one cold build on one core prints, and a line for each time that Snakemake does certain things."""
    scratch = tmp_path_factory.mktemp("watched")
    toy = Toy(scratch / "project", scratch / "cache")
    toy.kernel("a")
    toy.kernel("b")

    def watch(owner, method, line):
        original = getattr(owner, method)

        def watching(self, *arguments, **keywords):
            with (scratch / "seen").open("a") as seen:
                print(line(self), file=seen)
            return original(self, *arguments, **keywords)

        setattr(owner, method, watching)

    def prepare():
        watch(threading.Timer, "start", lambda _: "timer")
        watch(DAG, "needrun_jobs", lambda _: "listing")
        watch(JobScheduler, "run", lambda scheduler: f"running {len(scheduler.running)}")

    output = toy.start("snakemake", "--cores", "1", prepare=prepare).finish()
    return output.splitlines(), (scratch / "seen").read_text().splitlines()


def test_no_timer_is_started_for_a_rate_limit(watched):
    assert "timer" not in watched[1]


def test_the_remaining_jobs_are_not_listed_after_each_job(watched):
    seen = watched[1]
    assert "listing" in seen
    assert seen[seen.index("running 2") :].count("listing") < JOBS / 5


def test_a_job_starts_while_another_has_the_only_core(watched):
    assert "running 2" in watched[1]


def test_a_build_prints_nothing_of_snakemakes_but_the_profile(watched):
    assert sorted(watched[0][1:]) == ["2 built, 0 cached, 0 failed", f"built {A}", "built build/sm_90/b"]


def test_snakemake_still_says_each_text_that_the_log_filter_hides():
    source = "".join(file.read_text() for file in Path(snakemake.__file__).parent.glob("**/*.py"))
    assert [text for text in log_filter._HIDDEN_TEXTS if text not in source] == ["ReportedFailure"]


def test_the_log_filter_hides_the_echoes_of_a_failure_but_no_unforeseen_error(toy):
    toy.kernel("a", "a", "import: raise CompileError('what is this?')")
    with (toy / "Snakefile").open("a") as file:
        file.write('\nrule odd:\n    run:\n        raise LookupError("unforeseen")\n')
    output = toy.snakemake("odd", f"{A}/0-import.mlir", fails=True)
    assert "unforeseen" in output and "what is this?" in output
    assert not re.search("ReportedFailure|Error in rule|Exiting because|At least one", output)


def test_the_build_command_announces_no_profile_and_passes_on_the_status(toy):
    toy.kernel("b", "b", "import: raise CompileError('what is this?')")
    assert "profile" not in toy.gpucodegen("build", "--cores", "1", "--job-per", "kernel", fails=True)


SUBMISSION = ("--mode", "remote", "--config", "job_per=kernel", "--")


def test_a_submission_runs_its_kernels_in_one_process_and_goes_on_after_a_bad_one(toy):
    for name in "abc":
        toy.kernel(
            name, name, "tile: open('parents', 'a').write(f'{os.getppid()} '); raise CompileError('no')"
        )
    files = [f"build/sm_90/{name}/launch.json" for name in "abc"]
    toy.snakemake("--cores", "1", *SUBMISSION, *files, fails=True)
    first, *others = (toy / "parents").read_text().split()
    assert others == [first, first]


def test_a_submission_is_one_group(toy):
    output = toy.snakemake("--dry-run", *SUBMISSION, f"{A}/launch.json", "build/sm_90/b/launch.json")
    assert output.count("Group job kernels") == 1


def test_a_users_file_outlasts_the_start_and_the_failure_of_the_job_that_needs_its_name(toy):
    mine = write(toy / A / "0-import.mlir", "mine")
    assert "would be overwritten" in toy.snakemake(
        "--forcerun", "import", "--", mine.relative_to(toy.root), fails=True
    )
    assert mine.read_text() == "mine"


def test_delete_all_output_takes_only_what_is_as_it_was_written(built):
    built.kernel("c")
    kept = {"a/2-tile.mlir": b"edited", "c/kernel.h": b"mine"}
    for name, content in kept.items():
        write(built / "build/sm_90" / name, content.decode())
    before = built.built()
    assert f"Would delete {A}/kernel.h" in built.snakemake("--delete-all-output", "--dry-run")
    assert built.built() == before

    output = built.snakemake("--delete-all-output")

    assert {
        name: content for name, content in built.built("sm_90").items() if "constants" not in name
    } == kept
    assert sorted(re.findall("note: build/sm_90/(.*) is kept", output)) == sorted(kept)


def test_the_outputs_of_other_rules_are_removed_as_ever(toy):
    with (toy / "Snakefile").open("a") as file:
        file.write('\nrule theirs:\n    output: "log"\n    shell: "echo line >> log; test ! -e fail"\n')
    log = write(toy / "log", "earlier\n")
    toy.snakemake("--force", "theirs")
    assert log.read_text() == "line\n"
    toy.snakemake("--delete-all-output", "theirs")
    assert not log.exists()
    write(toy / "fail", "")
    toy.snakemake("theirs", fails=True)
    assert not log.exists()


ASKING = """
from gpucodegen.build.snakemake_patches.invocation import Invocation

invocation = Invocation(workflow)

def ask(_):
    facts = [name for name in dir(invocation) if name[0] != "_" and getattr(invocation, name) is True]
    facts += ["forced"] * invocation.is_forced("all") + [*invocation.config_flags, *invocation.config_files]
    open("facts", "w").write(" ".join(map(str, facts)))
    return []

rule all:
    input: ask
"""
MAIN = "is_local is_main_process"


@pytest.mark.parametrize(
    ("flags", "facts"),
    [
        ("--config key=1 --configfile set.yaml", f"builds {MAIN} may_leave_out_jobs key set.yaml"),
        ("--workflow-profile none --forcerun all", f"builds {MAIN} uses_a_shell forced"),
        ("--dry-run --verbose --until all", f"{MAIN} is_verbose"),
        ("--touch --snakefile importing.smk", f"{MAIN} is_module"),
        ("--dag", "is_main_process"),
        ("--mode remote", "is_local"),
    ],
)
def test_the_invocation_is_read_from_the_workflow(toy, flags, facts):
    write(toy / "Snakefile", ASKING)
    write(toy / "importing.smk", 'module it:\n    snakefile: "Snakefile"\nuse rule * from it\n')
    write(toy / "set.yaml", "other: 1\n")
    toy.snakemake(*flags.split())
    assert {Path(each).name for each in (toy / "facts").read_text().split()} == set(facts.split())
