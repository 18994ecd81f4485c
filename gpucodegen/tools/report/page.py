"""The job that makes one kernel's page.json."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

from gpucodegen.formats.target import Target
from gpucodegen.tools.report.facts import facts_of
from gpucodegen.tools.report.listings import listings_of


def run_job(folder: Path, target: Target, _: object) -> dict[str, Any]:
    facts = facts_of(folder, target)
    common, parts = listings_of(folder, target, [each["name"] for each in facts["dispatches"]])
    listings = {"common": _packed(common), "parts": {name: _packed(part) for name, part in parts.items()}}
    return {"format": 1, **facts, "listings": listings if common["stages"] else None}


def _packed(data: Any) -> str:
    """To a twentieth. Only a browser that shows a dispatch unpacks its part."""
    text = json.dumps(data, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(text, compresslevel=6, mtime=0)).decode()
