"""Where in the user's own program each dispatch comes from. It loads MLIR, so only workers import it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from mlir import ir

from gpucodegen.errors import UserError
from gpucodegen.frameworks.locations import Place, names_in, places_in
from gpucodegen.frameworks.read import BYTECODE, read_module
from gpucodegen.verify.reference.dialects import normalized

_SOURCE = "source.mlir"


class Origin(TypedDict):
    """A line of PyTorch or JAX, if the source's locations tell one, or else of source.mlir."""

    file: str
    line: int
    name: str  # Of the module or the op there, or empty.


def origins_of(folder: Path, stage: str = "1-configure.mlir") -> dict[str, Origin]:
    """By the functions of a stage's file. One that several layers share has the first one's."""
    with suppress(OSError, ValueError, LookupError, ir.MLIRError):
        lines = json.loads((folder / "locations.json").read_bytes())["ops"]
        with ir.Context(load_on_create_dialects=[]), ir.Location.unknown():
            module = ir.Module.parse((folder / stage).read_bytes())
            keys = {op.attributes["sym_name"].value: _key_of(op) for op in _functions_in(module)}
            places = _places((folder / _SOURCE).read_bytes(), lines)
        return {
            name: _origin(places.get(key, Place()), lines[key][0])
            for name, key in keys.items()
            if key in lines
        }
    return {}


def briefly(folder: Path, stage: str = "1-configure.mlir") -> dict[str, str]:
    return {dispatch: _brief(each) for dispatch, each in origins_of(folder, stage).items()}


def _brief(origin: Origin) -> str:
    """Of JAX's names, such as jit(f)/transpose(jvp(g))/mul, only the end."""
    text = f"{Path(origin['file']).name}:{origin['line']} {origin['name'].rpartition('/')[2]}".rstrip()
    return text if text.isprintable() else ascii(text)  # The user's text must not steer a terminal.


def _origin(place: Place, line_of_mlir: int) -> Origin:
    file, line = place[:2] if place.file else (_SOURCE, line_of_mlir)
    return Origin(file=file, line=line, name=place.name)


def _functions_in(module: ir.Module) -> list[ir.OpView]:
    return [op for op in module.body.operations if op.operation.name == "func.func"]


def _key_of(function: ir.OpView) -> str:
    """That of its first reduction, which is its chief work, and not of what is fused after it."""
    ops = (op for block in function.regions[0].blocks for op in block.operations)
    reductions = filter(_reduces, ops)
    return next((name for op in (*reductions, function) for name in names_in(op.location)), "")


def _reduces(op: ir.OpView) -> bool:
    return "iterator_types" in op.attributes and "reduction" in str(op.attributes["iterator_types"])


def _places(source: bytes, keys: Iterable[str]) -> dict[str, Place]:
    """Import blanks out the source's locations, and gives each op a key in turn."""
    if source.startswith(BYTECODE) or b"loc(" in source:
        with suppress(ir.MLIRError, UserError, ValueError):
            return dict(zip(keys, places_in(read_module(normalized(source))), strict=True))
    return {}
