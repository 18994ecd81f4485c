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
        typer.Option(
            "--stage", "-s", help="Print a file instead: tile, 5, ll, ptx, sass, machine and so on."
        ),
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--target", "-t", help="By default all that it is built for, or with --stage the first."
        ),
    ] = None,
    dispatches: Annotated[
        list[str] | None,
        typer.Option("--dispatch", "-d", help="Give the details of this one, or of a pattern such as '*'."),
    ] = None,
    size: flags.Sizes = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Show how each dispatch of a built kernel is compiled, where a model's time goes, or a stage's file."""
    from gpucodegen.formats.problems import validated
    from gpucodegen.tools.inspection.highlight import for_terminal
    from gpucodegen.tools.inspection.history import target_of
    from gpucodegen.tools.inspection.isolation import Isolation
    from gpucodegen.tools.inspection.listings import MACHINE, listing_named, read_listing
    from gpucodegen.tools.inspection.lookup import find_built, find_one
    from gpucodegen.tools.inspection.summary import dispatches_named, summary_of
    from gpucodegen.tools.inspection.terminal import has_colour, print_json, print_lines
    from gpucodegen.tools.profile.options import ProfileOptions
    from gpucodegen.tools.profile.showing import overview_of, shown_lines

    settings = flags.settings_from(configfile, config, out=out)
    if stage:
        if dispatches:
            raise UserError("--stage prints a whole file, so it takes no --dispatch")
        if targets and len(targets) > 1:
            raise UserError("--stage shows one target's file; `gpucodegen diff` compares two")
        built = find_one(kernel, settings.out, typed := targets[0] if targets else None, settings.targets)
        text = read_listing(folder := built.folder, name := listing_named(stage, folder))
        if stage == MACHINE:
            with Isolation(settings) as isolation:
                annotated = "gpucodegen.tools.inspection.machine_code:annotated"
                text = isolation.call(annotated, folder.absolute(), target_of(built, settings, typed))
        if as_json:
            print_json(file=folder / name, text=text)
        else:
            print_lines(for_terminal(text, name) if has_colour() else [text.removesuffix("\n")])
        return
    options = validated(ProfileOptions, {"sizes": flags.pairs_from(size, "--size", "NAME=N")}, "command line")
    summaries = []
    with Isolation(settings) as isolation:
        for built in find_built(kernel, settings.out, targets or ()):
            target = None
            with suppress(UserError):  # Only occupancy and estimates need it.
                target = target_of(built, settings, targets[0] if targets and not built.out else None)
            summary = summary_of(built, target, isolation)
            if dispatches:
                summary["dispatches"] = dispatches_named(summary, dispatches)
            summaries.append(
                summary
                | ({} if dispatches else overview_of(summary, built.folder, target, options, isolation))
            )
    if dispatches and not any(each["dispatches"] for each in summaries):
        raise UserError(
            f"{kernel} has no dispatch named {dispatches[0]}; `gpucodegen show` without it lists them"
        )
    if as_json:
        print_json(kernels=summaries)
    else:
        print_lines(line for summary in summaries for line in shown_lines(summary))
