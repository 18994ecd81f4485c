"""`gpucodegen.compile`."""

import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from gpucodegen.devices import check_choice, open_device
from gpucodegen.errors import UserError
from gpucodegen.jit.building import built, folder_at, settings_from
from gpucodegen.jit.jax import from_exported, from_lowered
from gpucodegen.jit.traced import Traced, TracedProgram
from gpucodegen.runtime.program import Program
from gpucodegen.runtime.weights import Parameters


def compile_and_load(
    source: object,
    target: str | PathLike[str],
    on: str | None,
    out: str | PathLike[str] | None,
    function: str | None,
    parameters: Parameters | None,
    given: Mapping[str, Any],
) -> Program:
    check_choice(on)
    settings = settings_from(given, "gpucodegen.compile")
    kept = None if out is None else Path(out).expanduser()
    if isinstance(source, str | bytes | PathLike):
        folder = built(_text_or_path(source), str(target), settings, kept)
        return Program(folder, open_device(folder, on), function, parameters)
    traced = _traced(source, kept is not None)
    with folder_at(kept) as path:
        folder = built(traced.text.encode(), str(target), settings, path)
        if kept or parameters is not None:
            traced.save_defaults(path)
        return TracedProgram(traced, folder, open_device(folder, on), function, parameters)


def _text_or_path(source: str | bytes | PathLike[str]) -> bytes | Path:
    if isinstance(source, bytes):
        return source
    is_text = isinstance(source, str) and ("\n" in source or ("{" in source and source.rstrip()[-1] == "}"))
    return str(source).encode() if is_text else Path(source).expanduser()


def _traced(source: object, is_kept: bool) -> Traced:
    """Neither framework is imported unless its user has done so."""
    if isinstance(source, getattr(sys.modules.get("torch.export"), "ExportedProgram", ())):
        from gpucodegen.jit.torch.exported import from_pytorch

        return from_pytorch(source, is_kept)
    if jax := sys.modules.get("jax"):
        if isinstance(source, jax.stages.Lowered):
            return from_lowered(source, is_kept)
        if isinstance(source, jax.export.Exported):
            return from_exported(source)
    raise UserError(
        f"cannot compile this {type(source).__name__}: give a path, MLIR text, "
        "or what torch.export.export, jax.jit(...).lower or jax.export.export returns"
    )
