"""The emulator as the runtime sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from gpucodegen.emulator.addresses import FIRST_FREE_REGION, Region, address_of
from gpucodegen.emulator.batch import Array
from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.launch import Launch
from gpucodegen.emulator.machine import LOCK, NativeCode, NativeKernel
from gpucodegen.emulator.memory import EmulatedBuffer
from gpucodegen.emulator.scheduler import Scheduler
from gpucodegen.emulator.shadow_memory import shadow_regions
from gpucodegen.emulator.tensor_maps import bind_map
from gpucodegen.emulator.trace import Trace
from gpucodegen.emulator.translation.source import GpuModule
from gpucodegen.emulator.translation.translate import HostKernel, translate
from gpucodegen.runtime.device import Dim3, dim3
from gpucodegen.runtime.plan import Dispatch, TensorMap

_MAX_THREADS = 1024
_REGISTER_FILE = 1 << 16


class Emulator(ABC):
    """A device for the runtime. Each kernel is compiled for the host when it is first launched."""

    def __init__(self, chip: str, warp_size: int, sanitize: bool) -> None:
        self.chip, self._warp_size, self._sanitize = chip, warp_size, sanitize
        self._kernels: dict[str, tuple[HostKernel, NativeCode]] = {}

    @abstractmethod
    def _compile(self, name: str) -> tuple[HostKernel, NativeCode]: ...

    def load(self, name: str) -> tuple[HostKernel, NativeCode]:
        """Raises UnknownInstruction, if at all, before anything has run."""
        with LOCK:
            if name not in self._kernels:
                self._kernels[name] = self._compile(name)
            return self._kernels[name]

    def _check_parameters(self, kernel: HostKernel, buffers: int, sizes: int, maps: int) -> None:
        kinds = [parameter.type.split()[0] for parameter in kernel.parameters]
        if kinds != ["ptr"] * buffers + ["i64"] * sizes + ["ptr"] * maps:
            given = f"{buffers} buffers and {sizes} sizes" + (f", and {maps} tensor maps" if maps else "")
            raise UnsupportedKernel(f"{kernel.name} takes ({', '.join(kinds)}), but is launched with {given}")

    def _prepare(self, name: str, launch: Launch) -> Launch:
        """What a driver does just before a launch, such as laying out its arguments."""
        return launch

    def allocate(self, name: str, size: int) -> EmulatedBuffer:
        return EmulatedBuffer.empty(name, size)

    def adopt(self, name: str, array: Array) -> EmulatedBuffer:
        """A buffer in the memory of a contiguous array, all of which counts as initialised."""
        return EmulatedBuffer.around(name, array)

    def bind(
        self,
        dispatch: Dispatch,
        grid: Dim3,
        buffers: Sequence[EmulatedBuffer],
        sizes: Sequence[int],
        *,
        workgroups: Sequence[int] | None = None,
        trace: Trace | None = None,
    ) -> Callable[[], None]:
        """`workgroups` are the only ones to run, by their positions in the grid, where x varies fastest."""
        return partial(
            self.launch,
            dispatch["name"],
            grid,
            dim3(dispatch["block"]),
            buffers,
            sizes,
            dispatch["dynamic_shared_bytes"],
            tensor_maps=dispatch.get("tensor_maps", ()),
            registers=dispatch["registers"],
            workgroups=workgroups,
            trace=trace,
        )

    def launch(
        self,
        name: str,
        grid: Dim3,
        block: Dim3,
        buffers: Sequence[EmulatedBuffer],
        sizes: Sequence[int],
        dynamic_shared_bytes: int,
        *,
        tensor_maps: Sequence[TensorMap] = (),
        registers: int = 0,
        workgroups: Sequence[int] | None = None,
        trace: Trace | None = None,
    ) -> None:
        """`registers` matters to setmaxnreg only. With 0, each thread starts with as many as fit."""
        if min(block) < 1 or prod(block) > _MAX_THREADS:
            raise UnsupportedKernel(
                f"{name} has a block of {block}: a GPU allows 1 to {_MAX_THREADS} threads"
            )
        if workgroups is None:
            workgroups = range(prod(grid))
        elif len(set(workgroups)) < len(workgroups) or not all(0 <= each < prod(grid) for each in workgroups):
            raise ValueError(f"the workgroups to run must be distinct positions in a grid of {grid}")
        kernel, native = self.load(name)
        _require_whole_clusters(kernel, grid, workgroups)
        with LOCK:
            self._check_parameters(kernel, len(buffers), len(sizes), len(tensor_maps))
            # Regions are numbered for the tables, then the buffers, then the maps, which kernels cannot read.
            first = FIRST_FREE_REGION + len(kernel.tables)
            pointers = [address_of(first + index) for index in range(len(buffers))]
            maps = {
                address_of(first + len(buffers) + index): bind_map(
                    f"tensor map {index} of {name}", each, pointers, sizes
                )
                for index, each in enumerate(tensor_maps)
            }
            mapped = [
                (buffers[each["buffer"]], bound)
                for each, bound in zip(tensor_maps, maps.values(), strict=True)
            ]
            watched = shadow_regions(kernel, buffers, mapped) if self._sanitize else {}
            regions = [
                Region(f"@{table.name}", address, table.size, initialised=table.size)
                for table, address in zip(kernel.tables, native.tables, strict=True)
            ]
            for buffer in buffers:
                region = watched[buffer][0] if buffer in watched else buffer.region
                is_input = self._sanitize and buffer not in watched and region.initialised == region.size
                regions.append(replace(region, written=0) if is_input else region)
            launch = Launch(
                grid=grid,
                block=block,
                workgroups=workgroups,
                chip=self.chip,
                warp_size=self._warp_size,
                shared_bytes=kernel.static_shared_bytes + dynamic_shared_bytes,
                registers=registers + -registers % 8 or min(_REGISTER_FILE // prod(block) // 8 * 8, 256),
                arguments=[*pointers, *sizes, *maps],
                regions=dict(enumerate(regions, FIRST_FREE_REGION)),
                tensor_maps=maps,
                sanitize=self._sanitize,
                cluster=kernel.cluster,
            )
            Scheduler(kernel, native, self._prepare(name, launch), trace).run()


def _require_whole_clusters(kernel: HostKernel, grid: Dim3, workgroups: Sequence[int]) -> None:
    if grid[0] % (size := kernel.cluster):
        raise UnsupportedKernel(f"{kernel.name} has clusters of {size}, which do not divide a grid of {grid}")
    if size > 1 and list(workgroups) != [
        n - n % size + rank for n in workgroups[::size] for rank in range(size)
    ]:
        raise ValueError(f"the workgroups to run must be whole clusters of {size}, each in order")


class EmulatedDevice(Emulator):
    """Runs the kernels in `text`, which is a kernel.ll."""

    def __init__(self, text: str, target: str, *, sanitize: bool = False) -> None:
        self._module = GpuModule(text, target)
        super().__init__(self._module.chip, self._module.warp_size, sanitize)

    def _compile(self, name: str) -> tuple[HostKernel, NativeCode]:
        kernel = translate(self._module.kernel(name), self._warp_size)
        return kernel, NativeKernel(name, kernel.text, len(kernel.tables), bool(kernel.operations))


def run_kernel(
    text: str,
    name: str,
    arrays: Sequence[Array],
    sizes: Sequence[int] = (),
    *,
    target: str = "sm_90",
    grid: Sequence[int] = (1,),
    block: Sequence[int] = (1,),
    dynamic_shared_bytes: int = 0,
    tensor_maps: Sequence[TensorMap] = (),
    sanitize: bool = False,
    trace: Trace | None = None,
) -> list[Array]:
    """Launch one kernel of some LLVM IR, with no launch.json. Returns what it left in copies of `arrays`."""
    device = EmulatedDevice(text, target, sanitize=sanitize)
    copies = [np.array(array, order="C") for array in arrays]
    buffers = [device.adopt(f"buffer {index}", array) for index, array in enumerate(copies)]
    device.launch(
        name,
        dim3(grid),
        dim3(block),
        buffers,
        sizes,
        dynamic_shared_bytes,
        tensor_maps=tensor_maps,
        trace=trace,
    )
    return copies
