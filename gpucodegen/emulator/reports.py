"""Puts into words why native code stopped a thread."""

from collections.abc import Sequence

import numpy as np

from gpucodegen.emulator.addresses import Kind, locate
from gpucodegen.emulator.batch import Batch
from gpucodegen.emulator.faults import AccessFault, ThreadFault
from gpucodegen.emulator.machine import machine
from gpucodegen.emulator.ordering import IN_FLIGHT, LAST_SITE, MAX_CLUSTERS, Stamp
from gpucodegen.emulator.translation.writer import Site


def explain_access(fault: AccessFault, batch: Batch, sites: Sequence[Site]) -> ThreadFault:
    slot, site = int(machine().variable("slot")[0]), int(machine().variable("site", np.int32)[0])
    return ThreadFault(sites[site].failure or _problem(fault, slot, batch, sites), slot, site)


def _problem(fault: AccessFault, slot: int, batch: Batch, sites: Sequence[Site]) -> str:
    address, size, alignment, kind = machine().variable("bad_access", np.uint64, 4).tolist()
    number, offset = locate(address)
    if (region := batch.regions.get(number)) is None:
        return f"out-of-bounds access of {size} bytes at {address:#x}, which is in no buffer"
    place = f"{size} bytes at offset {offset} of {region.name}"
    if not 0 <= offset <= region.size - size:
        return f"out-of-bounds access of {place}, which has {region.size} bytes"
    if offset % alignment:
        return f"misaligned access of {place}, which must be a multiple of {alignment}"
    writes = kind & Kind.WRITE
    bits, rival_wrote = machine().variable("rival", np.uint64, 2).tolist()
    if not bits:
        what = "a constant" if region.name.startswith("@") else "an input"
        return f"write to {what}: {place}" if writes else f"read of unwritten memory: {place}"

    rival = Stamp.unpack(bits)
    cause, account = _race(rival, rival_wrote, fault, slot, batch)
    where = f", at `{sites[rival.site].summary}`" if rival.site < LAST_SITE else ""
    return f"{cause}: it {'writes' if writes else 'reads'} {place}, which {account}{where}"


def _race(rival: Stamp, wrote: bool, fault: AccessFault, slot: int, batch: Batch) -> tuple[str, str]:
    launch = batch.launch
    did = "wrote" if wrote else "read"
    ordinal = int(machine().variable("workgroup_id", np.int32, 4)[3])
    rank, rival_warp = divmod(rival.agent, launch.warps)
    is_thread = rank < launch.cluster
    rival_ordinal = rival.cluster * launch.cluster + rank * is_thread
    is_certain = len(launch.workgroups) <= MAX_CLUSTERS * launch.cluster
    other = f"workgroup {launch.position(rival_ordinal)}" if is_certain else "another workgroup"
    if rival.cluster != ordinal // launch.cluster % MAX_CLUSTERS:
        return "race between workgroups", f"{other} {did}"
    if rival.clock == IN_FLIGHT or (wrote and not is_thread):
        return "missing wait", "an asynchronous copy may still be writing"
    if not is_thread:
        return "missing wait", "an asynchronous instruction may still be reading"
    thread = str(rival_warp * launch.warp_size + rival.lane) + f" of {other}" * (launch.cluster > 1)
    warp, lane = divmod(slot, launch.warp_size)
    if fault.through_async_proxy and batch.ordering.lacks_only_fence(warp, rival, lane):
        return "missing proxy fence", f"thread {thread} wrote with no fence.proxy.async since"
    return "race", f"thread {thread} {did} with no barrier since"
