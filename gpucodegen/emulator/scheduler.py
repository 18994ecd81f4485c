"""Runs a launch, a batch of workgroups at a time so that each step in NumPy serves many warps."""

import numpy as np

from gpucodegen.emulator.batch import CELL_BYTES, Array, Batch, LocalMemory
from gpucodegen.emulator.deadlocks import explain_deadlock
from gpucodegen.emulator.faults import AccessFault, KernelFault, ThreadFault
from gpucodegen.emulator.launch import Launch
from gpucodegen.emulator.machine import NativeCode, machine
from gpucodegen.emulator.operation import Operation, Scope, Warps
from gpucodegen.emulator.ordering import Ordering
from gpucodegen.emulator.reports import explain_access
from gpucodegen.emulator.trace import Trace
from gpucodegen.emulator.translation.translate import HostKernel

# A batch is as large as fits in these. Suspended threads should stay in the host's caches.
_BATCH_LANES = 1 << 14
_BATCH_BYTES = 6 << 20
# How often polls may give up, with no wait ending in between, before that is called a deadlock.
_PATIENCE = 8


class Scheduler:
    def __init__(self, kernel: HostKernel, native: NativeCode, launch: Launch, trace: Trace | None) -> None:
        self._kernel, self._native, self._launch, self._trace = kernel, native, launch, trace
        frame_bytes, mailbox_bytes = _round_up(native.frame_bytes, 64), _round_up(kernel.mailbox_bytes, 16)
        span = kernel.shared_store_bytes if launch.sanitize else 0
        footprint = launch.lanes * (frame_bytes + mailbox_bytes + 2 * kernel.private_bytes) + 1
        footprint += launch.shared_bytes * (2 + (CELL_BYTES // span if span else 0))
        size = min(len(launch.workgroups), _BATCH_LANES // launch.lanes, _BATCH_BYTES // footprint)
        size = (clusters := max(size // launch.cluster, 1)) * launch.cluster

        shared = LocalMemory("shared memory", size, launch.shared_bytes, span)
        private = LocalMemory("private memory", size * launch.lanes, kernel.private_bytes)
        ordering = Ordering(clusters, launch.cluster_warps, any(each.has_agent for each in kernel.operations))
        self._batch = Batch(launch, size, shared, private, ordering)
        shape = size * launch.warps, launch.warp_size
        self._all_sites = self._sites = np.zeros(shape, np.int32)
        self._exists = np.tile(np.arange(launch.lanes) < launch.threads, size).reshape(shape)
        self._mailboxes = np.zeros((*shape, mailbox_bytes), np.uint8)
        self._workgroup_ids = np.zeros((size, 4), np.int32)
        self._first_ordinal = 0
        self._refusals = 0

        frames = np.empty(size * launch.lanes * frame_bytes + 64, np.uint8)
        self._settings: dict[str, int | Array] = {
            "arguments": np.array(launch.arguments, np.int64),
            "sanitize": int(launch.sanitize),
            "warps": launch.warps,
            "cluster": launch.cluster,
            "warp_size": launch.warp_size,
            "by_warp": int(native.by_warp),
            "thread_ids": _thread_ids(launch),
            "workgroup_ids": self._workgroup_ids,
            "clocks": ordering.clocks,
            "clock_stride": ordering.clocks[0].nbytes,
            "shared_stride": shared.stride,
            "private_stride": private.stride,
            "sites": self._all_sites,
            "frames": frames[-frames.ctypes.data % 64 :],
            "frame_stride": frame_bytes,
            "mailboxes": self._mailboxes,
            "mailbox_stride": mailbox_bytes,
            "trace": 0,
            "rival": 0,
        }

    def run(self) -> None:
        launch, native = self._launch, machine()
        native.map(self._batch.regions)
        native.variable("block", np.uint32, 3)[:] = launch.block
        native.variable("grid", np.uint32, 3)[:] = launch.grid
        native.configure(**self._settings)
        ordinals = range(len(launch.workgroups))
        try:
            # NaN and infinity are ordinary values for a kernel, and the poison is one of them.
            with np.errstate(all="ignore"):
                for first in ordinals[:: self._batch.size]:
                    self._run_batch(ordinals[first : first + self._batch.size])
        except AccessFault as fault:
            raise self._report(explain_access(fault, self._batch, self._kernel.sites)) from None
        except ThreadFault as fault:
            raise self._report(fault) from None

    def _run_batch(self, ordinals: range) -> None:
        launch = self._launch
        self._first_ordinal, self._refusals = ordinals[0], 0
        self._workgroup_ids[: len(ordinals)] = [(*launch.position(each), each) for each in ordinals]
        self._sites = self._all_sites[: len(ordinals) * launch.warps]
        self._batch.reset()
        if self._trace:
            self._trace.begin_batch()
        self._step(self._native.start, self._exists[: len(self._sites)])
        while self._sites.any():
            self._step(self._native.resume, self._unblock())
        self._batch.finish()
        if self._trace:
            self._trace.end_batch(self._batch, self._kernel.sites, ordinals)

    def _step(self, function: int, threads: Array) -> None:
        if not machine().run(function, threads):
            raise AccessFault
        # The lanes that a partly filled warp lacks follow its last thread.
        if (count := self._launch.threads) < self._launch.lanes:
            by_workgroup = self._sites.reshape(-1, self._launch.lanes)
            by_workgroup[:, count:] = by_workgroup[:, count - 1, None]

    def _unblock(self) -> Array:
        """Complete some operations, and return the threads that can go on. Waits are looked at last."""
        ready = np.zeros(self._sites.shape, np.bool_)
        stops = [(site, self._operation(site)) for site in self._stops()]
        for waits in (False, True):
            done = [self._attempt(site, ready) for site, each in stops if bool(each.wait) == waits]
            if any(done):
                self._refusals = 0 if waits else self._refusals
                return ready
        polls = [site for site, each in stops if each.wait and each.wait.is_poll]
        if not polls or self._refusals == _PATIENCE:
            raise explain_deadlock(self._sites, self._launch, self._kernel.sites, self._warps_at)
        self._refusals += 1
        ready = np.isin(self._sites, polls) & self._exists[: len(ready)]
        self._mailboxes[: len(ready), :, 0][ready] = False
        return ready

    def _stops(self) -> list[int]:
        flat = self._sites.ravel()
        sites = {int(flat[0]), *flat[1:][flat[1:] != flat[:-1]].tolist()}
        return sorted(site for site in sites if self._kernel.sites[site].operation)

    def _operation(self, site: int) -> Operation:
        operation = self._kernel.sites[site].operation
        assert operation
        return operation

    def _attempt(self, site: int, ready: Array) -> bool:
        """Compute the operation for those threads at `site` that need wait no longer, and mark them ready."""
        operation = self._operation(site)
        threads = self._assembled(self._sites == site, operation.scope) & self._exists[: len(ready)]
        if operation.wait and threads.any():
            waiting = self._warps_at(site, threads)
            threads[waiting.numbers] &= operation.wait.is_over(waiting)
        if not threads.any():
            return False
        warps = self._warps_at(site, threads)
        if operation.scope != Scope.THREAD and not operation.is_barrier:
            _require_full(warps)
        if (result := operation.compute(warps)) is not None:
            self._post(warps, result)
        if self._trace:
            self._trace.count(self._kernel.sites[site].instruction, len(warps.numbers))
        ready |= threads
        return True

    def _assembled(self, here: Array, scope: Scope) -> Array:
        """Those of the threads `here` whose whole scope is here too."""
        launch = self._launch
        if scope == Scope.THREAD or (scope != Scope.WARPGROUP and here.all()):
            return here
        width = scope.lanes(launch)
        if launch.lanes % width == 0:
            return here.reshape(-1, width).all(axis=1).repeat(width).reshape(here.shape)
        padded = np.zeros((here.size // launch.lanes, _round_up(launch.lanes, width)), np.bool_)
        padded[:, : launch.lanes] = here.reshape(-1, launch.lanes)
        whole = padded.reshape(-1, width).all(axis=1).repeat(width).reshape(padded.shape)
        return whole[:, : launch.lanes].reshape(here.shape)

    def _warps_at(self, site: int, threads: Array) -> Warps:
        numbers = np.flatnonzero(threads.any(axis=1))
        rows, offsets = _rows(numbers), self._kernel.sites[site].operand_offsets
        return Warps(
            self._batch, site, numbers, threads[rows], self._mailboxes[rows, :, : offsets[-1]], offsets
        )

    def _post(self, warps: Warps, result: Array) -> None:
        # Copied as one item for each lane, which is several times faster than byte by byte.
        lanes = np.ascontiguousarray(result).reshape(*warps.active.shape, -1)
        item = np.dtype((np.void, lanes.shape[2] * lanes.itemsize))
        mailboxes, items = self._mailboxes[:, :, : item.itemsize].view(item), lanes.view(item)
        if not warps.active.all():  # The others' mailboxes hold the operands that they wait with.
            items = np.where(warps.active[:, :, None], items, mailboxes[warps.numbers])
        mailboxes[_rows(warps.numbers)] = items

    def _report(self, fault: ThreadFault) -> KernelFault:
        workgroup, thread = divmod(fault.slot, self._launch.lanes)
        position = self._launch.position(self._first_ordinal + workgroup)
        instruction = self._kernel.sites[fault.site].instruction
        return KernelFault(self._kernel.name, position, thread, str(fault), instruction)


def _require_full(warps: Warps) -> None:
    if not warps.active.all():
        warp = warps.active.all(axis=1).argmin()
        lanes = f"all {warps.lanes.size} lanes, and the warp has {warps.active[warp].sum()}"
        warps.fail(int(warps.slots[warp, 0]), f"deadlock: this needs {lanes}")


def _rows(numbers: Array) -> slice | Array:
    """A slice gives a view, where a list of warps gives a copy."""
    return slice(numbers[0], numbers[-1] + 1) if numbers[-1] - numbers[0] == len(numbers) - 1 else numbers


def _thread_ids(launch: Launch) -> Array:
    threads, (width, height, _) = np.arange(launch.threads), launch.block
    ids = [
        threads % width,
        threads // width % height,
        threads // (width * height),
        threads % launch.warp_size,
    ]
    return np.column_stack(ids).astype(np.int32)


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple
