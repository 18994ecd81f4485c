"""The one screen in which `show` and `profile` sum up a model."""

from collections.abc import Iterator, Mapping

from gpucodegen.tools.inspection.terminal import table
from gpucodegen.tools.profile.overview import is_measured, ranked
from gpucodegen.tools.profile.results import Peak, Profile

_MOST_ROWS = 16
_LONGEST_ORIGIN = 44
_MOST_TEMPORARIES = 3


def overview_lines(profile: Profile, origins: Mapping[str, str]) -> Iterator[str]:
    basis = "from counts" if any(each.counts for each in profile.dispatches) else "from sizes"
    rows, measured = ranked(profile), is_measured(profile)
    launches, total = sum(row.dispatch.launches for row in rows), sum(row.microseconds or 0 for row in rows)
    time = f"measured on {profile.device}" if measured else f"estimated {basis}, not measured"
    yield (
        f"{len(rows)} dispatches in {launches:,} launches; "
        + (f"{total:,.0f} us, " if total else "shares ")
        + time
    )
    cells = [
        (
            "-" if share is None else f"{share:.1%}",
            each.launches,
            each.name,
            each.pipeline,
            each.limit or "-",
            _shortened(origins.get(each.name, "-")),
        )
        for each, share, _ in rows[:_MOST_ROWS]
    ]
    yield from table([("share", "launches", "dispatch", "pipeline", "limit", "source"), *cells], (0, 1))
    if rest := rows[_MOST_ROWS:]:
        share, count = sum(row.share or 0 for row in rest), sum(row.dispatch.launches for row in rest)
        yield f"{share:5.1%}  {count:8}  in {len(rest)} more"
    if profile.peak:
        yield _memory_line(profile.peak)


def _memory_line(peak: Peak) -> str:
    held = [f"{each.type} from {each.written_by}" for each in peak.temporaries[:_MOST_TEMPORARIES]]
    more = len(peak.temporaries) - len(held)
    return (
        f"temporaries take {_megabytes(peak.allocated)}; {_megabytes(peak.alive)} are alive in "
        f"{peak.dispatch}: {', '.join(held)}" + f" and {more} more" * bool(more)
    )


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size:,} bytes"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_ORIGIN else f"{text[: _LONGEST_ORIGIN - 3]}..."
