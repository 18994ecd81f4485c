"""Puts a folder's constants and parameters on a device, once for all its functions."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime import checkpoints, dlpack, pytorch
from gpucodegen.runtime.arguments import Argument, Extents
from gpucodegen.runtime.device import Buffer, Device, as_bytes
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Function, Tensor

Source = str | PathLike[str] | Mapping[str, Any]
Parameters = Source | Sequence[Source]

DEFAULTS = "defaults.safetensors"  # In a built folder: the parameters that a checkpoint may lack.


@runtime_checkable
class Borrower(Protocol):
    def borrow(self, argument: Argument, value: Any) -> tuple[Buffer, Extents] | None:
        """A buffer that is this very memory, if the device's kernels can read it there."""


@runtime_checkable
class Keeper(Protocol):
    def keep(self, argument: Argument, value: Any) -> object:
        """An array that kernels can update where it lies. `value` is on the device, or a copy on the host."""


class Weights:
    def __init__(self, folder: BuiltFolder, device: Device[Any], parameters: Parameters | None) -> None:
        self.folder, self.device = folder, device
        self._offered = None if parameters is None else _offered(parameters)
        self._constants: dict[str, Buffer] = {}
        self._parameters: dict[tuple[str, str, bool], tuple[Buffer, Extents]] = {}
        self._state: dict[str, Any] = {}
        self._copies: set[int] = set()  # The ids of the buffers above that are not the caller's memory.
        arguments = [each for function in folder.plan["functions"] for each in function["arguments"]]
        self._updated = {each.get("parameter") for each in arguments if each.get("in_place")}
        if self._offered and not any("parameter" in each for each in arguments):
            raise UserError(
                f"{folder.path} has no named parameters: pass its arguments by position, "
                "or name them in the source with `gcg.parameter`"
            )
        if self._offered is not None and (folder.path / DEFAULTS).exists():
            self._offered = _offered(folder.path / DEFAULTS) | self._offered

    def passed_to(self, function: Function) -> list[Tensor]:
        """The arguments that are left for a call."""
        return [each for each in function["arguments"] if self._offered is None or "parameter" not in each]

    def of(
        self, function: Function, known: dict[str, int]
    ) -> tuple[dict[str, Buffer], dict[Argument, object]]:
        """The buffers that never change, and the arrays of the parameters that any function updates.

        Adds to `known` the sizes and values that the parameters give.
        """
        named = [] if self._offered is None else [x for x in function["arguments"] if "parameter" in x]
        self._require([each["parameter"] for each in named], function["name"])
        buffers, state = {}, {}
        for tensor in named:
            ((origin, value),) = (self._offered or {})[name := tensor["parameter"]]
            argument = Argument(tensor, f"the parameter {name!r} in {origin}", name in self._updated)
            try:
                if argument.is_state:
                    state[argument] = self._updatable(argument, value)
                else:
                    buffers[argument.buffer] = self._parameter(argument, value, known)
            except (ValueError, OverflowError) as problem:
                raise argument.refusal(problem) from None
        for constant in function["constants"]:
            if (file := constant["file"]) not in self._constants:
                data = np.frombuffer(self.folder.read_bytes(file), np.uint8)
                self._constants[file] = self._upload(constant["buffer"], data)
            buffers[constant["buffer"]] = self._constants[file]
        return buffers, state

    def fixed(self, buffers: Mapping[str, Buffer]) -> list[str]:
        """Those that the caller cannot change between calls, unlike an array that is used where it lies."""
        return [name for name, buffer in buffers.items() if id(buffer) in self._copies]

    def let_go(self) -> None:
        """Of the files and arrays that were only copied, once every function has its parameters."""
        if self._offered:
            self._offered = {}

    def _require(self, names: Sequence[str], function: str) -> None:
        offered = self._offered or {}
        if missing := [name for name in dict.fromkeys(names) if name not in offered]:
            likeliest = _likeliest(missing[0], offered.keys() - set(names))
            raise UserError(
                f"{function} needs the parameter {missing[0]!r}, which is not among the {len(offered)} given"
                + f" ({len(missing)} are missing)" * (len(missing) > 1)
                + f"; the likeliest is {likeliest!r}" * bool(likeliest)
            )
        for name in names:
            if len(origins := [origin for origin, _ in offered[name]]) > 1:
                raise UserError(f"the parameter {name!r} is in both {origins[0]} and {origins[1]}: give one")

    def _updatable(self, argument: Argument, value: Any) -> object:
        if (name := argument.tensor["parameter"]) not in self._state:
            self._state[name] = self._writable(argument, value)
        state = self._state[name]
        borrowed = self._borrowed(argument, state)
        argument.bind(borrowed[1] if borrowed else argument.extents(argument.on_host(state)), {})
        return state

    def _writable(self, argument: Argument, value: Any) -> object:
        """The caller's own array, where that can be written. A file never is."""
        if pytorch.is_tensor(value):
            return value.detach()
        if isinstance(value, np.ndarray):
            return value
        kind = argument.kind
        if isinstance(value, checkpoints.StoredTensor):
            value = kind.decode(kind.encode(value.view_for(kind)).copy())
        elif not dlpack.device_of(value):
            value = argument.on_host(value).copy()
        return self.device.keep(argument, value) if isinstance(self.device, Keeper) else value

    def _parameter(self, argument: Argument, value: Any, known: dict[str, int]) -> Buffer:
        tensor = argument.tensor
        key = tensor["parameter"], tensor["type"], "value" in tensor
        if key not in self._parameters:
            self._parameters[key] = self._place(argument, value)
        buffer, extents = self._parameters[key]
        argument.bind(extents, known)
        if "checked_as" in tensor:
            data = buffer.read(buffer.size).tobytes()
            known[tensor["checked_as"]] = int.from_bytes(data, "little", signed=True)
        return buffer

    def _place(self, argument: Argument, value: Any) -> tuple[Buffer, Extents]:
        stored = value if isinstance(value, checkpoints.StoredTensor) else None
        if stored:
            value = stored.view_for(argument.kind)
        elif pytorch.is_tensor(value):
            value = value.detach()
        # A file is always copied, as a later checkpoint may be saved over it.
        if not stored and (borrowed := self._borrowed(argument, value)):
            return borrowed
        array = argument.kind.encode(argument.on_host(value))
        buffer = self._upload(argument.buffer, array)
        if stored:
            stored.release()
        return buffer, argument.extents(array)

    def _borrowed(self, argument: Argument, value: Any) -> tuple[Buffer, Extents] | None:
        return self.device.borrow(argument, value) if isinstance(self.device, Borrower) else None

    def _upload(self, name: str, array: Array) -> Buffer:
        buffer: Buffer = self.device.allocate(name, array.nbytes)
        buffer.write(as_bytes(array))
        buffer.read(0)  # Waits, so that a call on any stream may use it.
        self._copies.add(id(buffer))
        return buffer


def _offered(parameters: Parameters) -> dict[str, list[tuple[str, object]]]:
    """For each name, its values and where each comes from."""
    offered: dict[str, list[tuple[str, object]]] = defaultdict(list)
    for source in parameters if isinstance(parameters, list | tuple) else [parameters]:
        groups: Mapping[str, Mapping[str, object]]
        if isinstance(source, Mapping):
            groups = {"the mapping": source}
        elif isinstance(source, str | PathLike):
            groups = {str(file): checkpoints.tensors_in(file) for file in checkpoints.files_in(Path(source))}
        else:
            raise UserError(
                "parameters must be a safetensors file, a folder of them, a mapping from names to arrays, "
                f"or a list of those, not {type(source).__name__}"
            )
        for origin, tensors in groups.items():
            for name, value in tensors.items():
                offered[name].append((origin, value))
    return dict(offered)


def _likeliest(name: str, unused: Iterable[object]) -> str | None:
    """Checkpoints often differ from a model by a prefix, such as `model.`."""
    names = sorted(map(str, unused), key=lambda each: (len(each), each))
    prefixed = [each for each in names if each.endswith(f".{name}") or name.endswith(f".{each}")]
    return next(iter(prefixed or difflib.get_close_matches(name, names, n=1)), None)
