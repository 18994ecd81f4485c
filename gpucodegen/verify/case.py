"""A function of a built folder, at one choice of its dynamic sizes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from gpucodegen.emulator.device import Emulator
from gpucodegen.emulator.faults import KernelFault
from gpucodegen.runtime.arguments import bind_arguments
from gpucodegen.runtime.elements import COMPLEX, Array, element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.npz import read_inputs
from gpucodegen.runtime.plan import STATUS_BUFFER, Function, Tensor
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import resolve
from gpucodegen.verify.boxes import Shape, Wanted
from gpucodegen.verify.comparison import Mismatch, Output
from gpucodegen.verify.inputs import STYLES, Inputs, Parameter, Style, draws
from gpucodegen.verify.memory import view
from gpucodegen.verify.origins import briefly
from gpucodegen.verify.reference.dialects import Dialect, dialect_of
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.reference.lowering.prepare import Known
from gpucodegen.verify.sizes import choose_sizes
from gpucodegen.verify.verdict import Check

SOURCE = "source.mlir"
CONFIGURED = "1-configure.mlir"

GivenInputs = Sequence[object] | Path | None  # The arguments, or a .npz file of them.

# A worker is often given one kernel for several targets in turn.
_reference = lru_cache(maxsize=1)(Reference)


class Case:
    def __init__(
        self,
        folder: BuiltFolder,
        device: Emulator,
        function: Function,
        sizes: Mapping[str, int],
        seed: int,
        given: Sequence[Array] = (),
    ) -> None:
        self.folder, self.device, self.function = folder, device, function
        self.sizes, self.seed = sizes, seed
        self.launches = list(resolve(function["steps"], sizes, folder))
        self.parameters = [
            Parameter(each["buffer"], *self._as_compared(each)) for each in function["arguments"]
        ]
        self.in_place = {each["buffer"] for each in function["arguments"] if each.get("in_place")}
        self.given = {
            each.buffer: view(array, each.type, each.shape)
            for each, array in zip(self.parameters, given, strict=False)
        }
        self._sizing = {
            each["buffer"]: np.array(sizes[each["value"]], element(each["type"]).stored)
            for each in function["arguments"]
            if "value" in each
        }
        self.outputs = [
            Output(f"out{place}", each["buffer"], *self._as_compared(each))
            for place, each in enumerate(function["results"])
        ]
        self._shapes = tuple(
            Known(int(self._sizing[each.buffer]), is_passed=True)
            if each.buffer in self._sizing
            else each.shape
            for each in self.parameters
        )
        relaxations = Relaxations.of((launch.dispatch for launch in self.launches), function.get("demoted"))
        source, has_layers = folder.read_bytes(SOURCE), len(self.launches) > 1
        self.reference = _reference(source, function["name"], self._shapes, relaxations, has_layers)
        types = [[each.type for each in self.parameters], [each.type for each in self.outputs]]
        if types != self.reference.types:
            takes, gives = (", ".join(each) or "nothing" for each in self.reference.types)
            raise folder.damaged(
                f"{self.name} takes {takes} and gives {gives} in {SOURCE}, but not in launch.json"
            )

    @property
    def name(self) -> str:
        shapes = ", ".join("x".join(map(str, each.shape)) or "scalar" for each in self.parameters)
        return f"{self.function['name']}({shapes})" if self.sizes else self.function["name"]

    @property
    def elements(self) -> int:
        return sum(prod(output.shape) for output in self.outputs)

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.folder.read_bytes(SOURCE))

    @cached_property
    def configured(self) -> str:
        return self.folder.read_text(CONFIGURED)

    @cached_property
    def origins(self) -> dict[str, str]:
        """By launch. Later files have one function for all the launches of the same code."""
        return briefly(self.folder.path, "0-import.mlir")

    @cached_property
    def read_only(self) -> list[str]:
        """The buffers that nothing may write."""
        given = (each["buffer"] for each in (*self.function["arguments"], *self.function["constants"]))
        return [name for name in given if name not in self.in_place]

    @cached_property
    def constants(self) -> dict[str, Array]:
        return {
            each["buffer"]: np.frombuffer(bytearray(self.folder.read_bytes(each["file"])), np.uint8)
            for each in self.function["constants"]
        }

    def reference_with(self, relaxations: Relaxations) -> Reference:
        return Reference(self.folder.read_bytes(SOURCE), self.function["name"], self._shapes, relaxations)

    def draws(
        self, wanted: Wanted | None = None, styles: Sequence[Style] = STYLES, retry: int = 0
    ) -> Iterator[Inputs]:
        return draws(
            self.reference, self.parameters, self.seed + retry, self._sizing | self.given, wanted, styles
        )

    def memory(self, arguments: Sequence[Array]) -> dict[str, Array]:
        """The arguments and the constants, by buffer. Those that are written in place are copies."""
        pairs = zip((each.buffer for each in self.parameters), arguments, strict=True)
        return {name: each.copy() if name in self.in_place else each for name, each in pairs} | self.constants

    def allocated_bytes(self, buffer: str) -> int:
        if buffer == STATUS_BUFFER:
            return 4 * len(self.function["assertions"])
        for allocation in self.function["outputs"] + self.function["temporaries"]:
            if allocation["buffer"] == buffer:
                return evaluate(allocation["bytes"], self.sizes)
        for each in self.parameters:
            if each.buffer == buffer:
                return prod(each.shape) * element(each.type).stored.itemsize
        if buffer in self.constants:
            return self.constants[buffer].nbytes
        raise self.folder.damaged(f"launch.json uses the buffer {buffer} but does not define it")

    def _as_compared(self, tensor: Tensor) -> tuple[str, Shape]:
        """A complex number counts as a last axis of two floats."""
        shape = tuple(evaluate(extent, self.sizes) for extent in tensor["shape"])
        return (
            (COMPLEX[tensor["type"]], (*shape, 2)) if tensor["type"] in COMPLEX else (tensor["type"], shape)
        )


def cases_of(
    folder: BuiltFolder,
    device: Any,
    function: Function,
    seed: int,
    inputs: GivenInputs = None,
    sizes: Sequence[Mapping[str, int]] = (),
) -> Iterator[Case]:
    """One for the inputs, if there are any. Otherwise one for each of `sizes`, by default chosen here."""
    if inputs is None:
        for each in sizes or choose_sizes(function, folder, seed):
            yield Case(folder, device, function, each, seed)
        return
    values = read_inputs(inputs, function) if isinstance(inputs, Path) else inputs
    arrays, bound = bind_arguments(function, values)
    given = [np.require(each, requirements=("C", "A", "W")) for each in arrays]
    yield Case(folder, device, function, bound, seed, given)


@contextmanager
def recording_failure(check: Check) -> Iterator[None]:
    try:
        yield
    except (Mismatch, KernelFault) as failure:
        check.failure = str(failure)
