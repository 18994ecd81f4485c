"""The lines of PyTorch or JAX that an exporter writes on its ops."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mlir import ir

_UNNAMED = ("-", "<stdin>")  # What the parser calls the text itself.


class Place(NamedTuple):
    """Each part is empty, or 0, if the exporter does not tell it."""

    file: str = ""
    line: int = 0
    name: str = ""  # Of the module or the op there.


def places_in(module: ir.Module) -> list[Place]:
    """Of each op, in the order of the text."""
    ops, calls = list[ir.Operation](), defaultdict[str, list[ir.Operation]](list)

    def visit(op: ir.Operation) -> ir.WalkResult:
        ops.append(op)
        if op.name == "func.call":
            calls[op.attributes["callee"].value].append(op)
        return ir.WalkResult.ADVANCE

    @cache
    def place_of(op: ir.Operation) -> Place:
        if op.name == "builtin.module":
            return Place()
        if op.name == "func.func":
            # JAX keeps an op such as sort in a function, and gives the user's line only to its calls.
            callers = {place_of(each)[:2] for each in calls.pop(op.attributes["sym_name"].value, ())}
            return Place(*callers.pop()) if len(callers) == 1 else Place()
        own = Place(*next(_lines_in(op.location), ("", 0)), next(names_in(op.location), ""))
        if own.file:
            return own
        outer = place_of(op.parent)
        return outer._replace(name=own.name or outer.name)

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return list(map(place_of, ops))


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


def names_in(location: ir.Location) -> Iterator[str]:
    return (each.name_str for each in _parts(location) if each.is_a_name())
