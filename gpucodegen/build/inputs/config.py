"""The settings and the targets under configs/."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpucodegen.build.inputs.target_names import suggestions, target_named
from gpucodegen.build.inputs.yaml_files import read_yaml
from gpucodegen.build.project import CONFIGS, optional_rule_files, shown
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.target import Target

_YAML_SUFFIXES = (".yaml", ".yml")


def load_settings(*layers: tuple[str, Mapping[str, Any]]) -> Settings:
    """configs/config.yaml, then each layer: a file's or flag's name, and the values that it sets."""
    defaults = shown(CONFIGS / "config.yaml")
    merged: dict[str, Any] = {}
    for origin, given in ((str(defaults), read_yaml(defaults)), *layers):
        values = {key: value for key, value in given.items() if key not in optional_rule_files()}
        layer = validated(Settings, values, origin)
        for target in layer.targets if "targets" in values else ():
            target_file(target, context=f"{origin}: targets: ")
        merged |= values
    return Settings(**merged)


def known_targets() -> dict[str, Path]:
    return {file.stem: shown(file) for file in yaml_files(CONFIGS / "targets")}


def yaml_files(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.iterdir()) if file.suffix.lower() in _YAML_SUFFIXES)
    return [file for file in files if not file.name.startswith(".")]


def load_target(name_or_file: str, base: Path = Path()) -> Target:
    """A file's path starts from `base`."""
    file = target_file(name_or_file, base)
    target = validated(Target, read_yaml(file, needs="a target's keys; copy one from configs/targets/"), file)
    if target.name != file.stem:
        raise UserError(f"{file}: name: should be the file's name, {file.stem!r}, not {target.name!r}")
    if not re.fullmatch(r"\w[\w.+-]*", target.name):
        raise UserError(f"{file}: name: may hold only letters, digits and _ . + -; rename the file too")
    return target


def target_file(name_or_file: str, base: Path = Path(), context: str = "") -> Path:
    if name_or_file.lower().endswith(_YAML_SUFFIXES):
        return base / Path(name_or_file).expanduser()
    known = known_targets()
    if (name := target_named(name_or_file, known)) is None:
        raise UserError(
            f"{context}unknown target {name_or_file!r}; give the path of a YAML file, "
            f"or one of {suggestions(name_or_file, known)}"
        )
    return known[name]
