"""Starting the workflow from any folder."""

import io
import json
from collections.abc import Mapping
from contextlib import redirect_stderr
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from snakemake.cli import args_to_api, parse_args

from gpucodegen.build.batch import Batch
from gpucodegen.build.folders.output_folder import STATE
from gpucodegen.build.project import PROFILE, SNAKEFILE
from gpucodegen.build.rules import USER_FOLDER
from gpucodegen.formats.settings import Settings


def run_workflow(settings: Settings, cores: int | None, rules: Mapping[str, Any] | None = None) -> bool:
    """Whether every kernel was built. Snakemake works inside the output folder, and writes nowhere else.

    `rules` are to run in place of the main job, each with its options.
    """
    Batch(settings)  # The workflow finds bad input too, but only once there is an output folder.
    workdir = settings.out / STATE
    workdir.mkdir(parents=True, exist_ok=True)
    # Through a file, because --config would read each path as YAML.
    with NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(settings.model_dump() | {USER_FOLDER: Path.cwd(), **(rules or {})}, config, default=str)
        config.flush()
        flags = {
            "snakefile": SNAKEFILE,
            "workflow-profile": PROFILE,
            "profile": "none",
            "directory": workdir.absolute(),
            "configfile": config.name,
            "cores": cores or "all",
        }
        with redirect_stderr(io.StringIO()):  # It only announces the profile.
            parser, arguments = parse_args(
                [*(rules or ()), *(f"--{flag}={to}" for flag, to in flags.items())]
            )
        return bool(args_to_api(arguments, parser))
