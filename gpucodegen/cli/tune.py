"""`gpucodegen tune`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from gpucodegen.cli import flags


def tune(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL", help="A kernel's name, or the end of it.")],
    target: Annotated[
        str | None, typer.Option("--target", "-t", help="By default the first of the setting `targets`.")
    ] = None,
    dispatch: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this dispatch; may be repeated.")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="Candidates for each dispatch; by default 24.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="time|counters", help="By default time, if there is a GPU.")
    ] = None,
    size: flags.Sizes = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Put the candidates here, to time on another machine.")
    ] = None,
    timings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rank by the results.json from that machine.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Write no tuning file.")] = False,
    as_json: flags.Json = False,
    cores: flags.Cores = None,
    kernels: Annotated[str | None, typer.Option(metavar="DIR", help="By default kernels.")] = None,
    out: flags.Out = None,
    tuning: flags.TuningFolder = None,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Search for a faster configuration of each dispatch, verify it, and write it where builds find it."""
    from gpucodegen.build.batch import Batch
    from gpucodegen.build.inputs.config import load_target
    from gpucodegen.formats.problems import validated
    from gpucodegen.runtime.timing.results import Results
    from gpucodegen.tools.tune.command import tune_and_tell
    from gpucodegen.tools.tune.options import TuneOptions

    given = {"budget": budget, "by": by, "export": export, "timings": timings, "dispatches": dispatch}
    values: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    values |= {"kernels": [kernel], "sizes": flags.pairs_from(size, "--size", "NAME=N"), "dry_run": dry_run}
    options = validated(TuneOptions, values, "command line")
    target = target or (Results.read(timings).target if timings else None)
    settings = flags.settings_from(
        configfile, config, kernels=kernels, out=out, tuning=tuning, targets=target
    )
    if settings.tuning and not settings.tuning.exists():
        settings.tuning.mkdir(parents=True)
    batch = Batch(settings)
    batch.services.workers.keep_to(cores or len(os.sched_getaffinity(0)))
    with closing(batch.services.workers):
        tune_and_tell(batch, [load_target(settings.targets[0]).name], options, as_json=as_json)
