"""Every operation that the emulator knows, by its name."""

from functools import cache

from gpucodegen.emulator.instructions import (
    barriers,
    clusters,
    conversions,
    cp_async,
    matrices,
    mbarriers,
    shuffles,
    tma,
    warp_specialisation,
    wgmma,
    wmma,
)
from gpucodegen.emulator.operation import Operation, look_up

_FAMILIES = (
    barriers,
    clusters,
    conversions,
    cp_async,
    matrices,
    mbarriers,
    warp_specialisation,
    shuffles,
    tma,
    wgmma,
    wmma,
)
OPERATIONS = {pattern: make for family in _FAMILIES for pattern, make in family.TABLE.items()}


@cache
def operation_named(name: str) -> Operation | None:
    return look_up(OPERATIONS, name)
