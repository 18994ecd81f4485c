"""`gpucodegen override`."""

from typing import Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError


def override(
    kernel: Annotated[
        str | None, typer.Argument(metavar="KERNEL", help="A built kernel. With none, list the overrides.")
    ] = None,
    stage: Annotated[
        str | None, typer.Option("--stage", "-s", help="Whose file to copy: import to llvm, ll or ptx.")
    ] = None,
    target: flags.OneTarget = None,
    out: flags.Out = None,
    overrides: flags.OverridesFolder = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Copy a stage's file to the overrides folder, to edit it and have builds go on from there."""
    from gpucodegen.tools.inspection.lookup import find_one
    from gpucodegen.tools.inspection.overriding import make_override, states_of_overrides
    from gpucodegen.tools.inspection.terminal import print_json, print_lines, table

    settings = flags.settings_from(configfile, config, out=out, overrides=overrides)
    if kernel and stage:
        path = make_override(
            find_one(kernel, settings.out, target, settings.targets), stage, settings.overrides
        )
        states = [(path, "not built yet")]
        lines = [str(path)]
    elif kernel or stage:
        raise UserError("give both a kernel and --stage, or neither to list the overrides")
    else:
        states = list(states_of_overrides(settings.overrides, settings.out))
        lines = (
            table([("override", "state"), *states])
            if states
            else [f"{settings.overrides}: holds no override"]
        )
    if as_json:
        print_json(overrides=[{"file": path, "state": state} for path, state in states])
    else:
        print_lines(lines)
