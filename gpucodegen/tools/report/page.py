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
    """The listings are packed, to a twentieth, and only a browser that shows them unpacks them."""
    listings = json.dumps(listings_of(folder), separators=(",", ":")).encode()
    packed = base64.b64encode(gzip.compress(listings, compresslevel=6, mtime=0)).decode()
    return {"format": 1, **facts_of(folder, target), "listings": packed}
