"""How many workgroups of a kernel fit on a compute unit."""

from pydantic import BaseModel

from gpucodegen.errors import UserError
from gpucodegen.formats.target import ComputeUnit, Target


class Occupancy(BaseModel):
    """What one compute unit can hold at once."""

    workgroups: int
    warps: int
    max_warps: int
    limit: str


def unit_of(target: Target) -> ComputeUnit:
    if target.unit is None:
        raise UserError(
            f"the target {target.name} does not describe its `unit`: see docs/reference/targets.md"
        )
    return target.unit


def occupancy(target: Target, *, threads: int, registers: int, shared_bytes: int) -> Occupancy:
    unit, warps = unit_of(target), -(-threads // target.warp_size)
    max_warps = unit.partitions * unit.warps
    # A warp's registers are all in one partition, so each partition rounds down for itself.
    warps_by_registers = unit.partitions * _fitting(unit.registers, registers, unit.register_step)
    shared_bytes += unit.reserved_shared_bytes
    limits = {
        "warps": max_warps // warps,
        "workgroups": unit.workgroups,
        "registers": warps_by_registers // warps,
        "shared memory": _fitting(unit.shared_bytes, shared_bytes, unit.shared_step),
    }
    limit, workgroups = min(limits.items(), key=lambda each: each[1])
    return Occupancy(workgroups=workgroups, warps=workgroups * warps, max_warps=max_warps, limit=limit)


def _fitting(capacity: int, size: int, step: int) -> int:
    return capacity // max(size + -size % step, 1)
