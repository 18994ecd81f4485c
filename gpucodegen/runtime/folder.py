"""Reads a built folder, and says what is wrong with one that is missing or damaged."""

import json
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import FORMAT, READABLE_FORMATS, Dispatch, LaunchPlan

_fields = cache(get_type_hints)


class BuiltFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            problem = "is not a folder" if self.path.exists() else "does not exist"
            raise UserError(f"{self.path} {problem}: give a folder made by `gpucodegen compile` or `build`")
        if not (self.path / "launch.json").exists():
            raise UserError(
                f"{self.path} has no launch.json: give the folder of one built kernel, "
                "such as build/<target>/<kernel>"
            )
        self.plan = self._read_plan()

    @cached_property
    def compute_units(self) -> int:
        """A GPU that loads the folder puts its own here."""
        return self.plan.get("compute_units", 1)

    @cached_property
    def dispatches(self) -> dict[str, Dispatch]:
        return {dispatch["name"]: dispatch for dispatch in self.plan["dispatches"]}

    def read_bytes(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise self.damaged(f"cannot read {name}: {error.strerror}") from None

    def read_text(self, name: str) -> str:
        try:
            return self.read_bytes(name).decode()
        except UnicodeDecodeError:
            raise self.damaged(f"{name} is not text") from None

    def damaged(self, problem: str) -> UserError:
        return UserError(f"{self.path}: {problem}; build it again")

    def _read_plan(self) -> LaunchPlan:
        try:
            plan = json.loads(self.read_text("launch.json"))
        except json.JSONDecodeError as error:
            raise self.damaged(f"launch.json is not JSON ({error})") from None
        if isinstance(plan, dict) and plan.get("format", FORMAT) not in READABLE_FORMATS:
            raise self.damaged(
                f"launch.json has format {plan['format']!r}, and this gpucodegen reads formats 1 to {FORMAT}"
            )
        if problem := _departure(plan, LaunchPlan, "launch.json"):
            raise self.damaged(problem)
        return cast(LaunchPlan, plan)


def _departure(value: object, expected: Any, where: str) -> str | None:
    """Say where `value` first departs from the type `expected`. Pydantic is not to hand on a GPU machine."""
    origin, parts = get_origin(expected), get_args(expected)
    if origin in (Union, UnionType):
        fits = any(_departure(value, option, where) is None for option in parts)
    elif origin is Literal:
        fits = value in parts
    elif origin is list and isinstance(value, list):
        problems = (_departure(item, parts[0], f"{where}[{i}]") for i, item in enumerate(value))
        return next(filter(None, problems), None)
    elif is_typeddict(expected) and isinstance(value, dict):
        if missing := sorted(expected.__required_keys__ - value.keys()):
            return f"{where} has no `{missing[0]}`"
        fields = _fields(expected)
        problems = (_departure(value[key], fields[key], f"{where}/{key}") for key in fields if key in value)
        return next(filter(None, problems), None)
    else:
        fits = type(value) is expected
    return None if fits else f"{where} is malformed"
