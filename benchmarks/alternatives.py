"""Builds the LLM shapes, and the configurations in alternatives.yaml, by which one run tunes the defaults."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import yaml

from benchmarks.llm_shapes import SHAPES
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
    if kernel in SHAPES:
        return SHAPES[kernel].source
    return (_HERE.parent / "kernels" / f"{kernel}.mlir").read_bytes()


def build_alternatives(patterns: Sequence[str], out: Path) -> dict[str, Path]:
    """An output folder for each label."""
    folders = {}
    for kernel, labels in listed().items():
        for label, tuning in labels.items() if _is_wanted(kernel, patterns) else ():
            folders[label] = out / label
            _build(kernel, TARGET, tuning, out / label)
    return folders


def build_llm_shapes(patterns: Sequence[str], target: str, out: Path) -> Path:
    for kernel in (name for name in SHAPES if _is_wanted(name, patterns)):
        _build(kernel, target, {}, out)
    return out


def _is_wanted(kernel: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatch(kernel, f"*{pattern}*") for pattern in patterns)


def _build(kernel: str, target: str, tuning: dict[str, Tuning], out: Path) -> None:
    (folder := out / target / kernel).mkdir(parents=True)
    for name, content in compile_in_process(source_of(kernel), target, tuning=tuning).items():
        (folder / name).write_bytes(content)
