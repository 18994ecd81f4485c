"""Runs another compiler's cubin as it is, whatever its parameters."""

from dataclasses import replace

import numpy as np

from gpucodegen.emulator.sass import SassDevice
from gpucodegen.runtime.device import dim3


class PeerDevice(SassDevice):
    def run(self, name, values, arrays, grid, block, shared_bytes=0, maps=()):
        """Each of `values` is "buffer", "map" or a number, and any further parameter is zero."""
        self._values, self._buffers = values, len(arrays)
        copies = [np.array(array, order="C") for array in arrays]
        buffers = [self.adopt(f"buffer {index}", array) for index, array in enumerate(copies)]
        self.launch(name, dim3(grid), dim3(block), buffers, [], shared_bytes, tensor_maps=maps)
        return copies

    def _check_parameters(self, kernel, buffers, sizes, maps):
        self._count = len(kernel.parameters)

    def _prepare(self, name, launch):
        kinds = (each for each in self._values if each in ("buffer", "map"))  # A map has a buffer too.
        buffers = (
            address for kind, address in zip(kinds, launch.arguments, strict=False) if kind == "buffer"
        )
        given = {"buffer": buffers, "map": iter(launch.arguments[self._buffers :])}
        arguments = [next(given[each]) if each in given else each for each in self._values]
        return super()._prepare(
            name, replace(launch, arguments=arguments + [0] * (self._count - len(arguments)))
        )
