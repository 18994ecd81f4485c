"""The part of a build's summary that names the large dispatches in scalar code."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def fallback_lines(out: Path, folders: Iterable[str]) -> list[str]:
    """Read from each launch.json, so that a folder that was cached or up to date is named too."""
    targets: dict[str, list[str]] = defaultdict(list)
    for folder in sorted(folders):
        target, _, kernel = folder.partition("/")
        with suppress(OSError, ValueError):  # The folder is the user's, who may have changed it since.
            text = (out / folder / "launch.json").read_text()
            for each in json.loads(text)["dispatches"] if '"fallback"' in text else ():
                if "fallback" in each:
                    line = f"{kernel}: {each['name']} fell to {each['pipeline']}: {each['fallback']}"
                    targets[line].append(target)
    lines = [f"  {line} [{', '.join(names)}]" for line, names in sorted(targets.items())]
    return ["Large dispatches in scalar code:", *lines] if lines else []
