"""Validating what the user wrote, with errors that name the origin, the key and the allowed values."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gpucodegen.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
_MAPPING = "should have the form `key: value`"


def validated(model: type[Model], data: Mapping[str, Any], origin: object) -> Model:
    """`origin` is the file or flag that the data came from."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = (f"{origin}: {_describe(problem, model)}" for problem in error.errors())
        raise UserError("\n".join(problems)) from None


def choices(wrong: str, allowed: list[str]) -> str:
    """The allowed values, and the likeliest one."""
    guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(wrong.lower(), allowed, 1))
    return ", ".join(allowed) + guess


def _describe(problem: ErrorDetails, model: type[BaseModel]) -> str:
    expected = {
        "dict_type": _MAPPING,
        "model_type": _MAPPING,
        "path_type": "should be a folder's path",
        "too_short": "should have more items",
        "tuple_type": "should be a list",
    }.get(problem["type"], problem["msg"].removeprefix("Input ").removeprefix("Value error, "))
    if not problem["loc"]:
        return expected
    key = str(problem["loc"][0])
    if key not in model.model_fields:
        return f"{key}: unknown key; the keys are {choices(key, list(model.model_fields))}"
    field = model.model_fields[key]
    meaning = f" ({field.description})" if field.description else ""
    key += "".join(f"[{part}]" if isinstance(part, int) else f": {part}" for part in problem["loc"][1:])
    if problem["type"] == "missing":
        return f"{key}: missing; add it{meaning}"
    return f"{key}: {expected}, not {problem['input']!r}{meaning}"
