"""Validating what the user wrote, with errors that name the origin, the key and the allowed values."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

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
    first, *others = problem["loc"]
    key = str(first) + "".join(f"[{part}]" if isinstance(part, int) else f": {part}" for part in others)
    if problem["type"] == "extra_forbidden" or first not in model.model_fields:
        allowed = list(_model_at(model, problem["loc"][:-1]).model_fields)
        return f"{key}: unknown key; the keys are {choices(str(problem['loc'][-1]), allowed)}"
    field = model.model_fields[str(first)]
    meaning = f" ({field.description})" if field.description else ""
    if problem["type"] == "missing":
        return f"{key}: missing; add it{meaning}"
    return f"{key}: {expected}, not {problem['input']!r}{meaning}"


def _model_at(model: type[BaseModel], path: Sequence[int | str]) -> type[BaseModel]:
    for key in path:
        annotation = field.annotation if (field := model.model_fields.get(str(key))) else None
        kinds = (each for each in (annotation, *get_args(annotation)) if isinstance(each, type))
        model = next((each for each in kinds if issubclass(each, BaseModel)), model)
    return model
