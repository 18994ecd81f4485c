"""`gpucodegen profile`."""

from typing import Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError


def profile(
    kernel: flags.Kernel,
    target: flags.OneTarget = None,
    size: flags.Sizes = None,
    on: Annotated[
        str | None,
        typer.Option(
            help="gpu, gpu:1 for the second, or emulator to time nothing. By default any GPU that fits."
        ),
    ] = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Print each dispatch's counts and an estimate of its time, and on a CPU or a GPU its measured time."""
    from gpucodegen.devices import gpu_number
    from gpucodegen.formats.problems import validated
    from gpucodegen.runtime.timing.results import fingerprint
    from gpucodegen.tools.inspection.history import failure_of, notes_on, target_of
    from gpucodegen.tools.inspection.isolation import Isolation
    from gpucodegen.tools.inspection.lookup import find_one
    from gpucodegen.tools.inspection.terminal import print_json, print_lines
    from gpucodegen.tools.profile.command import profiled
    from gpucodegen.tools.profile.options import ProfileOptions
    from gpucodegen.tools.profile.overview import is_a_model
    from gpucodegen.tools.profile.overview_table import overview_lines
    from gpucodegen.tools.profile.table import summarize

    if on not in (None, "emulator") and gpu_number(on) is None:
        raise UserError(f"--on: expected gpu, gpu:1 for the second GPU, or emulator, not {on!r}")
    options = validated(ProfileOptions, {"sizes": flags.pairs_from(size, "--size", "NAME=N")}, "command line")
    settings = flags.settings_from(configfile, config, out=out)
    built = find_one(kernel, settings.out, target, settings.targets)
    if failure := failure_of(built):
        raise UserError(f"{built.folder}: {failure}")
    with Isolation(settings) as isolation:
        counted = profiled(built.folder, target_of(built, settings, target), options, on, isolation)
        result, overview = counted.model_dump(), []
        if is_a_model(len(counted.dispatches)) and not as_json:
            origins = isolation.call("gpucodegen.verify.origins:briefly", built.folder)
            overview = ["", *overview_lines(counted, origins)]
    if as_json:
        print_json(
            folder=built.folder,
            fingerprint=fingerprint(built.folder),
            notes=notes_on(built),
            **result,
        )
    else:
        print_lines(
            [
                summarize({str(built.folder): result}),
                *overview,
                *(f"note: {note}" for note in notes_on(built)),
            ]
        )
