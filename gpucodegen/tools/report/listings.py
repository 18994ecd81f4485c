"""A folder's stages as the site shows them: by dispatch, traced to the source, and compared in turn."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpucodegen.compiler.stages.table import LAUNCH, SOURCE
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.inspection.diff.differences import compare
from gpucodegen.tools.inspection.languages import LOCATION, MLIR, language_of
from gpucodegen.tools.inspection.launches import aliases_in
from gpucodegen.tools.inspection.listings import MACHINE, listings_in, machine_listing_in, read_listing
from gpucodegen.tools.inspection.machine_code import machine_code_of
from gpucodegen.tools.report.colouring import coloured
from gpucodegen.tools.report.imported import functions_behind, repeats_among
from gpucodegen.tools.report.sections import dispatch_of, functions_in
from gpucodegen.tools.report.tracing import Origins, links_in_source, origins_in, source_lines_in, twins_among

_MOST_LINES, _LONGEST_LINE = 100_000, 2_000  # Beyond these, one dispatch's part of a listing is cut short.
_IMPORTED, _CONFIGURED = "0-import.mlir", "1-configure.mlir"
_REST = ""  # The part of a listing that belongs to no dispatch.
_ADDRESS = re.compile(r"^\s+(/\*\w+\*/)\s+")  # In SASS, with padding that would fill half of a pane.
_MACHINE_TITLES = {"nvidia": "SASS", "amd": "AMDGCN"}


@dataclass
class _Listing:
    name: str
    lines: list[str]
    origins: Origins | None = None
    parts: dict[str, list[int]] = field(default_factory=dict)  # By dispatch, the places of its lines.

    def text(self, places: Sequence[int]) -> str:
        return "\n".join(self.lines[at] for at in places)

    def traced(self, places: Sequence[int]) -> set[int]:
        return {line for at in places for line in self.origins[at]} if self.origins else set()

    def divide(self, owned: Mapping[str, Sequence[int]]) -> None:
        rest = sorted(set(range(len(self.lines))).difference(*owned.values()))
        self.parts = {name: list(places) for name, places in {**owned, _REST: rest}.items()}


def listings_of(folder: Path, target: Target, dispatches: Collection[str]) -> tuple[Any, dict[str, Any]]:
    """What any view of the stages needs, and then by dispatch its part of each stage."""
    source_lines, machine = source_lines_in(folder), machine_listing_in(folder)
    listings = {each.name: each for each in _read(folder, target, dispatches, source_lines)}
    links = links_in_source(folder, source_lines) if source_lines else {}
    if _IMPORTED in listings and _CONFIGURED in listings:
        links["twins"] = _divide_import(listings[_IMPORTED], listings[_CONFIGURED], folder)
    stages, parts, before = [], defaultdict[str, dict[str, Any]](dict), None
    for name, listing in listings.items():
        title = re.sub(r"\.mlir$|\.json$|^kernel\.", "", name)
        stage: dict[str, Any] = {"key": title, "title": title}
        if name == machine:
            stage = {"key": MACHINE, "title": _MACHINE_TITLES.get(target.vendor, "assembly")}
        if listing.origins:
            stage["traced"] = {part: sorted(listing.traced(at)) for part, at in listing.parts.items()}
        stage["follows"] = before is not None and language_of(name) is MLIR
        shown = _shown(listing, before if stage["follows"] else None)
        if name in (SOURCE, LAUNCH):
            stage["whole"] = shown.pop(_REST)
        for part, content in shown.items():
            parts[part][stage["key"]] = content
        stages.append(stage)
        before = listing
    return {"stages": stages, "op_lines": sorted(set(source_lines.values())), **links}, parts


def _read(
    folder: Path, target: Target, dispatches: Collection[str], source_lines: Mapping[str, int]
) -> Iterator[_Listing]:
    """With the machine code last."""
    machine = machine_listing_in(folder)
    for name in listings_in(folder):
        if name == machine or "\0" in (text := read_listing(folder, name)):  # A source may be bytecode.
            continue
        listing = _Listing(name, re.sub(r"\r\n?", "\n", text).removesuffix("\n").split("\n"))
        owned = defaultdict[str, list[int]](list)
        for symbol, place in functions_in(listing.lines, name).items() if name != SOURCE else ():
            if dispatch := dispatch_of(symbol, dispatches):
                owned[dispatch] += place
        listing.divide(owned)
        if name != SOURCE and language_of(name) is MLIR:
            listing.origins = origins_in(listing.lines, source_lines)
            listing.lines = [LOCATION.sub("", line) for line in listing.lines]
        yield listing
    if machine and (code := machine_code_of(folder, target)):
        origins = [[at] if (at := source_lines.get(line.key or "")) else [] for line in code]
        listing, owned = (
            _Listing(machine, [_ADDRESS.sub(r"\1 ", line.text) for line in code], origins),
            defaultdict(list),
        )
        for at, line in enumerate(code):
            if line.dispatch:
                owned[line.dispatch].append(at)
        listing.divide(owned)
        yield listing


def _divide_import(imported: _Listing, configured: _Listing, folder: Path) -> dict[int, list[int]]:
    """Its functions do not have their dispatches' names yet. Returns the twins of the source's lines."""
    functions, origins = functions_in(imported.lines, _IMPORTED), imported.origins or []
    dispatches = {name: configured.traced(at) for name, at in configured.parts.items() if name != _REST}
    behind = functions_behind(dispatches, functions, origins)
    imported.divide({name: [at for place in places for at in place] for name, places in behind.items()})
    aliases = aliases_in(BuiltFolder(folder).plan) if (folder / LAUNCH).exists() else {}
    repeats = repeats_among(functions, imported.lines, aliases)
    return twins_among([(origins[a.start : a.stop], origins[b.start : b.stop]) for a, b in repeats])


def _shown(listing: _Listing, before: _Listing | None) -> dict[str, Any]:
    """By part. `was` has each line's number in the stage before, or 0 if it is new."""
    cut = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..." for line in listing.lines]
    html, was, shown = coloured(cut, listing.name), _pairs(listing, before) if before else {}, {}
    for part, every in listing.parts.items():
        places = every[:_MOST_LINES]
        shown[part] = {
            "numbers": [at + 1 for at in places],
            "html": [html[at] for at in places],
            "origins": listing.origins and [listing.origins[at] for at in places],
            "was": before and [was.get(at, 0) for at in places],
            "left_out": len(every) - len(places),
        }
    return shown


def _pairs(listing: _Listing, before: _Listing) -> dict[int, int]:
    """Part by part, which is quicker, and pairs no line with one of another dispatch."""
    groups: list[tuple[Sequence[int], Sequence[int]]] = [
        (before.parts.get(part, []), places) for part, places in listing.parts.items()
    ]
    if before.name == SOURCE:
        groups = [(range(len(before.lines)), range(len(listing.lines)))]
    return {
        new[row.new - 1]: old[row.old - 1] + 1
        for old, new in groups
        for row in compare(before.text(old), listing.text(new), listing.name)
        if row.old and row.new
    }
