"""Runs a few workgroups of a launch at its real size, and compares what they are seen to write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from gpucodegen.emulator.memory import EmulatedBuffer
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import COMPUTE_UNITS, STATUS_BUFFER
from gpucodegen.runtime.sizes import evaluate, numbered
from gpucodegen.runtime.steps import SizedLaunch, grid_of, units_for
from gpucodegen.verify.boxes import Positions
from gpucodegen.verify.case import Case
from gpucodegen.verify.checks.gaps import holes, missed_corners, tile_of
from gpucodegen.verify.checks.tiles import Tiles
from gpucodegen.verify.checks.workgroups import choose_workgroups, near_the_ends
from gpucodegen.verify.comparison import Mismatch, Output, compare
from gpucodegen.verify.memory import true_positions, view
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.reference.updates import NOWHERE
from gpucodegen.verify.verdict import Check

# How far from the first and the last workgroup to look for the one that writes a skipped element.
_SEARCH_DISTANCES = (0, 1, 4, 16)
# Workgroups that write unequal amounts say only roughly how much the rest write.
_UNEVEN_SHARE = 0.75
_MOST_TILES = 4  # For a persistent workgroup. A larger problem runs as on a device with more compute units.


def _is_persistent(launch: SizedLaunch) -> bool:
    return COMPUTE_UNITS in str(launch.dispatch["grid"])


class Sample:
    """`inputs` are the contents of the buffers that the launch reads. The others start poisoned.

    `places` says where the elements go of each output that is an update. It must write nothing else there.
    """

    def __init__(
        self,
        case: Case,
        launch: SizedLaunch,
        inputs: Mapping[str, Array],
        outputs: Sequence[Output],
        check: Check,
        places: Mapping[Output, Positions] | None = None,
    ) -> None:
        self._units = units_for(launch, case.folder, _MOST_TILES)
        if _is_persistent(launch):
            launch = replace(launch, grid=grid_of(launch.dispatch, launch.sizes, self._units))
        self._case, self._launch, self._outputs, self._check = case, launch, outputs, check
        self._inputs, self._places = inputs, places or {}
        # The elements that go somewhere, by place. They may be few, as when a row stores one statistic.
        made = {output: np.flatnonzero(each != NOWHERE) for output, each in self._places.items()}
        self._orders = {output: each[np.argsort(self._places[output][each])] for output, each in made.items()}
        self._buffers = {name: self._buffer(name) for name in launch.buffers}
        self._cluster = launch.dispatch.get("cluster", 1)  # It runs whole, and counts as one workgroup here.
        self._numbers, self._ran = range(0), list[int]()  # The part at hand: its workgroups, and which ran.
        self.ends: dict[int, dict[Output, Positions]] = {}  # What each workgroup wrote that ran alone.
        check.dispatches, check.workgroups = [launch.dispatch["name"]], prod(launch.grid)
        check.elements = sum(prod(output.shape) for output in outputs)

    def run(self, cost: int) -> None:
        for numbers, outputs in self._parts():
            self._numbers, self._ran = numbers[:: self._cluster], []
            self._run_part(outputs, cost * self._cluster // self._check.workgroups)
        for name in self._inputs.keys() & self._buffers.keys() - {output.buffer for output in self._outputs}:
            if true_positions(self._buffers[name].written()).size:
                raise Mismatch(f"it writes to {name}, which is an input")

    def run_only(self, workgroups: list[int]) -> None:
        """They are numbered as in `ends`."""
        self._numbers = range(self._check.workgroups)
        self._run(workgroups)

    def _parts(self) -> list[tuple[range, Sequence[Output]]]:
        """Products that run side by side have workgroups and outputs of their own."""
        launch, start, parts = self._launch, 0, list[tuple[range, Sequence[Output]]]()
        for part in launch.dispatch.get("parts", ()):
            own = {launch.buffers[position] for position in part["buffers"]}
            end = start + evaluate(part["workgroups"], numbered(launch.sizes) | {COMPUTE_UNITS: self._units})
            parts.append((range(start, end), [each for each in self._outputs if each.buffer in own]))
            start = end
        return parts or [(range(self._check.workgroups), self._outputs)]

    def _run_part(self, outputs: Sequence[Output], cost_of_one: int) -> None:
        """The first and the last run alone, so that it is known what each wrote."""
        count = len(self._numbers)
        if not outputs:
            return
        first = self._run_alone([0], outputs)
        tiles = [tile_of(written, output.shape) for written, output in zip(first, outputs, strict=True)]
        lead = max(range(len(first)), key=lambda place: first[place].size)
        chosen = choose_workgroups(count, outputs[lead].shape, tiles[lead], cost_of_one, self._case.seed)
        last = self._run_alone(chosen[1:2], outputs)
        self._run_alone(chosen[2:3], outputs)  # If they take tiles in turn, this one has the last tile.
        self._run(chosen)

        for output, tile, by_first, by_last in zip(outputs, tiles, first, last, strict=True):
            if prod(output.shape):
                suspects = [holes(written, output.shape, tile) for written in (by_first, by_last)]
                suspects.append(missed_corners(self._written(output), output.shape, tile))
                self._require_written(output, self._not_dropped(output, np.unique(np.concatenate(suspects))))
                self._require_enough(output, by_first.size)

    def _run_alone(self, one: list[int], outputs: Sequence[Output]) -> list[Positions]:
        """Returns what that workgroup writes, if there is one."""
        before = [self._written(each) if self._ran else np.zeros(0, np.int64) for each in outputs]
        self._run(one)
        new = [
            np.setdiff1d(self._written(x), old, assume_unique=True)
            for x, old in zip(outputs, before, strict=True)
        ]
        self.ends |= {self._numbers[each]: dict(zip(outputs, new, strict=True)) for each in one}
        return new

    def compare(
        self,
        reference: Reference,
        arguments: Sequence[Array],
        among: Mapping[Output, Positions] | None = None,
    ) -> None:
        """By default, among all that has been written."""
        for place, output in enumerate(self._outputs):
            written = self._written(output) if among is None else among.get(output, np.zeros(0, np.int64))
            tiles = Tiles(reference, place, len(self._outputs), output.shape, written)
            if tiles.positions.size:
                places = self._places[output][tiles.positions] if output in self._places else tiles.positions
                got = view(self._buffers[output.buffer].bytes, output.type, (self._room(output),))[places]
                compare(self._check, output, tiles.positions, got, partial(tiles.expected, arguments))

    def failed_assertion(self) -> str | None:
        if STATUS_BUFFER not in self._buffers:
            return None
        failed = np.flatnonzero(self._buffers[STATUS_BUFFER].bytes.view(np.uint32))
        return self._case.function["assertions"][failed[0]] if failed.size else None

    def _buffer(self, name: str) -> EmulatedBuffer:
        device = self._case.device
        if name == STATUS_BUFFER:
            return device.adopt(name, np.zeros(len(self._case.function["assertions"]), np.uint32))
        if name in self._inputs:
            return device.adopt(name, self._inputs[name])
        return device.allocate(name, self._case.allocated_bytes(name))

    def _run(self, workgroups: list[int]) -> None:
        if not (workgroups := [each for each in workgroups if each not in self._ran]):
            return
        launch, buffers = self._launch, [self._buffers[name] for name in self._launch.buffers]
        self._ran += workgroups
        numbers = [self._numbers[each] + rank for each in workgroups for rank in range(self._cluster)]
        self._check.workgroups_run += len(numbers)
        self._case.device.bind(launch.dispatch, launch.grid, buffers, launch.sizes, workgroups=numbers)()

    def _written(self, output: Output) -> Positions:
        """The elements all of whose bytes have been stored."""
        width = output.stored.itemsize
        elements = (
            true_positions(self._buffers[output.buffer].written()[: self._room(output) * width]) // width
        )
        last = elements[width - 1 :]
        written: Positions = np.extract(last == elements[: last.size], last)
        if (places := self._places.get(output)) is None:
            return written
        updated = places[order := self._orders[output]]
        if (stray := elements[~np.isin(elements, updated)]).size:
            problem = f"it writes element {stray[0]:,} of {output.buffer}"
            raise Mismatch(f"{problem}, which is not among those updated")
        return np.sort(order[np.searchsorted(updated, written)])

    def _room(self, output: Output) -> int:
        is_update = output in self._places
        return (
            self._buffers[output.buffer].size // output.stored.itemsize if is_update else prod(output.shape)
        )

    def _not_dropped(self, output: Output, elements: Positions) -> Positions:
        """Those of an update may go nowhere."""
        return elements[self._places[output][elements] != NOWHERE] if output in self._places else elements

    def _require_written(self, output: Output, suspects: Positions) -> None:
        for distance in _SEARCH_DISTANCES:
            if suspects.size:
                self._run(near_the_ends(len(self._numbers), distance))
                suspects = np.setdiff1d(suspects, self._written(output))
        if suspects.size:
            raise Mismatch(
                f"{output.element_at(suspects[0])} is not written by the workgroups that write around it, "
                "nor by their neighbours"
            )

    def _require_enough(self, output: Output, by_first: int) -> None:
        count, size, written = len(self._numbers), prod(output.shape), self._written(output)
        if output in self._orders and (made := self._orders[output]).size < size:
            # Unless all ran, those that did say nothing of how much the others write.
            if len(self._ran) == count and (unwritten := np.setdiff1d(made, written)).size:
                raise output.unwritten(unwritten[0], unwritten.size)
            return
        if len(self._ran) == count and written.size < size:
            missing = np.flatnonzero(np.append(written != np.arange(written.size), True))[0]
            raise output.unwritten(missing, size - written.size)
        most = int(count * max(by_first, written.size / len(self._ran)))
        is_even = written.size == by_first * len(self._ran) and not _is_persistent(self._launch)
        if most < size * (1 if is_even else _UNEVEN_SHARE):
            raise Mismatch(
                f"at the rate of those that ran, all the workgroups write only {most:,} "
                f"of {output.name}'s {size:,} elements"
            )
