"""`gpucodegen build`."""

from typing import Annotated

import typer

from gpucodegen.cli import flags


def build(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The kernels: .mlir files, at any depth.")],
    targets: flags.Targets = None,
    cores: Annotated[int | None, typer.Option("--cores", "-c", min=1, help="By default all.")] = None,
    out: flags.Out = None,
    job_per: Annotated[
        str | None, typer.Option(metavar="stage|kernel", help="`kernel` is faster for large cold builds.")
    ] = None,
    tuning: flags.TuningFolder = None,
    overrides: flags.OverridesFolder = None,
    shared_memory_limit: flags.SharedMemoryLimit = None,
    skip_pipelines: flags.SkipPipelines = None,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Compile a folder of kernels into OUT/<target>/<kernel>/, redoing only what is out of date."""
    from gpucodegen.build.launcher import run_workflow

    settings = flags.settings_from(
        configfile,
        config,
        kernels=folder,
        out=out,
        targets=targets,
        job_per=job_per,
        tuning=tuning,
        overrides=overrides,
        shared_memory_limit=shared_memory_limit,
        skip_pipelines=skip_pipelines,
    )
    if not run_workflow(settings, cores):
        raise typer.Exit(1)
