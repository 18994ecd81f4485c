"""`gpucodegen build`, `explain` and `report`, which take the same flags."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpucodegen.cli import flags

if TYPE_CHECKING:
    from gpucodegen.formats.settings import Settings


@flags.with_build_flags
def build(settings: "Settings", cores: flags.Cores = None) -> None:
    """Compile a folder of kernels into OUT/<target>/<kernel>/, redoing only what is out of date."""
    from gpucodegen.build.workflow.launcher import run_workflow

    if not run_workflow(settings, cores):
        raise typer.Exit(1)


@flags.with_build_flags
def explain(settings: "Settings") -> None:
    """Say what a build with the same flags would redo, and which file or key has changed."""
    from gpucodegen.build.batch import Batch
    from gpucodegen.build.explain import explain

    print(explain(Batch(settings)).encode(errors="backslashreplace").decode())


@flags.with_build_flags
def report(
    settings: "Settings",
    cores: flags.Cores = None,
    timings: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="The bundle's results.json, or what `profile --json` printed; may be repeated.",
        ),
    ] = None,
    counters: Annotated[bool, typer.Option(help="Profile the kernels that have no profile yet.")] = True,
    against: Annotated[
        Path | None,
        typer.Option(metavar="OLD", help="Another build's output folder, to compare this one with."),
    ] = None,
) -> None:
    """Build a folder of kernels, and write a site about them to OUT/report/, to open in a browser."""
    from gpucodegen.build.workflow.launcher import run_workflow

    options = {"timings": [file.absolute() for file in timings or ()], "counters": counters}
    options["against"] = against and against.absolute()
    if not run_workflow(settings, cores, {"report": options}):
        raise typer.Exit(1)
