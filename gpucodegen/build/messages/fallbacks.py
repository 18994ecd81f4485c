"""The part of a build's summary that names the large dispatches in scalar code, and the large temporaries."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gpucodegen.runtime.plan import LaunchPlan

_SCALAR, _TEMPORARIES = "Large dispatches in scalar code:", "Large temporaries:"


def fallback_lines(out: Path, folders: Iterable[str]) -> list[str]:
    """Read from each launch.json, so that a folder that was cached or up to date is named too."""
    sections: dict[str, dict[str, list[str]]] = {each: defaultdict(list) for each in (_SCALAR, _TEMPORARIES)}
    for folder in sorted(folders):
        target, _, kernel = folder.partition("/")
        with suppress(OSError, ValueError):  # The folder is the user's, who may have changed it since.
            text = (out / folder / "launch.json").read_text()
            if '"fallback"' in text or '"large_temporaries"' in text:
                for heading, line in _notices(json.loads(text)):
                    sections[heading][f"{kernel}: {line}"].append(target)
    lines = []
    for heading, targets in sections.items():
        lines += [heading] * bool(targets)
        lines += [f"  {line} [{', '.join(names)}]" for line, names in sorted(targets.items())]
    return lines


def _notices(plan: LaunchPlan) -> Iterator[tuple[str, str]]:
    for each in plan["dispatches"]:
        if "fallback" in each:
            yield _SCALAR, f"{each['name']} fell to {each['pipeline']}: {each['fallback']}"
    for function in plan["functions"]:
        for large in function.get("large_temporaries", ()):
            op = f"line {large['line']}" if large.get("line") else "an op"
            share = f"{large['times']:,} times the arguments and results of {function['name']}"
            yield _TEMPORARIES, f"{op} stores {large['bytes'] / 1e6:,.0f} MB, which is {share}"
