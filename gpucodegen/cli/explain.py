"""`gpucodegen explain`."""

from typing import Annotated

import typer

from gpucodegen.cli import flags


def explain(
    folder: Annotated[str | None, typer.Argument(metavar="[DIR]", help="By default kernels.")] = None,
    targets: flags.Targets = None,
    out: flags.Out = None,
    tuning: flags.TuningFolder = None,
    overrides: flags.OverridesFolder = None,
    shared_memory_limit: flags.SharedMemoryLimit = None,
    skip_pipelines: flags.SkipPipelines = None,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Say what a build with the same flags would redo, and which file or key has changed."""
    from gpucodegen.build.batch import Batch
    from gpucodegen.build.explain import explain

    settings = flags.settings_from(
        configfile,
        config,
        kernels=folder,
        out=out,
        targets=targets,
        tuning=tuning,
        overrides=overrides,
        shared_memory_limit=shared_memory_limit,
        skip_pipelines=skip_pipelines,
    )
    print(explain(Batch(settings)).encode(errors="backslashreplace").decode())
