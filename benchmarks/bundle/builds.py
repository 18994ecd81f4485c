"""One build of a kernel, called with PyTorch's tensors on a GPU or on the emulator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import gpucodegen
from benchmarks.bundle.manifest import can_be_emulated
from benchmarks.references import Reference
from gpucodegen import UserError
from gpucodegen.runtime.elements import element
from gpucodegen.runtime.folder import BuiltFolder

POISON = 0xFF  # NaN in every float type
EMULATED_EXTENT = 72  # of a dynamic dimension: more than one warp, and not a whole number of them


def dtype_of(mlir_type: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, element(mlir_type).shared_as()[0])
    return dtype


def make_inputs(folder: Path, reference: Reference, device: str) -> list[Tensor]:
    (function,) = BuiltFolder(folder).plan["functions"]
    arguments = function["arguments"]
    if device == "cpu":
        reference = reference.at_most(EMULATED_EXTENT)
        if not can_be_emulated(function):
            raise UserError("it is too large to emulate whole: use `gpucodegen verify`")
    return [
        reference.make_input(position, argument["shape"], dtype_of(argument["type"]), device)
        for position, argument in enumerate(arguments)
    ]


class LoadedBuild:
    def __init__(self, folder: Path, on: str, inputs: Sequence[Tensor]) -> None:
        program = gpucodegen.load(folder, on)
        self._function, self._on_gpu = program.function, on == "gpu"
        self.call = program.prepare(*inputs)
        self.in_place = {n for n, each in enumerate(self._function["arguments"]) if each.get("in_place")}

    def run(self) -> Sequence[Tensor]:
        """Poisons all that the kernels should write. The emulator's memory starts out so."""
        if self._on_gpu:
            for allocation in self._function["outputs"] + self._function["temporaries"]:
                buffer = self.call.buffer(allocation["buffer"])
                buffer.write(np.full(buffer.size, POISON, np.uint8))
        self.call.launch()
        if self._on_gpu:
            return self.call.results()
        return [
            array  # One that is in place is the caller's own.
            if isinstance(array, Tensor)
            else torch.from_numpy(array.view(f"u{array.itemsize}")).view(dtype_of(result["type"]))
            for array, result in zip(self.call.results(), self._function["results"], strict=True)
        ]
