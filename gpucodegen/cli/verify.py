"""`gpucodegen verify`."""

import typer

from gpucodegen.cli import flags


def verify(
    folder: flags.Folder,
    inputs: flags.GivenInputs = None,
    function: flags.CheckedFunction = None,
    seed: flags.Seed = 0,
    whole: flags.Whole = False,
    sampled: flags.Sampled = False,
) -> None:
    """Check a built kernel against its source, with no GPU."""
    from gpucodegen.verify.api import verify_folder

    coverage = flags.coverage_from(whole, sampled)
    verdict = verify_folder(folder, inputs=inputs, function=function, seed=seed, coverage=coverage)
    print(f"{folder}: {verdict}")
    if not verdict:
        raise typer.Exit(1)
