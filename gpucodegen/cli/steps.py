"""`gpucodegen steps`."""

from pathlib import Path
from typing import Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError


def steps(
    kernel: flags.Kernel,
    stages: Annotated[
        list[str] | None, typer.Option("--stage", "-s", help="By default all; repeat it for several.")
    ] = None,
    dump: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the IR after each step to DIR/<stage>/.")
    ] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print what each step changes.")] = False,
    target: flags.OneTarget = None,
    out: flags.Out = None,
    tuning: flags.TuningFolder = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Run a built kernel's stages again, and list, time and dump the steps inside them."""
    from gpucodegen.tools.inspection.history import target_of
    from gpucodegen.tools.inspection.isolation import Isolation
    from gpucodegen.tools.inspection.lookup import find_one
    from gpucodegen.tools.inspection.steps.replay import replay, stages_named, write_dumps
    from gpucodegen.tools.inspection.steps.table import stage_json, stage_lines
    from gpucodegen.tools.inspection.terminal import print_json, print_lines

    settings = flags.settings_from(configfile, config, out=out, tuning=tuning)
    built = find_one(kernel, settings.out, target, settings.targets)
    chip, runs = target_of(built, settings, target), []
    with Isolation(settings) as isolation:
        for stage in stages_named(stages or [], chip, built):
            runs.append(replay(built, stage, chip, settings, isolation))
            if dump:
                write_dumps(runs[-1], dump)
            if runs[-1].failure:
                break
    if as_json:
        print_json(folder=built.folder, stages=[stage_json(run, with_hunks=diff) for run in runs])
    else:
        for patch in filter(None, (step.patch for run in runs for step in run.steps) if diff else ()):
            print_lines(patch.lines(context=3))
        print_lines(stage_lines(runs))
    if runs[-1].failure:
        raise UserError(runs[-1].failure)
