"""Times the GPU's work alone: not Python's, and not with the data left in the cache.

    GPU:   | evict the cache, and stall | start | the work | end |
    host:  | queue all of that |  ask: has `start` passed?       | read the two events

If `start` had passed, the GPU may have waited for the host, so the sample is taken again with a longer stall.
"""

import statistics
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from gpucodegen.runtime.timing.results import Timing

_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 60
_WARM_UP_US, _ENOUGH_US = 20_000, 150_000  # Of each contender's own time.
_MOST_WARM_UPS = 10
_LONGEST_STALL = 256

Work = Callable[[], object]
# Queues what evicts the GPU's cache and then keeps it busy, for about that many times 50 microseconds.
Stall = Callable[[int], None]


class Event(Protocol):
    """A mark in the GPU's queue, with the methods of PyTorch's. Times are in milliseconds."""

    def record(self) -> None: ...

    def query(self) -> bool: ...

    def synchronize(self) -> None: ...

    def elapsed_time(self, end: Any, /) -> float: ...


def time_in_turns(
    works: Mapping[str, Work],
    new_event: Callable[[], Event],
    stall: Stall,
    announce: Callable[[str], None] = lambda _: None,
) -> dict[str, Timing]:
    """Taking turns, all meet the same clocks and temperature. `announce` hears who is about to run."""
    contenders = {name: _Contender(work, new_event(), new_event(), stall) for name, work in works.items()}
    for name, contender in contenders.items():
        announce(name)
        contender.warm_up()
    while waiting := [name for name, contender in contenders.items() if contender.wants_more()]:
        for name in waiting:
            announce(name)
            contenders[name].sample()
    return {name: contender.timing() for name, contender in contenders.items()}


class _Contender:
    def __init__(self, work: Work, start: Event, end: Event, stall: Stall) -> None:
        self._work, self._start, self._end, self._stall = work, start, end, stall
        self._stall_length, self._includes_host = 1, False
        self._samples: list[float] = []

    def sample(self) -> None:
        while True:
            self._stall(self._stall_length)
            self._start.record()
            self._work()
            self._end.record()
            host_was_late = self._start.query()
            self._end.synchronize()
            if not host_was_late or self._stall_length >= _LONGEST_STALL:
                break
            self._stall_length *= 2
        self._includes_host |= host_was_late
        self._samples.append(1000 * self._start.elapsed_time(self._end))

    def warm_up(self) -> None:
        while len(self._samples) < _MOST_WARM_UPS and sum(self._samples) < _WARM_UP_US:
            self.sample()
        self._samples.clear()
        self._stall_length, self._includes_host = 1, False  # A first call is slow on the host.

    def wants_more(self) -> bool:
        count = len(self._samples)
        return count < _FEWEST_SAMPLES or (count < _MOST_SAMPLES and sum(self._samples) < _ENOUGH_US)

    def timing(self) -> Timing:
        low, median, high = statistics.quantiles(self._samples, method="inclusive")
        return Timing(
            microseconds=median,
            spread=(high - low) / median if median else 0.0,
            samples=len(self._samples),
            includes_host=self._includes_host,
        )
