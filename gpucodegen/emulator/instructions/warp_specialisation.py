"""The instructions of warp specialisation: elect.sync picks a leader, and setmaxnreg trades registers."""

import numpy as np

from gpucodegen.emulator.batch import Array, Batch, Unit
from gpucodegen.emulator.instructions.shuffles import require_full_mask
from gpucodegen.emulator.operation import WARPGROUP_WARPS, Operation, OperationTable, Scope, Wait, Warps


def _elect(warps: Warps) -> Array:
    """Gives the leader's lane, and whether this is it."""
    require_full_mask(warps)
    result = np.zeros((*warps.active.shape, 2), np.int32)
    result[:, 0, 1] = 1
    return result


class _Registers(Unit):
    """A workgroup owns the registers that it was launched with, and no more."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.held = np.full((batch.size, batch.launch.warps), batch.launch.registers)

    def spare(self, warp: int) -> int:
        """For each thread of one warpgroup."""
        launch = self.batch.launch
        return int((launch.registers - self.held[warp // launch.warps]).sum()) // WARPGROUP_WARPS

    def set(self, warps: Warps, first_row: int, increases: bool) -> bool:
        wanted, warp, slot = warps.immediate(0), warps.numbers[first_row], int(warps.slots[first_row, 0])
        held = self.held.reshape(-1)[warp : warp + WARPGROUP_WARPS]
        if wanted % 8 or not 24 <= wanted <= 256:
            warps.fail(slot, f"{wanted} registers is not a multiple of 8 from 24 to 256")
        if wanted < held[0] if increases else wanted > held[0]:
            warps.fail(slot, f"it cannot {'in' if increases else 'de'}crease {held[0]} registers to {wanted}")
        if granted := bool(wanted - held[0] <= self.spare(warp)):
            held[:] = wanted
        return granted


def _set_registers(direction: str) -> Operation:
    def granted(warps: Warps) -> Array:
        rows = range(0, len(warps.numbers), WARPGROUP_WARPS)
        outcomes = [warps.batch.unit(_Registers).set(warps, row, direction == "inc") for row in rows]
        return np.repeat(outcomes, WARPGROUP_WARPS)[:, None]

    def shortfall(warps: Warps) -> str:
        registers, warp = warps.batch.unit(_Registers), warps.numbers[0]
        available = registers.held.flat[warp] + registers.spare(warp)
        return f"{warps.immediate(0)} registers each, where the workgroup has {available} to give"

    return Operation(lambda _: None, Scope.WARPGROUP, 32, Wait(granted, shortfall))


TABLE: OperationTable = {
    r"(?:nvvm|ptx)\.elect\.sync": lambda: Operation(_elect, warp_size=32),
    r"(?:nvvm|ptx)\.setmaxnreg\.(inc|dec)\.sync\.aligned\.u32": _set_registers,
}
