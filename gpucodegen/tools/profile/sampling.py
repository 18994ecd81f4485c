"""Runs a few workgroups of a launch at its full size, and counts what they do."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from math import ceil, gcd, prod

import numpy as np

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.emulator import EmulatedDevice
from gpucodegen.emulator.memory import EmulatedBuffer, sparse_bytes
from gpucodegen.emulator.translation.source import GpuModule
from gpucodegen.emulator.translation.translate import translate
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.steps import SizedLaunch, grid_of, units_for
from gpucodegen.tools.profile.default_sizes import Call
from gpucodegen.tools.profile.instructions import has_lanes, matrix_instruction
from gpucodegen.tools.profile.issued import instructions_issued
from gpucodegen.tools.profile.loops import blocks_of, main_loop
from gpucodegen.tools.profile.merging import merged
from gpucodegen.tools.profile.recorder import Recorder, Requests
from gpucodegen.tools.profile.results import Counts
from gpucodegen.tools.profile.tally import Tally
from gpucodegen.tools.profile.trips import matrix_issues

_COUNTED = ["global_memory", "shared_in_main_loop", "shared_elsewhere", "matrix_instructions", "findings"]
_MOST_WORKGROUPS = 8
_MOST_TILES = 4  # For a persistent workgroup, so that a sample does not grow with the problem.
_AFFORDABLE_ACCESSES = 1 << 19


class Sampler:
    """`distributed` has the dispatches as that stage leaves them."""

    def __init__(self, folder: BuiltFolder, target: Target, distributed: Mapping[str, Dispatch]) -> None:
        self._folder, self._target, self._distributed = folder, target, distributed
        text = folder.read_text("kernel.ll")
        self._device, self._module = EmulatedDevice(text, target.name), GpuModule(text, target.name)

    def count(self, call: Call, workgroups: int | None, most_bytes: Sequence[int] | None) -> Counts:
        """`most_bytes` has what it can touch of each of its buffers."""
        launch, buffers = call.launch, self._buffers(call)
        grid = grid_of(launch.dispatch, launch.sizes, units_for(launch, self._folder, _MOST_TILES))
        source = self._module.kernel(launch.dispatch["name"])
        blocks = blocks_of(source.text)
        recorder = Recorder(translate(source, self._module.warp_size).sites)
        arguments = launch.dispatch, grid, [buffers[name] for name in launch.buffers], launch.sizes

        size, ran = launch.dispatch.get("cluster", 1), list[int]()

        def run(clusters: list[int]) -> list[Requests]:
            chosen = [each * size + rank for each in clusters for rank in range(size)]
            ran.extend(chosen)
            self._device.bind(*arguments, workgroups=chosen, trace=recorder)()
            return list(merged(recorder.take(), blocks))

        total = prod(grid)
        scattered = _scattered(total // size)
        first = run([next(scattered)])
        affordable = max(_AFFORDABLE_ACCESSES // max(recorder.accesses, 1), 1)
        others = list(islice(scattered, ceil((workgroups or min(affordable, _MOST_WORKGROUPS)) / size) - 1))
        sampled = (1 + len(others)) * size
        rest = (run(others[start : start + affordable]) for start in range(0, len(others), affordable))

        tally = Tally(self._target, main_loop(blocks))
        reached = Counter[str]()
        for requests in chain(first, chain.from_iterable(rest)):
            tally.add(requests)
            reached[requests.instruction] += len(requests.sizes) * has_lanes(requests.instruction)
        multiplied = Counter({line: n for line, n in recorder.executed.items() if matrix_instruction(line)})
        reached |= multiplied
        by_work, is_certain = self._scale_by_work(replace(launch, grid=grid), ran, multiplied.total())
        tally.scale = by_work or total / sampled
        limits = Counter[str]()
        for name, most in zip(
            launch.buffers, most_bytes or (buffers[name].size for name in launch.buffers), strict=False
        ):
            limits[name] = min(limits[name] + most, buffers[name].size)
        warps = sampled * ceil(prod(launch.dispatch["block"]) / self._target.warp_size)
        return Counts(
            sizes=call.sizes,
            workgroups=prod(launch.grid),
            sampled=sampled,
            global_memory=tally.global_counts(limits, total / sampled),
            shared_in_main_loop=tally.shared_counts(in_main_loop=True),
            shared_elsewhere=tally.shared_counts(in_main_loop=False),
            matrix_instructions=tally.matrix_instructions(recorder.executed),
            instructions=round(instructions_issued(blocks, reached, warps) * tally.scale),
            findings=tally.findings(),
            exact=_COUNTED if sampled == total else ["matrix_instructions"] * is_certain,
        )

    def _scale_by_work(
        self, launch: SizedLaunch, ran: Sequence[int], issued: int
    ) -> tuple[float | None, bool]:
        """All its matrix instructions for each that was run, and whether data has no say in that.

        Its loops must give the very number that the workgroups which `ran` have issued.
        """
        if not issued or (dispatch := self._distributed.get(launch.dispatch["name"])) is None:
            return None, False
        for data in (None, 0, 1):
            count = partial(matrix_issues, dispatch.function, launch, self._target.warp_size, data)
            if count(ran) == issued and (whole := count(None)):
                return whole / issued, data is None
        return None, False

    def _buffers(self, call: Call) -> dict[str, EmulatedBuffer]:
        """Zeros cost nothing until they are touched, and are in range as indices."""
        files = {each["buffer"]: each["file"] for each in call.function["constants"]}
        sizes, buffers = call.buffer_bytes(), {}
        for name in call.launch.buffers:
            if name in files:
                contents = np.frombuffer(self._folder.read_bytes(files[name]), np.uint8).copy()
            elif name in sizes:
                contents = sparse_bytes(sizes[name], name)
            else:
                raise self._folder.damaged(f"launch.json launches with {name}, which it does not define")
            buffers[name] = self._device.adopt(name, contents)
        return buffers


def _scattered(total: int) -> Iterator[int]:
    """Every position once, in steps of the golden ratio, so that the first few favour no edge."""
    step = next(each for each in count(round(total * 0.382)) if gcd(each, total) == 1)
    return (turn * step % total for turn in range(1, total + 1))
