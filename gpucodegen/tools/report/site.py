"""Writes the site. Its data are scripts, because a page that is opened from a file may fetch nothing else."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.cache.keys import digest
from gpucodegen.build.check import Check
from gpucodegen.build.folders.files import names_in, write_whole
from gpucodegen.build.folders.output_folder import OutputFolder
from gpucodegen.runtime.timing.results import TIMINGS
from gpucodegen.tools.inspection.highlight import style_sheet
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.tools.report.comparison import OtherBuild
from gpucodegen.tools.report.entries import entry_of
from gpucodegen.tools.report.options import ReportOptions
from gpucodegen.tools.report.rows import row_of
from gpucodegen.tools.report.times import Times

_ASSETS = Path(__file__).parent / "assets"
_JOB = "site"
_DATA = "data.js"


def write_site(batch: Batch, checks: Mapping[str, Check], options: ReportOptions) -> str:
    site, rows, targets = OutputFolder(batch.out, "report", batch.settings.out, batch.reporter.tell), [], {}
    files = _style_and_code()
    if _is_a_site(site.path):
        site.adopt(_JOB, [*files, _DATA])
    site.require_free([*files, _DATA])
    outs = filter(None, (options.against, batch.out))
    times = Times(
        [*(file for out in outs for file in sorted((out / TIMINGS).glob("*.json"))), *options.timings]
    )
    other = options.against and OtherBuild(
        options.against, batch, checks["profile"], times, counts=options.counters
    )
    scripts, stale = set[str](), 0
    for folder in batch.folders():
        target = folder.compilation.target
        built = BuiltKernel(folder.name.partition("/")[2], target.name, folder.compilation.folder, batch.out)
        entry = entry_of(folder, built, checks, times)
        entry["comparison"] = other and other.compared_with(folder, built)
        if entry["listings"]:  # A script of their own, since a model's page opens without them.
            scripts.add(name := _write_script(site, json.dumps(entry["listings"])))
            entry["listings"] = name
        scripts.add(name := _write_script(site, _literal(entry)))
        rows.append(row_of(entry) | {"file": name})
        targets[target.name] = {"warp": target.warp_size, "peak": target.peak and target.peak.model_dump()}
        stale += times.are_stale(built)
    data: dict[str, Any] = {"targets": targets, "rows": rows}
    if other and options.against:
        data["against"] = {"name": options.against.name, "removed": other.removed()}
    site.write(_JOB, files | {_DATA: f"start({_literal(data)});\n".encode()})
    for name in names_in(site.path / "kernels") - scripts:
        if name == f"{site.digest_of(f'kernels/{name}')}.js":
            (site.path / "kernels" / name).unlink()
    note = f"note: the times of {stale} of the kernels are left out, since they may be of other binaries\n"
    return f"{note * bool(stale)}report: {site.typed / 'index.html'}"


def _literal(data: Any) -> str:
    """A string, since JSON.parse is quicker than a literal, and takes no key for a prototype."""
    return f"JSON.parse({json.dumps(json.dumps(data, separators=(',', ':')))})"


def _style_and_code() -> dict[str, bytes]:
    dark = f"@media (prefers-color-scheme: dark) {{\n{style_sheet('.code', 'github-dark')}\n}}"
    light = f"@media (prefers-color-scheme: light) {{\n{style_sheet('.code', 'xcode')}\n}}"
    assets = {asset.name: asset.read_bytes() for asset in sorted(_ASSETS.iterdir())}
    return assets | {"syntax.css": f"{light}\n{dark}\n".encode()}


def _is_a_site(folder: Path) -> bool:
    return (folder / _DATA).is_file() and (folder / _DATA).read_bytes().startswith(b"start(JSON.parse(")


def _write_script(site: OutputFolder, data: str) -> str:
    """Its name is its digest, so it needs no record, and no browser's cache takes an old one for it."""
    script = f"loaded({data});\n".encode()
    name = f"{(expected := digest(script))}.js"
    if site.digest_of(f"kernels/{name}") != expected:
        site.discard(f"kernels/{name}", expected)
        write_whole(site.path / "kernels" / name, script, site.path / ".script.partial")
    return name
