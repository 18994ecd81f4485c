"""All that stays the same while one launch runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from gpucodegen.emulator.addresses import Offsets, Region
from gpucodegen.emulator.tensor_maps import BoundMap
from gpucodegen.runtime.device import Dim3


@dataclass(frozen=True)
class Launch:
    grid: Dim3
    block: Dim3
    workgroups: Sequence[int]  # to run, by their positions in the grid, where x varies fastest
    chip: str
    warp_size: int
    shared_bytes: int
    registers: int  # that each thread starts with
    arguments: Sequence[int]
    regions: Mapping[int, Region]
    tensor_maps: Mapping[int, BoundMap]  # by the address that the kernel is given
    sanitize: bool
    cluster: int = 1  # workgroups, which follow each other in `workgroups`

    @cached_property
    def threads(self) -> int:
        return prod(self.block)

    @cached_property
    def warps(self) -> int:
        """In one workgroup."""
        return -(-self.threads // self.warp_size)

    @cached_property
    def lanes(self) -> int:
        """The threads of a workgroup, and those that its last warp lacks."""
        return self.warps * self.warp_size

    @cached_property
    def cluster_warps(self) -> int:
        return self.cluster * self.warps

    def rank(self, slots: Offsets) -> Offsets:
        """Of a lane's workgroup, in its cluster."""
        return slots // self.lanes % self.cluster

    def position(self, ordinal: int) -> Dim3:
        """The coordinates of the workgroup that is run after `ordinal` others."""
        rest, x = divmod(self.workgroups[ordinal], self.grid[0])
        z, y = divmod(rest, self.grid[1])
        return x, y, z
