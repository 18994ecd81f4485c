"""`gpucodegen report`."""

from pathlib import Path
from typing import Annotated

import typer

from gpucodegen.cli import flags


def report(
    folder: Annotated[str | None, typer.Argument(metavar="[DIR]", help="By default kernels.")] = None,
    targets: flags.Targets = None,
    cores: Annotated[int | None, typer.Option("--cores", "-c", min=1, help="By default all.")] = None,
    out: flags.Out = None,
    timings: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="The bundle's results.json; may be repeated.")
    ] = None,
    counters: Annotated[bool, typer.Option(help="Profile the kernels that have no profile yet.")] = True,
    tuning: flags.TuningFolder = None,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Build a folder of kernels, and write a site about them to OUT/report/, to open in a browser."""
    from gpucodegen.build.launcher import run_workflow

    settings = flags.settings_from(
        configfile, config, kernels=folder, out=out, targets=targets, tuning=tuning
    )
    options = {"timings": [file.absolute() for file in timings or ()], "counters": counters}
    if not run_workflow(settings, cores, {"report": options}):
        raise typer.Exit(1)
