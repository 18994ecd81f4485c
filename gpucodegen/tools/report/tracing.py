"""What ties the lines of a stage to those of the source. It loads MLIR, so only workers import it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gpucodegen.compiler.frontend.source.normalize import name_ops, parse
from gpucodegen.compiler.ir.module import fresh_context, source_name
from gpucodegen.compiler.ir.walk import name_of, ops_in, users
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.errors import CompileError
from gpucodegen.tools.inspection.machine_code import positions_in

Origins = list[list[int]]  # For each line of a listing, those of the source that it comes from.
Links = dict[int, list[int]]  # From a line of the source to others.

_SOURCE_OP = re.compile(r'"(s\d+)"')


def source_lines_in(folder: Path) -> dict[str, int]:
    """By each op's key."""
    return {op: position[0] for op, position in positions_in(folder).items() if len(position) == 2}


def origins_in(lines: Sequence[str], source_lines: Mapping[str, int]) -> Origins:
    """Of MLIR, where an op with a region has its location last."""
    origins: Origins = []
    opened: dict[int, int] = {}  # By indentation.
    for number, line in enumerate(lines):
        _, found, location = line.rpartition(" loc(")
        ops = _SOURCE_OP.findall(location) if found and line.endswith(")") else ()
        origins.append(sorted({source_lines[op] for op in ops if op in source_lines}))
        indentation = len(line) - len(text := line.lstrip())
        if text.startswith("}") and ops and indentation in opened:
            origins[opened.pop(indentation)] = origins[-1]
        elif line.endswith("{") and not text.startswith("}"):
            opened[indentation] = number
    return origins


def links_in_source(folder: Path, source_lines: Mapping[str, int]) -> dict[str, Links]:
    """Who uses each op's results, and which function it calls. A view or a fill becomes part of its users."""
    links = {kind: defaultdict[int, set[int]](set) for kind in ("users", "callees")}
    with suppress(OSError, CompileError), fresh_context():
        name_ops(module := parse((folder / SOURCE).read_bytes()))
        functions = {op.sym_name.value: op for op in ops_in(module.operation, "func.func")}
        for op in ops_in(module.operation):
            found = {"users": [user for result in op.results for user in users(result)]}
            if name_of(op) == "func.call":
                found["callees"] = [functions[op.callee.value]]
            elif not op.results and op.parent and op.parent.name not in ("func.func", "builtin.module"):
                found["users"] = [op.parent]  # A yield or a store.
            for kind, others in found.items():
                line, *lines = (source_lines.get(source_name(x.location) or "") for x in (op, *others))
                links[kind][line or 0].update(each for each in lines if each and each != line)
    return {kind: _listed(found) for kind, found in links.items()}


def twins_among(pairs: Sequence[tuple[Origins, Origins]]) -> Links:
    """Each pair is of a function and an earlier one with the same code, which alone is compiled."""
    twins = defaultdict[int, set[int]](set)
    for later, first in pairs:
        for ours, theirs in zip(later, first, strict=True) if len(later) == len(first) else ():
            for line in ours if ours != theirs else ():
                twins[line].update(theirs)
    return _listed(twins)


def _listed(links: Mapping[int, set[int]]) -> Links:
    return {line: sorted(others) for line, others in links.items() if others}
