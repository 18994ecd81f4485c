"""The format of profile.json."""

from typing import Literal

from pydantic import BaseModel

from gpucodegen.compiler.performance.occupancy import Occupancy


class GlobalCounts(BaseModel):
    bytes_needed: int = 0  # Each byte that the launch touches, once.
    bytes_asked: int = 0  # The distinct bytes of each request.
    bytes_moved: int = 0  # The whole sectors that hold those.
    # These two leave out the copy engine, which has no warps.
    requests: int = 0
    sectors: int = 0

    @property
    def efficiency(self) -> float:
        return self.bytes_asked / self.bytes_moved if self.bytes_moved else 1.0


class SharedCounts(BaseModel):
    """A phase is a group of lanes that the banks serve together. A conflict makes them repeat it."""

    phases: int = 0
    conflicts: int = 0


class Finding(BaseModel):
    """An instruction that wastes something, with its worst request. A lane that takes no part has None."""

    kind: Literal["conflicts", "wasted bytes"]
    amount: int
    in_main_loop: bool
    instruction: str
    memory: str
    bytes_per_lane: int
    offsets: list[int | None]


class Counts(BaseModel):
    """For a whole launch, on inputs of zeros. The `sampled` of its `workgroups` were run.

    The fields named in `exact` are so. The others are estimates, scaled up from those workgroups.
    """

    sizes: dict[str, int]
    workgroups: int
    sampled: int
    global_memory: GlobalCounts
    shared_in_main_loop: SharedCounts
    shared_elsewhere: SharedCounts
    matrix_instructions: dict[str, int]
    instructions: int | None = None  # An estimate: those of kernel.ll, for each warp that runs them.
    findings: list[Finding]
    exact: list[str] = []


class DispatchProfile(BaseModel):
    name: str
    pipeline: str
    registers: int
    spill_bytes: int
    shared_bytes: int
    occupancy: Occupancy | None = None
    counts: Counts | None = None
    not_counted: str | None = None  # Why there are no counts.
    # These are of its first launch.
    estimated_microseconds: float | None = None
    measured_microseconds: float | None = None
    bound_microseconds: float | None = None  # The least that the typical card can take, from a cold cache.
    limit: str | None = None  # What takes longest, by the estimate.
    operations: dict[str, int] = {}  # Of its source, by the peak that bounds them, less those that it skips.
    # These are of one call of each function.
    launches: int = 0
    call_microseconds: float | None = None  # An estimate. For a target with no peaks, only its share tells.


class Temporary(BaseModel):
    """A tensor. Others take its buffer before its `first` launch and after its `last`."""

    buffer: str
    type: str
    bytes: int
    written_by: str
    last_read_by: str
    first: int
    last: int


class Peak(BaseModel):
    """`allocated` is what a call takes, and `alive` what the `temporaries` come to, while `dispatch` runs."""

    function: str
    allocated: int
    alive: int
    launch: int
    dispatch: str
    temporaries: list[Temporary]


class Profile(BaseModel):
    format: Literal[1] = 1
    dispatches: list[DispatchProfile]
    sizes: dict[str, int] = {}  # The dynamic ones, of the call that all its totals are for.
    has_unknown_trips: bool = False  # Of a loop that data ends, or a very long one. Each counts as one trip.
    peak: Peak | None = None  # Of the function that allocates the most.
    estimated_microseconds: float | None = None  # Of one call of each function, on the target's typical card.
    device: str | None = None  # That measured the times.
    not_measured: str | None = None  # Why `gpucodegen profile` has none.
