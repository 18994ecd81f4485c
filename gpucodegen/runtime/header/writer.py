"""Fills in the templates beside this file."""

import re
from functools import cache
from itertools import takewhile
from pathlib import Path
from textwrap import indent

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gpucodegen.runtime.header import syntax
from gpucodegen.runtime.plan import (
    STATUS_BUFFER,
    Function,
    HostStep,
    LaunchPlan,
    assertion_failures,
    check_failure,
    every_step,
    must_stop_after,
)

_OWN_NAMES = ("module", "load", "load_data", "unload")
_SUFFIXES = ("", "_sizes", "_measure", "_steps")
_NO_HEADER = '#error "kernel.h launches through CUDA or HIP; for {target}, use gpucodegen.load"\n'
_FLOATS = {"f16": "FLOAT16", "bf16": "BFLOAT16", "f32": "FLOAT32", "f64": "FLOAT64", "tf32": "TFLOAT32"}


def header_of(plan: LaunchPlan, vendor: str) -> str:
    if "machine" in plan:
        return _NO_HEADER.format(target=plan["target"])
    functions = plan["functions"]
    constants = [constant["file"] for function in functions for constant in function["constants"]]
    return (
        _templates()
        .get_template("kernel.h.jinja")
        .render(
            plan,
            cuda=vendor == "nvidia",
            names=syntax.identifiers((function["name"] for function in functions), _SUFFIXES, _OWN_NAMES),
            constant_files=list(dict.fromkeys(constants)),
            numbers={dispatch["name"]: number for number, dispatch in enumerate(plan["dispatches"])},
            status=STATUS_BUFFER,
        )
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "size": syntax.expression,
        "text": syntax.string,
        "quoted": syntax.string_in_comment,
        "in_place": lambda function: [n for n, x in enumerate(function["arguments"]) if x.get("in_place")],
        "bytes": lambda tensor: " * ".join(map(str, [_width(tensor["type"]), *tensor["shape"]])),
        "failure": check_failure,
        "failures": assertion_failures,
        "must_stop_after": must_stop_after,
        "dimensions": _dimensions,
        "leading_checks": lambda steps: list(takewhile(lambda step: step["kind"] == "check", steps)),
        "variables": _variables,
        "nested": lambda lines: indent(lines, "  "),
        "width": _width,
        "map_type": _map_type,
    }
    return environment


def _dimensions(function: Function) -> list[str]:
    """The names in the arguments' shapes, and of the arguments that are sizes themselves."""
    arguments = function["arguments"]
    extents = (extent for argument in arguments for extent in (*argument["shape"], argument.get("value")))
    return list(dict.fromkeys(extent for extent in extents if isinstance(extent, str)))


def _variables(steps: list[HostStep]) -> dict[str, list[str]]:
    """The names that steps bind, by the kind of step."""
    every = list(every_step(steps))
    return {
        "read": sorted({step["name"] for step in every if step["kind"] == "read"}),
        "loop": sorted({step["counter"] for step in every if step["kind"] == "loop"}),
    }


def _width(element: str) -> int:
    """In bytes. The first number in a type's name is its bits, or those of each part."""
    bits = re.search(r"\d+", element)
    return max(int(bits[0]) // 8, 1) * (2 if element.startswith("complex") else 1) if bits else 8


def _map_type(element: str) -> str:
    return f"CU_TENSOR_MAP_DATA_TYPE_{_FLOATS.get(element, f'UINT{8 * _width(element)}')}"
