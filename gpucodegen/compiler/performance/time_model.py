"""The model of time: an estimate of a launch, from what its tiles ask of a compute unit and of memory.

    a step    = the busiest of multiplying, issuing other instructions, and loading
    a unit    = the steps of all the tiles that the busiest unit gets, and each one's start and end
    the chip  = the busier of memory, and the matrix units at the rate that its power sustains
    a launch  = its overhead + the longest of that unit, the L2 cache, and the chip

Multiplying is bound by the matrix units or by shared memory. Loading is bound by the unit's port to the L2
cache, or by latency over the steps that are in flight. "The busiest" is a p-norm, since two parts that are
nearly full get in each other's way. Configure, tune, profile and the report all use this model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

from gpucodegen.formats.target import Peak, Target


@dataclass(frozen=True)
class Work:
    """Of one step of one tile."""

    operations: float = 0  # Of the matrix units, or of the FMAs that stand in for them.
    instructions: float = 0  # Besides those, over all its threads.
    shared_bytes: float = 0
    port_bytes: float = 0  # Between the unit and the L2 cache.


@dataclass(frozen=True)
class Demand:
    tiles: int
    step: Work
    cache_bytes: float  # All that the L2 cache serves. What it multicasts counts once.
    memory_bytes: float  # Each byte that the launch touches, once.
    operations: float = 0  # Of the matrix units, without those on padding, which draw little power.
    steps: float = 1  # Of the average tile.
    longest: float = 1  # The most steps that any tile has.
    stored_bytes: float = 0  # By each tile, after its steps.
    peak: str = "f32"  # That of the target which bounds the operations.
    is_legacy: bool = False  # Its matrix instruction is older than the chip's own.
    resident: int = 1  # Tiles that a unit works on at once.
    ahead: int = 1  # Steps whose loads a tile has in flight.
    exposed: float = 0  # How much more of the instructions the matrix units wait for than they need to.
    is_persistent: bool = False  # A tile's first loads are then done during the tile before it.
    is_clustered: bool = False
    has_softmax: bool = False


@dataclass(frozen=True)
class Constants:
    """Times are in microseconds, rates in bytes for each of them, and shares are of the target's peaks.

    benchmarks/fit_time_model.py fits them, and docs/reference/measurements.md names the data.
    """

    launch: float = 1.81
    latency: float = 0.653  # Of a load from memory.
    tile: float = 0.505  # To start and end one, besides its loads and stores.
    softmax_steps: float = 2.18  # That a tile of attention loses in filling and draining its pipeline.
    softmax_share: float = 0.429  # Of its softmax, that no overlap hides.
    matrix_share: float = 0.915  # That one unit reaches, at a higher clock than the peaks are stated for.
    sustained_share: float = 0.984  # That all reach together, within the card's power.
    issue_share: float = 0.915
    stream_share: float = 0.9  # Of memory's bandwidth, for whole rows in order.
    tiled_share: float = 0.843  # The same, for the tiles of matrices.
    cache_over_memory: float = 3.13  # In bandwidth.
    port_rate: float = 136e3  # Of one unit.
    shared_rate: float = 247e3  # Of one unit.
    sharpness: float = 7.08  # The p of the norm.


class Estimate(NamedTuple):
    microseconds: float
    limit: str  # What takes longest.


FITTED = Constants()
_ARITHMETIC, _CACHE = "multiplying", "L2 cache"
# No measurement here has these. mma.sync is known to reach about two thirds of wgmma's rate.
_LEGACY_SHARE, _CLUSTER_MICROSECONDS = 2 / 3, 0.5
# For each unit of a target that states no peaks, which is enough to compare two tiles.
_TYPICAL_UNIT = Peak(card="", gigabytes_per_second=20, f32=0.4, f64=0.2, tf32=1.5, f16=3, f8=6, i8=6)


def side_by_side(demands: Sequence[Demand]) -> Demand:
    """Of products that share a launch and a tile."""
    tiles = sum(each.tiles for each in demands)
    return replace(
        max(demands, key=lambda each: each.tiles),
        tiles=tiles,
        steps=sum(each.tiles * each.steps for each in demands) / max(tiles, 1),
        longest=max(each.longest for each in demands),
        cache_bytes=sum(each.cache_bytes for each in demands),
        memory_bytes=sum(each.memory_bytes for each in demands),
        operations=sum(each.operations for each in demands),
    )


def microseconds(demand: Demand, target: Target, constants: Constants = FITTED) -> float:
    return estimate_of(demand, target, constants).microseconds


def estimate_of(demand: Demand, target: Target, constants: Constants = FITTED) -> Estimate:
    peak, units = target.peak or _TYPICAL_UNIT.scaled(target.compute_units), target.compute_units

    def busiest(*times: float) -> float:
        return float(sum(time**constants.sharpness for time in times) ** (1 / constants.sharpness))

    waves = ceil(demand.tiles / units)
    together, step = max(min(demand.resident, waves), 1), demand.step
    matrix_rate = peak.rate(demand.peak) * 1e6 * (_LEGACY_SHARE if demand.is_legacy else 1)
    multiplying = step.operations / (matrix_rate / units * constants.matrix_share)
    issuing = step.instructions / (peak.f32 / 2 * 1e6 / units * constants.issue_share)
    exposed = min(constants.softmax_share * demand.has_softmax + demand.exposed, 1)
    in_a_step = {
        _ARITHMETIC: multiplying + issuing * exposed,
        "instructions": issuing,
        "shared memory": step.shared_bytes / constants.shared_rate,
        _CACHE: step.port_bytes / constants.port_rate,
        "latency": constants.latency / (demand.ahead * together),
    }
    one_step = busiest(*in_a_step.values())
    # Tiles of unequal lengths are dealt so as to even out the units.
    is_even = demand.longest == demand.steps
    steps = waves * demand.steps if is_even else max(demand.tiles * demand.steps / units, demand.longest)
    ends = constants.tile + demand.stored_bytes / constants.port_rate
    ends += constants.softmax_steps * one_step * demand.has_softmax
    unit = steps * one_step + waves * ends / together

    bandwidth = peak.gigabytes_per_second * 1e3
    cache = demand.cache_bytes / (bandwidth * constants.cache_over_memory)
    memory = demand.memory_bytes / (
        bandwidth * (constants.tiled_share if demand.operations else constants.stream_share)
    )
    power = demand.operations / (matrix_rate * constants.sustained_share)
    # A workgroup that loads ahead has to wait once, where any other's steps count the wait.
    start = constants.latency * (demand.ahead > 1)
    unit += start * (0 if demand.is_persistent else waves / together - 1)
    overhead = constants.launch + start + _CLUSTER_MICROSECONDS * demand.is_clustered
    of_unit = "few workgroups" if 2 * demand.tiles <= units else max(in_a_step, key=in_a_step.__getitem__)
    parts = (unit, of_unit), (cache, _CACHE), (memory, "memory"), (power, _ARITHMETIC), (overhead, "launch")
    return Estimate(overhead + busiest(unit, cache, memory, power), max(parts)[1])
