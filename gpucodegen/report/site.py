"""Writes the site. Its data are scripts, because a page that is opened from a file may fetch nothing else."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.check import Check
from gpucodegen.build.folder import names_in, write_whole
from gpucodegen.build.keys import digest
from gpucodegen.inspection.highlight import style_sheet
from gpucodegen.inspection.lookup import BuiltKernel
from gpucodegen.report.entries import entry_of, row_of
from gpucodegen.report.options import ReportOptions
from gpucodegen.timing.results import TIMINGS, Results

_ASSETS = Path(__file__).parent / "assets"


def write_site(batch: Batch, checks: Mapping[str, Check], options: ReportOptions) -> str:
    site, rows, targets = batch.out / "report", [], {}
    timings = list(map(Results.read, [*sorted((batch.out / TIMINGS).glob("*.json")), *options.timings]))
    earlier = names_in(site / "kernels")
    for folder in batch.folders():
        target = folder.compilation.target
        built = BuiltKernel(folder.name.partition("/")[2], target.name, folder.compilation.folder, batch.out)
        entry = entry_of(folder, built, checks, timings)
        listings = entry.pop("listings")
        script = f'kernelLoaded({_literal(entry)}, "{listings}");\n'.encode()
        # Named by its content, so that neither this nor a browser's cache can take an old one for it.
        rows.append(row_of(entry) | {"file": f"{digest(script)}.js"})
        if rows[-1]["file"] not in earlier:
            _write(site / "kernels" / rows[-1]["file"], script)
        targets[target.name] = {"warp": target.warp_size, "peak": target.peak and target.peak.model_dump()}
    for asset in _ASSETS.iterdir():
        _write(site / asset.name, asset.read_bytes())
    dark = f"@media (prefers-color-scheme: dark) {{\n{style_sheet('.code', 'github-dark')}\n}}"
    light = f"@media (prefers-color-scheme: light) {{\n{style_sheet('.code', 'xcode')}\n}}"
    _write(site / "syntax.css", f"{light}\n{dark}\n".encode())
    _write(site / "data.js", f"start({_literal({'targets': targets, 'rows': rows})});\n".encode())
    for name in earlier - {row["file"] for row in rows}:
        if name.endswith(".js"):
            (site / "kernels" / name).unlink()
    timed = {(each.target, kernel) for each in timings for kernel in each.kernels if any(each.timed(kernel))}
    stale = sum((row["target"], row["kernel"]) in timed and not row["time"] for row in rows)
    note = f"note: the times of {stale} of the kernels are left out, since they may be of other binaries\n"
    return f"{note * bool(stale)}report: {batch.settings.out / site.name / 'index.html'}"


def _literal(data: Any) -> str:
    """A string, since JSON.parse is quicker than a literal, and takes no key for a prototype."""
    return f"JSON.parse({json.dumps(json.dumps(data, separators=(',', ':')))})"


def _write(path: Path, content: bytes) -> None:
    write_whole(path, content, path.with_name(".partial"))
