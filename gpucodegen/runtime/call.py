"""One call of a function, with its memory allocated and its launches worked out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from math import prod
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.arguments import Argument, bind_arguments, from_host
from gpucodegen.runtime.device import Buffer, Device
from gpucodegen.runtime.elements import Array, element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import STATUS_BUFFER, Function, Read, Tensor, assertion_failures, every_step
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import Action, SizedCopy, SizedLaunch, actions, require

Work = tuple[Callable[[], None], bool]  # Something to run, and whether it checks assertions.

_WORD_BYTES = 8


class PreparedCall:
    """Copies its arguments from the host, and its results back."""

    def __init__(
        self,
        folder: BuiltFolder,
        function: Function,
        device: Device[Any],
        arguments: Sequence[object],
        constants: Mapping[str, Buffer],
    ) -> None:
        self._folder, self._function, self._device = folder, function, device
        self._launched = False

        arrays, self._sizes = bind_arguments(function, arguments, self._accept)
        # Resolving the steps runs the checks, without which the sizes below may mean nothing.
        steps = function["steps"]
        waits = any(step["kind"] == "read" for step in every_step(steps))
        certain = list(takewhile(lambda step: step["kind"] == "check", steps)) if waits else steps
        planned = list(actions(certain, dict(self._sizes), folder))

        self._buffers = dict(constants)
        for parameter, array in zip(function["arguments"], arrays, strict=True):
            self._buffers[parameter["buffer"]] = self._place(parameter["buffer"], array)
        for allocation in function["outputs"] + function["temporaries"]:
            name = allocation["buffer"]
            self._buffers[name] = device.allocate(name, self._extent(allocation["bytes"], name))
        if assertions := function["assertions"]:
            self._buffers[STATUS_BUFFER] = upload(device, STATUS_BUFFER, np.zeros(len(assertions), np.uint32))

        pairs = zip(function["arguments"], arrays, strict=True)
        self._checked = [(parameter, array) for parameter, array in pairs if "checked_as" in parameter]
        self._bound: dict[tuple[object, ...], Work] = {}
        self._planned = None if waits else [self._bind(action, {}) for action in planned]

    def launch(self, *, check_assertions: bool = True) -> None:
        """Run the function's kernels. On a GPU, this waits only for assertions and for `read` steps."""
        self._launched = False
        if check_assertions:
            self._check_arguments()
        for run, has_assertions in self._as_data_decides() if self._planned is None else self._planned:
            run()
            if has_assertions and check_assertions:  # At once: the next kernel may rely on what was asserted.
                self._check_assertions()
        self._launched = True

    def results(self) -> tuple[Any, ...]:
        if not self._launched:
            raise UserError("there are no results until launch() has succeeded")
        return self._collect()

    @property
    def dispatches(self) -> set[str]:
        """Those that it launches. Where data decides, those that it has launched so far."""
        return {str(key[0]) for key in self._bound}

    def buffer(self, name: str) -> Any:
        """The device's memory for a buffer that launch.json names."""
        if name not in self._buffers:
            raise self._folder.damaged(f"launch.json uses the buffer {name} but does not define it")
        return self._buffers[name]

    def _as_data_decides(self) -> Iterator[Work]:
        known = dict(self._sizes)
        return (self._bind(action, known) for action in actions(self._function["steps"], known, self._folder))

    def _bind(self, action: Action, known: dict[str, int]) -> Work:
        if isinstance(action, SizedCopy):
            source, target = self.buffer(action.source), self.buffer(action.target)
            if not (0 < action.size <= source.size and 0 <= action.offset <= target.size - action.size):
                raise self._folder.damaged(f"a copy from {action.source} to {action.target} does not fit")
            return partial(target.copy_from, source, action.offset, action.size), False
        if not isinstance(action, SizedLaunch):
            return partial(self._read, action, known), False
        key = action.dispatch["name"], *action.buffers, *action.sizes
        if key not in self._bound:
            buffers = list(map(self.buffer, action.buffers))
            run = self._device.bind(action.dispatch, action.grid, buffers, action.sizes)
            self._bound[key] = run, STATUS_BUFFER in action.buffers
        return self._bound[key]

    def _read(self, step: Read, known: dict[str, int]) -> None:
        if (buffer := self.buffer(step["buffer"])).size < _WORD_BYTES:
            raise self._folder.damaged(f"{step['buffer']} is too small to hold {step['name']}")
        known[step["name"]] = int(buffer.read(_WORD_BYTES).view(np.int64)[0])

    def _accept(self, parameter: Tensor, value: object) -> Argument:
        return from_host(parameter, value)

    def _place(self, name: str, argument: Any) -> Buffer:
        return upload(self._device, name, argument)

    def _collect(self) -> tuple[Any, ...]:
        return tuple(map(self._download, self._function["results"]))

    def _download(self, result: Tensor) -> Array:
        kind, (shape, size) = element(result["type"]), self._measure(result)
        return kind.decode(self.buffer(result["buffer"]).read(size).view(kind.stored).reshape(shape))

    def _measure(self, result: Tensor) -> tuple[tuple[int, ...], int]:
        """Its shape, and its size in bytes."""
        name = result["buffer"]
        shape = tuple(self._extent(extent, name) for extent in result["shape"])
        size = prod(shape) * element(result["type"]).stored.itemsize
        if size > self.buffer(name).size:
            raise self._folder.damaged(f"a result needs {size} bytes of {name}'s {self.buffer(name).size}")
        return shape, size

    def _check_arguments(self) -> None:
        known = dict(self._sizes)
        for parameter, array in self._checked:
            size = element(parameter["type"]).stored.itemsize
            data = array if isinstance(array, np.ndarray) else self.buffer(parameter["buffer"]).read(size)
            known[parameter["checked_as"]] = int.from_bytes(data.tobytes(), "little", signed=True)
        for check in self._function.get("argument_checks", []):
            require(check, known)

    def _check_assertions(self) -> None:
        status = self.buffer(STATUS_BUFFER)
        failed = np.flatnonzero(status.read(status.size).view(np.uint32))
        if failed.size:
            status.write(np.zeros(status.size, np.uint8))  # The next launch may find other values.
            raise UserError(assertion_failures(self._function)[failed[0]])

    def _extent(self, size: int | str, buffer: str) -> int:
        if (extent := evaluate(size, self._sizes)) < 0:
            raise UserError(f"these arguments give {buffer} a negative size, {extent}: check their shapes")
        return extent


def upload(device: Device[Any], name: str, array: Array) -> Buffer:
    buffer: Buffer = device.allocate(name, array.nbytes)
    buffer.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    return buffer
