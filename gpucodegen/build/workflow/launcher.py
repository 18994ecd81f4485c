"""Starting the workflow from any folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.folders.output_folder import STATE
from gpucodegen.build.project import PROFILE, SNAKEFILE
from gpucodegen.build.snakemake_patches.command_line import run_snakemake
from gpucodegen.build.workflow.rules import USER_FOLDER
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
        return run_snakemake(*(rules or ()), *(f"--{flag}={to}" for flag, to in flags.items()))
