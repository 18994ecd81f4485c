"""Builds the configurations in alternatives.yaml, so that one run on a GPU also tunes the defaults."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import yaml

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.formats.tuning import Tuning

TARGET = "sm_90"
_HERE = Path(__file__).parent


def listed() -> dict[str, dict[str, dict[str, Tuning]]]:
    """By kernel, label and dispatch."""
    entries = yaml.safe_load((_HERE / "alternatives.yaml").read_text())
    return {
        kernel: {
            label: {dispatch: Tuning(**choices) for dispatch, choices in tuning.items()}
            for label, tuning in labels.items()
        }
        for kernel, labels in entries.items()
    }


def source_of(kernel: str) -> bytes:
    return (_HERE.parent / "kernels" / f"{kernel}.mlir").read_bytes()


def build_alternatives(patterns: Sequence[str], out: Path) -> dict[str, Path]:
    """An output folder for each label."""
    folders = {}
    for kernel, labels in listed().items():
        if not patterns or any(fnmatch(kernel, f"*{pattern}*") for pattern in patterns):
            for label, tuning in labels.items():
                folders[label] = out / label
                (folder := out / label / TARGET / kernel).mkdir(parents=True)
                for name, content in compile_in_process(source_of(kernel), TARGET, tuning=tuning).items():
                    (folder / name).write_bytes(content)
    return folders
