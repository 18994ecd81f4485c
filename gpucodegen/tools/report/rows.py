"""A kernel's row in the table: the worst of any dispatch, or the totals of one call."""

from collections.abc import Sequence

from gpucodegen.tools.report.entries import Entry


def row_of(entry: Entry) -> Entry:
    dispatches, time, estimate = entry["dispatches"], entry["time"], entry.get("estimate")
    launched = [each for each in dispatches if each.get("launches")]
    fits = [each["occupancy"] for each in dispatches if each.get("occupancy")]
    if not time and entry.get("launches_time"):
        time = {"microseconds": entry["launches_time"], "sizes": entry["sizes"]}
    is_comparable = estimate and time and time["sizes"] == entry["sizes"]
    ratios = {
        "traffic": _ratio(launched, ["global_memory"], "bytes_moved", "bytes_needed"),
        "efficiency": _ratio(launched, ["global_memory"], "bytes_asked", "bytes_moved"),
        "conflicts": _ratio(launched, ["shared_in_main_loop", "shared_elsewhere"], "conflicts", "phases"),
    }
    is_exact = entry["is_regular"] and all(
        each["counts"] and each["counts"]["sampled"] == each["counts"]["workgroups"] for each in launched
    )
    comparison = entry.get("comparison") or {}
    before, after = comparison.get("estimate", (None, None))
    return {
        "kernel": entry["kernel"],
        "target": entry["target"],
        "status": "failed" if entry["failure"] else entry.get("verdict", {}).get("outcome", "built"),
        "notes": entry["notes"] + [entry["failure"]] * bool(entry["failure"]),
        "pipelines": list(dict.fromkeys(each["config"]["pipeline"] for each in dispatches)),
        "dispatches": len(dispatches),
        **{
            key: max((each[key] for each in dispatches if each.get(key) is not None), default=None)
            for key in ("registers", "spill_bytes", "shared_bytes")
        },
        "occupancy": min((each["warps"] / each["max_warps"] for each in fits), default=None),
        **ratios,
        "is_exact": bool(is_exact),
        "sizes": entry.get("sizes"),
        "estimate": estimate,
        "time": time and time["microseconds"],
        "timed_sizes": time and time["sizes"],
        "share": estimate / time["microseconds"] if is_comparable else None,
        "change": comparison.get("status"),
        "gain": after / before - 1 if before and after else None,
    }


def _ratio(launched: Sequence[Entry], places: Sequence[str], part: str, whole: str) -> float | None:
    """A dispatch's first launch stands for its others."""
    counts = [(each["launches"], each["counts"][at]) for each in launched if each["counts"] for at in places]
    total = sum(launches * each[whole] for launches, each in counts)
    return float(sum(launches * each[part] for launches, each in counts) / total) if total else None
