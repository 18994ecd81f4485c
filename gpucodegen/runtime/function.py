"""A function of a built folder on a device, and what follows from its arguments' shapes."""

from collections.abc import Iterator
from itertools import takewhile
from math import prod
from typing import NamedTuple

from gpucodegen.errors import UserError
from gpucodegen.runtime.arguments import Argument, Signature, arguments_of
from gpucodegen.runtime.elements import Element, element
from gpucodegen.runtime.plan import STATUS_BUFFER, Function, Size, Tensor, every_step
from gpucodegen.runtime.preparation import prepared
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import Action, SizedCopy, actions
from gpucodegen.runtime.weights import Weights

WORD_BYTES = 8  # What a `read` step reads.


class LoadedFunction:
    """`weights` are the buffers of its constants, of the parameters that no function updates, and of what
    is prepared from those. `plan` has only what is left for a call.

    `arguments` are those `passed` to a call, then the other parameters, whose arrays are `state`.
    """

    def __init__(self, plan: Function, weights: Weights) -> None:
        self.plan, self.folder, self.device = plan, weights.folder, weights.device
        self.known: dict[str, int] = {}  # The sizes and checked values that parameters give.
        self.weights, state = weights.of(plan, self.known)
        self._require_buffers()
        self.plan = plan = prepared(plan, self.weights, weights.fixed(self.weights), self.folder, self.device)
        self.passed, self.state = arguments_of(plan, weights.passed_to(plan)), tuple(state.values())
        self.arguments = [*self.passed, *state]
        self.in_place = [index for index, each in enumerate(self.arguments) if each.in_place]
        self.checks_values = "argument_checks" in plan
        self.updates_values = any(each.in_place and each.is_read_by_host for each in self.arguments)
        self.steps = list(every_step(plan["steps"]))
        self.is_steered = any(step["kind"] == "read" for step in self.steps)

    def _require_buffers(self) -> None:
        plan = self.plan
        lists = plan["arguments"], plan["outputs"], plan["temporaries"], plan["constants"]
        defined = {each["buffer"] for entries in lists for each in entries}
        defined.update([STATUS_BUFFER] if plan["assertions"] else [])
        used = [result["buffer"] for result in plan["results"]]
        for step in every_step(plan["steps"]):
            if step["kind"] == "launch":
                used += step["buffers"]
            elif step["kind"] == "copy":
                used += step["source"], step["target"]
            elif step["kind"] == "read":
                used.append(step["buffer"])
        for name in used:
            if name not in defined:
                raise self.folder.damaged(f"launch.json uses the buffer {name} but does not define it")


class Result(NamedTuple):
    """`argument` is the position of the in-place argument that a call gives back for it, if any."""

    buffer: str
    kind: Element
    shape: tuple[int, ...]
    size: int
    argument: int | None


class SizedFunction:
    """`bytes` has the size of each buffer."""

    def __init__(self, function: LoadedFunction, signature: Signature) -> None:
        self.function, self.sizes = function, dict(function.known)
        self.bytes = {name: buffer.size for name, buffer in function.weights.items()}
        plan, self._evaluated = function.plan, dict[Size, int]()
        self._updated: dict[str, tuple[int, Argument, tuple[int, ...]]] = {}
        for index, (argument, extents) in enumerate(zip(function.arguments, signature, strict=True)):
            try:
                argument.bind(extents, self.sizes)
            except ValueError as problem:
                raise argument.refusal(problem) from None
            shape = extents[:-1] if argument.is_read_by_host and "value" in argument.tensor else extents
            self.bytes[argument.buffer] = prod(shape) * argument.kind.stored.itemsize
            if argument.in_place:
                self._updated[argument.buffer] = index, argument, shape

        # Without these checks, the sizes below may mean nothing.
        leading = list(takewhile(lambda step: step["kind"] == "check", plan["steps"]))
        list(actions(leading, self.sizes, function.folder))
        self._steps = plan["steps"][len(leading) :]
        for allocation in plan["outputs"] + plan["temporaries"]:
            self.bytes[allocation["buffer"]] = self._extent(allocation["bytes"], allocation["buffer"])
        self.bytes[STATUS_BUFFER] = 4 * len(plan["assertions"])
        self.results = list(map(self._result, plan["results"]))

    def actions(self, known: dict[str, int]) -> Iterator[Action]:
        """`known` starts as a copy of `sizes`. After a read, the caller puts its value there."""
        folder = self.function.folder
        for action in actions(self._steps, known, folder):
            if isinstance(action, SizedCopy):
                source, room = self.bytes[action.source], self.bytes[action.target]
                if not (0 < action.size <= source and 0 <= action.offset <= room - action.size):
                    raise folder.damaged(f"a copy from {action.source} to {action.target} does not fit")
            elif isinstance(action, dict) and self.bytes[action["buffer"]] < WORD_BYTES:
                raise folder.damaged(f"{action['buffer']} is too small to hold {action['name']}")
            yield action

    def _result(self, tensor: Tensor) -> Result:
        name, kind = tensor["buffer"], element(tensor["type"])
        shape = tuple([self._extent(extent, name) for extent in tensor["shape"]])
        size = prod(shape) * kind.stored.itemsize
        if size > self.bytes[name]:
            raise self.function.folder.damaged(f"a result needs {size} bytes of {name}'s {self.bytes[name]}")
        if name in self._updated:
            index, argument, its_shape = self._updated[name]
            if (argument.kind, its_shape) == (kind, shape):
                del self._updated[name]  # Another result in the same buffer is a copy.
                return Result(name, kind, shape, size, index)
        return Result(name, kind, shape, size, None)

    def _extent(self, size: Size, buffer: str) -> int:
        if (extent := self._evaluated.get(size)) is None:
            extent = self._evaluated[size] = evaluate(size, self.sizes)
            if extent < 0:
                raise UserError(
                    f"these arguments give {buffer} a negative size, {extent}: check their shapes"
                )
        return extent
