"""`gpucodegen show`."""

from contextlib import suppress
from typing import Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError


def show(
    kernel: flags.Kernel,
    stage: Annotated[
        str | None,
        typer.Option("--stage", "-s", help="Print a file instead: tile, 5, ll, ptx, sass, asm and so on."),
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--target", "-t", help="By default all that it is built for, or with --stage the first."
        ),
    ] = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Show how each dispatch of a built kernel is compiled and what it uses, or one stage's file."""
    from gpucodegen.tools.inspection.highlight import for_terminal
    from gpucodegen.tools.inspection.history import target_of
    from gpucodegen.tools.inspection.isolation import Isolation
    from gpucodegen.tools.inspection.listings import listing_named, read_listing
    from gpucodegen.tools.inspection.lookup import find_built, find_one
    from gpucodegen.tools.inspection.summary import summary_lines, summary_of
    from gpucodegen.tools.inspection.terminal import has_colour, print_json, print_lines

    settings = flags.settings_from(configfile, config, out=out)
    if stage:
        if targets and len(targets) > 1:
            raise UserError("--stage shows one target's file; `gpucodegen diff` compares two")
        folder = find_one(kernel, settings.out, targets[0] if targets else None, settings.targets).folder
        text = read_listing(folder, name := listing_named(stage, folder))
        if as_json:
            print_json(file=folder / name, text=text)
        else:
            print_lines(for_terminal(text, name) if has_colour() else [text.removesuffix("\n")])
        return
    summaries = []
    with Isolation(settings) as isolation:
        for built in find_built(kernel, settings.out, targets or ()):
            target = None
            with suppress(UserError):  # Only occupancy needs it.
                target = target_of(built, settings, targets[0] if targets and not built.out else None)
            summaries.append(summary_of(built, target, isolation))
    if as_json:
        print_json(kernels=summaries)
    else:
        print_lines(line for summary in summaries for line in summary_lines(summary))
