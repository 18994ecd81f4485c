"""The choices that the source's own ops make for their dispatch."""

from typing import Any

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import TUNING
from gpucodegen.errors import CompileError
from gpucodegen.formats.tuning import Tuning


def source_tuning(dispatch: Dispatch) -> tuple[Tuning, str | None]:
    """All of them together, and the first op that makes any."""
    entries = attributes.get(dispatch.function, TUNING) if TUNING in dispatch.function.attributes else []
    merged: dict[str, Any] = {}
    for entry in entries:
        for key, value in entry["choices"].items():
            if merged.setdefault(key, value) != value:
                raise CompileError(
                    f"this op's {key} is {value}, but it shares {dispatch.name} with an op whose {key} is "
                    f"{merged[key]}; remove one",
                    entry["op"],
                )
    return Tuning(**merged), entries[0]["op"] if entries else None
