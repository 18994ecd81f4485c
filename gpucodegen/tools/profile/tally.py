"""Adds up the requests of the workgroups that were run, and scales the sums to the whole launch."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Literal

import numpy as np

from gpucodegen.compiler.performance.occupancy import unit_of
from gpucodegen.emulator.batch import Array
from gpucodegen.formats.target import Target
from gpucodegen.tools.profile.banks import IDLE, phases_and_conflicts
from gpucodegen.tools.profile.instructions import (
    has_lanes,
    is_plain_load,
    matrix_instruction,
    pieces,
    warps_per_issue,
)
from gpucodegen.tools.profile.recorder import Requests
from gpucodegen.tools.profile.results import Finding, GlobalCounts, SharedCounts
from gpucodegen.tools.profile.sectors import bytes_and_sectors, runs

_FINDINGS_OF_A_KIND = 3


class Tally:
    """`scale` is the launch's work for each of those that were run. Set it before asking for sums."""

    def __init__(self, target: Target, main_loop: Collection[str]) -> None:
        self._unit, self._main_loop, self.scale = unit_of(target), main_loop, 1.0
        self._splits_unaligned_global = not target.traits.has_unaligned_loads
        self._global = Counter[str]()
        self._shared = {True: Counter[str](), False: Counter[str]()}
        self._touched: defaultdict[str, list[tuple[Array, Array]]] = defaultdict(list)
        self._findings: dict[tuple[str, str], Finding] = {}

    def add(self, requests: Requests) -> None:
        for offsets, sizes in self._machine_requests(requests):
            (self._add_shared if requests.is_shared else self._add_global)(requests, offsets, sizes)

    def global_counts(self, most_bytes: Mapping[str, int], workgroups: float) -> GlobalCounts:
        """There are so many `workgroups` for each that was run. They may touch the same bytes."""
        needed = 0
        for name, touched in self._touched.items():
            starts, sizes = (np.concatenate(column)[None] for column in zip(*touched, strict=True))
            distinct = int(bytes_and_sectors(starts, sizes, 1)[0][0])
            needed += min(
                round(distinct * max(self.scale, workgroups)), max(most_bytes.get(name, 0), distinct)
            )
        return GlobalCounts(bytes_needed=needed, **self._all_scaled(self._global))

    def shared_counts(self, *, in_main_loop: bool) -> SharedCounts:
        return SharedCounts(**self._all_scaled(self._shared[in_main_loop]))

    def matrix_instructions(self, executed: Mapping[str, int]) -> dict[str, int]:
        issued = Counter[str]()
        for line, warps in executed.items():
            if name := matrix_instruction(line):
                issued[name] += warps // warps_per_issue(name)
        return self._all_scaled(issued)

    def findings(self) -> list[Finding]:
        """The worst of each kind, in the main loop and outside it."""
        shown, seen = [], Counter[tuple[str, bool]]()
        for finding in sorted(self._findings.values(), key=lambda each: -each.amount):
            seen[finding.kind, finding.in_main_loop] += 1
            if seen[finding.kind, finding.in_main_loop] <= _FINDINGS_OF_A_KIND:
                shown.append(finding.model_copy(update={"amount": self._scaled(finding.amount)}))
        return shown

    def _machine_requests(self, requests: Requests) -> Iterator[tuple[Array, Array]]:
        size = int(requests.sizes.max())
        # A partial cp.async is still one instruction.
        if "cp.async" in requests.instruction:
            yield requests.offsets, requests.sizes
            return
        aligned = requests.is_shared or self._splits_unaligned_global
        for offset, width in pieces(requests.instruction, size, needs_alignment=aligned):
            yield requests.offsets + offset, (requests.sizes - offset).clip(0, width)

    def _add_global(self, requests: Requests, offsets: Array, sizes: Array) -> None:
        asked, sectors = bytes_and_sectors(offsets, sizes, self._unit.sector_bytes)
        moved = sectors * self._unit.sector_bytes
        self._global.update(bytes_asked=int(asked.sum()), bytes_moved=int(moved.sum()))
        if has_lanes(requests.instruction):
            self._global.update(requests=len(sectors), sectors=int(sectors.sum()))
        self._touched[requests.memory].append(runs(offsets[sizes > 0], sizes[sizes > 0]))
        self._note("wasted bytes", moved - asked, requests, offsets, sizes)

    def _add_shared(self, requests: Requests, offsets: Array, sizes: Array) -> None:
        phases, conflicts = phases_and_conflicts(
            np.where(sizes > 0, offsets, IDLE),
            int(sizes.max()),
            self._unit.banks,
            is_plain_load=is_plain_load(requests.instruction),
        )
        sums = self._shared[requests.instruction in self._main_loop]
        sums.update(phases=int(phases.sum()), conflicts=int(conflicts.sum()))
        self._note("conflicts", conflicts, requests, offsets, sizes)

    def _note(
        self,
        kind: Literal["conflicts", "wasted bytes"],
        amounts: Array,
        requests: Requests,
        offsets: Array,
        sizes: Array,
    ) -> None:
        if not amounts.any():
            return
        worst, line = amounts.argmax(), requests.instruction
        if (kind, line) not in self._findings:
            self._findings[kind, line] = Finding(
                kind=kind,
                amount=0,
                in_main_loop=line in self._main_loop,
                instruction=line,
                memory=requests.memory,
                bytes_per_lane=int(sizes[worst].max()),
                offsets=[
                    int(at) if size else None for at, size in zip(offsets[worst], sizes[worst], strict=True)
                ],
            )
        self._findings[kind, line].amount += int(amounts.sum())

    def _scaled(self, count: int) -> int:
        return round(count * self.scale)

    def _all_scaled(self, counts: Mapping[str, int]) -> dict[str, int]:
        return {name: self._scaled(count) for name, count in counts.items()}
