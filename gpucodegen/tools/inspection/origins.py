"""Where in the user's own program each dispatch comes from. It loads MLIR, so only workers import it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from mlir import ir

from gpucodegen.compiler.frontend.source.normalize import name_ops, parse
from gpucodegen.compiler.ir.generic import generics_in
from gpucodegen.compiler.ir.module import fresh_context, load_dialects, parsed, source_name
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.errors import CompileError
from gpucodegen.frameworks.read import read_module

_UNNAMED = ("-", "<stdin>")  # What the parser calls the text itself.


class Origin(TypedDict):
    """A line of PyTorch or JAX, if the source's locations tell one, or else of source.mlir."""

    file: str
    line: int
    name: str  # Of the module or the op there, or empty.


def origins_of(folder: Path) -> dict[str, Origin]:
    """By dispatch. One that several layers share has the first one's."""
    with suppress(OSError, ir.MLIRError, CompileError, UnicodeDecodeError):
        with parsed((folder / "1-configure.mlir").read_bytes()) as module:
            load_dialects("linalg")
            keys = {op.sym_name.value: _key_of(op) for op in ops_in(module.operation, "func.func")}
        origins = _of_ops((folder / SOURCE).read_bytes())
        return {name: origins[key] for name, key in keys.items() if key in origins}
    return {}


def briefly(folder: Path) -> dict[str, str]:
    """Of JAX's names, such as jit(f)/transpose(jvp(g))/mul, only the end."""
    return {
        dispatch: f"{Path(each['file']).name}:{each['line']} {each['name'].rpartition('/')[2]}".rstrip()
        for dispatch, each in origins_of(folder).items()
    }


def _key_of(function: ir.OpView) -> str | None:
    """That of its first reduction, which is its chief work, and not of what is fused after it."""
    reductions = (op.op for op in generics_in(function) if op.reduced)
    return next(filter(None, (source_name(op.location) for op in (*reductions, function))), None)


def _of_ops(source: bytes) -> dict[str, Origin]:
    """By their keys. Import blanks out the source's locations, so this reads it twice."""
    with fresh_context():
        positions, found = name_ops(parse(source)), list[Origin | None]()

        def visit(op: ir.Operation) -> ir.WalkResult:
            found.append(_origin_of(op))
            return ir.WalkResult.ADVANCE

        with suppress(ir.MLIRError):
            read_module(source).operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    given = dict(zip(positions, found, strict=True)) if len(found) == len(positions) else {}
    origins = {}
    for key, (line, *_) in positions.items():
        origin = given.get(key) or Origin(file="", line=0, name="")
        origins[key] = origin if origin["file"] else Origin(file=SOURCE, line=line, name=origin["name"])
    return origins


def _origin_of(op: ir.Operation) -> Origin | None:
    """An op in another's body may have only that one's."""
    if op.name in ("func.func", "builtin.module"):
        return None
    (file, line), name = next(_lines_in(op.location), ("", 0)), next(_names_in(op.location), "")
    return Origin(file=file, line=line, name=name) if file or name else _origin_of(op.parent)


def _parts(location: ir.Location) -> Iterator[ir.Location]:
    """The innermost call first."""
    yield location
    if location.is_a_name():
        yield from _parts(location.child_loc)
    elif location.is_a_callsite():
        yield from (*_parts(location.callee), *_parts(location.caller))
    elif location.is_a_fused():
        yield from (part for each in location.locations for part in _parts(each))


def _lines_in(location: ir.Location) -> Iterator[tuple[str, int]]:
    files = (each for each in _parts(location) if each.is_a_file() and each.filename not in _UNNAMED)
    return ((each.filename, each.start_line) for each in files)


def _names_in(location: ir.Location) -> Iterator[str]:
    return (each.name_str for each in _parts(location) if each.is_a_name())
