"""The flags that several commands share. Each is named after its key in configs/config.yaml."""

from collections.abc import Callable
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gpucodegen.errors import UserError

if TYPE_CHECKING:
    from gpucodegen.formats.settings import Settings

Cores = Annotated[int | None, typer.Option("--cores", "-c", min=1, help="By default all.")]
Out = Annotated[str | None, typer.Option("--out", "-o", metavar="OUT", help="By default build.")]
TuningFolder = Annotated[
    str | None, typer.Option("--tuning", metavar="DIR", help="A folder of tuning files to obey.")
]
OverridesFolder = Annotated[
    str | None, typer.Option("--overrides", metavar="DIR", help="Edited intermediates. By default overrides.")
]
SharedMemoryLimit = Annotated[
    int | None,
    typer.Option(metavar="BYTES", help="Shared memory that a workgroup may use, if less than the target's."),
]
SkipPipelines = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="Pipelines not to try. Repeat the flag, or use commas."),
]
ConfigFile = Annotated[Path | None, typer.Option("--configfile", metavar="FILE", help="Settings, in YAML.")]
Config = Annotated[
    list[str] | None,
    typer.Option(
        "--config", metavar="KEY=VALUE", help="Any setting, such as time_limit=60; may be repeated."
    ),
]
Kernel = Annotated[
    str, typer.Argument(metavar="KERNEL", help="A built kernel's name, the end of it, or its built folder.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A built kernel's folder, with launch.json.")]
OneTarget = Annotated[
    str | None,
    typer.Option("--target", "-t", help="By default the first of the setting `targets` that is built."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]
GivenInputs = Annotated[
    Path | None, typer.Option(help="A .npz file with in0, in1 and so on, in place of seeded inputs.")
]
CheckedFunction = Annotated[
    str | None, typer.Option(help="The function to check. By default all, or main with --inputs.")
]
Sizes = Annotated[
    list[str] | None, typer.Option(metavar="NAME=N", help="A dynamic size, as launch.json names it.")
]
Seed = Annotated[int, typer.Option(min=0, help="For the inputs, sizes and sampled workgroups.")]
Whole = Annotated[bool, typer.Option("--whole", help="Run every workgroup, however many.")]
Sampled = Annotated[bool, typer.Option("--sampled", help="Run only some, however few.")]

_BUILD_FLAGS = {
    "kernels": Annotated[
        str | None, typer.Argument(metavar="DIR", help=".mlir files, at any depth. By default kernels.")
    ],
    "targets": Annotated[
        list[str] | None,
        typer.Option("--target", "-t", help="A name or a YAML file; repeatable. By default sm_90, gfx942."),
    ],
    "out": Out,
    "job_per": Annotated[
        str | None, typer.Option(metavar="stage|kernel", help="`kernel` is faster for large cold builds.")
    ],
    "tuning": TuningFolder,
    "overrides": OverridesFolder,
    "shared_memory_limit": SharedMemoryLimit,
    "skip_pipelines": SkipPipelines,
    "configfile": ConfigFile,
    "config": Config,
}


def with_build_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command all flags of a build, and calls it with their Settings as its first argument."""

    def run(**given: Any) -> None:
        command(settings_from(**{name: given.pop(name) for name in _BUILD_FLAGS}), **given)

    # Typer has no groups of flags, but reads any signature.
    kind, (_, *own) = Parameter.POSITIONAL_OR_KEYWORD, signature(command).parameters.values()
    shared = [Parameter(name, kind, default=None, annotation=flag) for name, flag in _BUILD_FLAGS.items()]
    vars(run)["__signature__"] = Signature([*shared, *own])
    return update_wrapper(run, command, assigned=("__name__", "__doc__"))


def coverage_from(whole: bool, sampled: bool) -> Literal["auto", "whole", "sampled"]:
    if whole and sampled:
        raise UserError("give either --whole or --sampled")
    return "whole" if whole else "sampled" if sampled else "auto"


def settings_from(configfile: Path | None, config: list[str] | None, **flags: object) -> "Settings":
    """The defaults, then --configfile, then --config, then the other flags that were given."""
    from gpucodegen.build.inputs.config import load_settings
    from gpucodegen.build.inputs.yaml_files import read_yaml

    given = {key: value for key, value in flags.items() if value is not None}
    return load_settings(
        (str(configfile), read_yaml(configfile) if configfile else {}),
        ("--config", pairs_from(config, "--config", "KEY=VALUE")),
        ("command line", {key: ",".join(to) if isinstance(to, list) else to for key, to in given.items()}),
    )


def pairs_from(given: list[str] | None, flag: str, form: str) -> dict[str, str | None]:
    if wrong := [pair for pair in given or () if "=" not in pair]:
        raise UserError(f"{flag}: expected {form}, not {wrong[0]!r}")
    return {key: value or None for key, _, value in (pair.partition("=") for pair in given or ())}
