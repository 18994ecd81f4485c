"""`gpucodegen verify`."""

from typing import Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError


def verify(
    folder: flags.Folder,
    inputs: flags.GivenInputs = None,
    function: flags.CheckedFunction = None,
    seed: flags.Seed = 0,
    whole: flags.Whole = False,
    sampled: flags.Sampled = False,
    on: Annotated[
        str | None,
        typer.Option(
            help="binary or kernel.ll, to emulate only that; gpu, or gpu:1 for the second GPU. "
            "By default the binary is emulated where it can be."
        ),
    ] = None,
) -> None:
    """Check a built kernel's binary against its source. That needs no GPU."""
    from gpucodegen.tools.inspection.history import failure_of
    from gpucodegen.tools.inspection.lookup import kernel_in
    from gpucodegen.verify.api import verify_folder

    if (kernel := kernel_in(folder)).records and (failure := failure_of(kernel)):
        raise UserError(f"{folder}: {failure}")
    coverage = flags.coverage_from(whole, sampled)
    verdict = verify_folder(folder, inputs=inputs, function=function, seed=seed, coverage=coverage, on=on)
    print(f"{folder}: {verdict}")
    if not verdict:
        raise typer.Exit(1)
