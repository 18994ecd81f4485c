"""What happens before what, within each cluster of a batch: vector clocks. Most clusters are one workgroup.

An agent is a warp, an mbarrier, or a queue of asynchronous reads. Its clock counts the warp's releases,
the barrier's phases or the queue's groups. Each access is stamped with its agent and the clock's next
value, and is ordered before whatever a warp does once that warp knows of that value.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucodegen.emulator.faults import UnsupportedKernel

Clocks = NDArray[np.int32]
Rows = int | NDArray[np.int64]

MAX_AGENTS = 256
MAX_CLUSTERS = 1 << 16  # that stamps tell apart
LAST_SITE = (1 << 15) - 1  # stands for all that follow it too
IN_FLIGHT = (1 << 18) - 1  # the clock of a write that has not landed, which nothing is ordered after
AGENT_SHIFT = 40
LANE_SHIFT = 34
AGENT_AND_LANE = (1 << 48) - (1 << LANE_SHIFT)

# A warp has two rows of clocks: what it knows of, and what of that has also passed a proxy fence.
_KNOWN, _FENCED = 0, 1


class Stamp(NamedTuple):
    """native/races.ll packs these, with a bit for atomics between the lane and the site."""

    cluster: int
    agent: int
    lane: int
    site: int
    clock: int

    @classmethod
    def unpack(cls, bits: int) -> "Stamp":
        return cls(bits >> 48, bits >> 40 & 255, bits >> 34 & 63, bits >> 18 & LAST_SITE, bits & IN_FLIGHT)


class Ordering:
    def __init__(self, clusters: int, warps_per_group: int, has_other_agents: bool) -> None:
        agents = MAX_AGENTS if has_other_agents else warps_per_group
        self.clocks = np.zeros((clusters * warps_per_group, 2, agents), np.int32)
        self._warps_per_group = warps_per_group
        self._agents: dict[Hashable, int] = {}

    def reset(self) -> None:
        self.clocks.fill(0)

    def agent(self, key: Hashable) -> int:
        """The number of an agent other than a warp, which is the same in every cluster."""
        number = self._agents.setdefault(key, self._warps_per_group + len(self._agents))
        if number >= MAX_AGENTS:
            raise UnsupportedKernel(f"the emulator follows {MAX_AGENTS} warps, mbarriers and queues at most")
        return number

    def nothing(self) -> Clocks:
        return np.zeros(self.clocks.shape[1:], np.int32)

    def release(self, warps: Rows) -> Clocks:
        """Order what these warps' lanes have done before what they will do. Returns what they know."""
        self.clocks[warps, _KNOWN, warps % self._warps_per_group] += 1
        return self.clocks[warps]

    def own_clock(self, warp: int) -> int:
        return self.latest_known(warp, of=warp)

    def latest_known(self, warps: Rows, of: int) -> int:
        """The last release of warp `of` that any of these is ordered after."""
        return int(self.clocks[warps, _KNOWN, of % self._warps_per_group].max())

    def acquire(self, warp: int, released: Clocks) -> None:
        np.maximum(self.clocks[warp], released, out=self.clocks[warp])

    def synchronise(self, warps: NDArray[np.int64]) -> None:
        """A barrier for each row of `warps`."""
        self.clocks[warps] = self.release(warps).max(axis=1, keepdims=True)

    def observe(self, warp: int, agent: int, clock: int) -> None:
        """The warp has waited for an asynchronous agent, whose accesses need no proxy fence."""
        self.clocks[warp, :, agent] = max(clock, self.clocks[warp, _KNOWN, agent])

    def fence_proxy(self, warps: NDArray[np.int64]) -> None:
        self.release(warps)
        self.clocks[warps, _FENCED] = self.clocks[warps, _KNOWN]

    def fenced(self, warps: Rows) -> Clocks:
        """What an asynchronous read may rely on, when these warps issue it together."""
        common: Clocks = self.clocks[np.atleast_1d(warps), _FENCED].min(axis=0)
        return common

    def lacks_only_fence(self, warp: int, write: Stamp, lane: int) -> bool:
        is_own = (write.agent, write.lane) == (warp % self._warps_per_group, lane)
        known, fenced = self.clocks[warp, :, write.agent].tolist()
        return bool(fenced < write.clock and (is_own or known >= write.clock))
