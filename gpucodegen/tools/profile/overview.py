"""Where a model's time goes: its distinct dispatches, the longest first."""

from typing import NamedTuple

from gpucodegen.tools.profile.results import DispatchProfile, Profile

_MOST_IN_DETAIL = 4


class Ranked(NamedTuple):
    dispatch: DispatchProfile
    share: float | None  # Of the time of one call, in all its launches.
    microseconds: float | None  # The same, where the figure means something by itself.


def is_a_model(dispatches: int) -> bool:
    """Whether so many need an overview before their details."""
    return dispatches > _MOST_IN_DETAIL


def is_measured(profile: Profile) -> bool:
    """Measured times and estimates are never mixed in one ranking."""
    return all(each.measured_microseconds for each in profile.dispatches if each.launches)


def measured_total(profile: Profile) -> float | None:
    """Of a call's launches, each timed alone."""
    if profile.has_unknown_trips or not is_measured(profile):
        return None
    return sum(row.microseconds or 0 for row in ranked(profile)) or None


def caveats(profile: Profile) -> list[str]:
    """What its totals take for granted."""
    sizes = ", ".join(f"{name} = {size}" for name, size in profile.sizes.items())
    trips = "a loop that data ends, or a very long one, counts as one trip"
    return [f"at {sizes}"] * bool(sizes) + [trips] * profile.has_unknown_trips


def ranked(profile: Profile) -> list[Ranked]:
    """A measured time is of a dispatch's first launch, which stands for the others."""
    measured = is_measured(profile)
    times = [
        (each.measured_microseconds or 0) * each.launches if measured else each.call_microseconds
        for each in profile.dispatches
    ]
    total = sum(filter(None, times))
    rows = (
        Ranked(
            each, time / total if time else None, time if measured or each.estimated_microseconds else None
        )
        for each, time in zip(profile.dispatches, times, strict=True)
    )
    return sorted(rows, key=lambda row: -(row.share or 0))
