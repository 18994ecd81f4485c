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
from gpucodegen.runtime.timing.results import TIMINGS, Results
from gpucodegen.tools.inspection.highlight import style_sheet
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.tools.report.entries import entry_of, row_of
from gpucodegen.tools.report.options import ReportOptions

_ASSETS = Path(__file__).parent / "assets"
_JOB = "site"
_DATA = "data.js"


def write_site(batch: Batch, checks: Mapping[str, Check], options: ReportOptions) -> str:
    site, rows, targets = OutputFolder(batch.out, "report", batch.settings.out, batch.reporter.tell), [], {}
    files = _style_and_code()
    if _is_a_site(site.path):
        site.adopt(_JOB, [*files, _DATA])
    site.require_free([*files, _DATA])
    timings = list(map(Results.read, [*sorted((batch.out / TIMINGS).glob("*.json")), *options.timings]))
    for folder in batch.folders():
        target = folder.compilation.target
        built = BuiltKernel(folder.name.partition("/")[2], target.name, folder.compilation.folder, batch.out)
        entry = entry_of(folder, built, checks, timings)
        listings = entry.pop("listings")
        script = f'kernelLoaded({_literal(entry)}, "{listings}");\n'.encode()
        rows.append(row_of(entry) | {"file": _write_script(site, script)})
        targets[target.name] = {"warp": target.warp_size, "peak": target.peak and target.peak.model_dump()}
    site.write(_JOB, files | {_DATA: f"start({_literal({'targets': targets, 'rows': rows})});\n".encode()})
    for name in names_in(site.path / "kernels") - {row["file"] for row in rows}:
        if name == f"{site.digest_of(f'kernels/{name}')}.js":
            (site.path / "kernels" / name).unlink()
    timed = {(each.target, kernel) for each in timings for kernel in each.kernels if any(each.timed(kernel))}
    stale = sum((row["target"], row["kernel"]) in timed and not row["time"] for row in rows)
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


def _write_script(site: OutputFolder, script: bytes) -> str:
    """Its name is its digest, so it needs no record, and no browser's cache takes an old one for it."""
    name = f"{(expected := digest(script))}.js"
    if site.digest_of(f"kernels/{name}") != expected:
        site.discard(f"kernels/{name}", expected)
        write_whole(site.path / "kernels" / name, script, site.path / ".script.partial")
    return name
