"""The interpreter as the runtime and the verifier see it: a device that launches a file's functions."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from mlir import ir
from mlir.passmanager import PassManager

from gpucodegen.emulator.faults import KernelFault
from gpucodegen.emulator.interpreter.affine import function_of
from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.memory import Memory, View
from gpucodegen.emulator.interpreter.numbers import index, number_of, uniform
from gpucodegen.emulator.interpreter.ops.hopper import BoundMap
from gpucodegen.emulator.interpreter.program import Block, Frame, Waiting, finish, in_turns
from gpucodegen.emulator.interpreter.workgroup import Workgroup
from gpucodegen.emulator.memory import EmulatedBuffer
from gpucodegen.runtime.device import Dim3, dim3
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import Dispatch


class InterpretedDevice:
    """A fault is told at its op's line, if the text has no locations of its own.

    One that `is_contrary` chooses otherwise wherever MLIR leaves a choice: in the order of parallel work, the
    contents of new memory, and the result of a division by zero. A sound program cannot tell the two apart.
    Until a function has threads, it also stops at an index that leaves its axis but stays in the buffer.
    """

    def __init__(self, text: str, warp_size: int, *, is_contrary: bool = False) -> None:
        self._lines, self._warp_size, self._is_contrary = text.split("\n"), warp_size, is_contrary
        with ir.Context(load_on_create_dialects=[]) as context:
            context.enable_multithreading(False)
            self._module = ir.Module.parse(text)
            PassManager.parse("builtin.module(linalg-generalize-named-ops)").run(self._module.operation)
        functions = (op for op in self._module.body.operations if op.operation.name == "func.func")
        self._functions = {function.sym_name.value: function for function in functions}
        self._bodies: dict[str, Block] = {}

    def allocate(self, name: str, size: int) -> EmulatedBuffer:
        return EmulatedBuffer.empty(name, size)

    def adopt(self, name: str, array: Array) -> EmulatedBuffer:
        return EmulatedBuffer.around(name, array)

    def bind(
        self,
        dispatch: Dispatch,
        grid: Dim3,
        buffers: Sequence[EmulatedBuffer],
        sizes: Sequence[int],
        *,
        workgroups: Sequence[int] | None = None,
    ) -> Callable[[], None]:
        """`workgroups` are the only ones to run, by their positions in the grid, where x varies fastest."""
        return partial(self._launch, dispatch, grid, buffers, sizes, workgroups)

    def workgroups_of(
        self, dispatch: Dispatch, buffers: Sequence[EmulatedBuffer], sizes: Sequence[int]
    ) -> int:
        """Of a function that still loops over them itself."""
        self._run(dispatch, buffers, sizes, [group := Workgroup(chosen=())])
        return group.count

    def _launch(
        self,
        dispatch: Dispatch,
        grid: Dim3,
        buffers: Sequence[EmulatedBuffer],
        sizes: Sequence[int],
        workgroups: Sequence[int] | None,
    ) -> None:
        function = self._functions[dispatch["name"]]
        if "gcg.launch" not in function.attributes:
            group = Workgroup(is_contrary=self._is_contrary, checks_axes=self._is_contrary, chosen=workgroups)
            self._run(dispatch, buffers, sizes, [group])
            return
        # Accesses that other barriers than the workgroup's put in order are beyond it.
        has_others = any(word in str(function) for word in ("nvvm.mbarrier", "nvvm.barrier"))
        numbers = range(prod(grid)) if workgroups is None else workgroups
        block, size = dim3(dispatch["block"]), dispatch.get("cluster", 1)
        for first in numbers[::size][:: -1 if self._is_contrary else 1]:
            groups: list[Workgroup] = []
            for number in range(first, first + size):
                position = dim3([int(each) for each in np.unravel_index(number, grid, order="F")])
                groups.append(
                    Workgroup(
                        block,
                        position,
                        self._warp_size,
                        not has_others,
                        self._is_contrary,
                        grid,
                        cluster=groups,
                    )
                )
            self._run(dispatch, buffers, sizes, groups)

    def _run(
        self,
        dispatch: Dispatch,
        buffers: Sequence[EmulatedBuffer],
        sizes: Sequence[int],
        groups: list[Workgroup],
    ) -> None:
        with self._module.context, np.errstate(all="ignore"):
            finish(in_turns(groups, [self._call(dispatch, buffers, sizes, group) for group in groups]))

    def _call(
        self, dispatch: Dispatch, buffers: Sequence[EmulatedBuffer], sizes: Sequence[int], group: Workgroup
    ) -> Waiting:
        function = self._functions[name := dispatch["name"]]
        if name not in self._bodies:
            self._bodies[name] = Block(function.regions[0].blocks[0], {})
        try:
            views, outputs = _views(function, buffers, sizes)
            maps = [BoundMap.of(each, views, sizes) for each in dispatch.get("tensor_maps", ())]
            arguments = [*views, *map(index, sizes), *maps]
            results = yield from self._bodies[name].run(Frame({}, group), arguments)
            pairs = zip(outputs, results, strict=True)
            # All are read first, since one result may lie in another's buffer.
            for output, values in [(to, each.read()) for to, each in pairs if each.memory is not to.memory]:
                output.write(values)
        except Fault as fault:
            op = f"line {fault.line}: {self._lines[fault.line - 1].strip()}" if fault.line else ""
            raise KernelFault(name, group.position, fault.thread, str(fault), op) from None


def _views(
    function: ir.OpView, buffers: Sequence[EmulatedBuffer], sizes: Sequence[int]
) -> tuple[list[View], list[View]]:
    """Of each buffer, and of those whose new contents the function returns."""
    views, outputs = [], []
    all_facts: Any = (
        function.attributes["arg_attrs"] if "arg_attrs" in function.attributes else [{}] * len(buffers)
    )
    for buffer, type_, facts in zip(buffers, function.type.inputs, all_facts, strict=False):
        dtype = number_of(type_).dtype
        size = buffer.size - buffer.size % dtype.itemsize
        memory = Memory(
            buffer.name, buffer.bytes[:size].view(dtype), buffer.written()[:size].reshape(-1, dtype.itemsize)
        )
        if "gcg.shape" in facts:
            shape = list(map(uniform, function_of(facts["gcg.shape"].value)(list(map(index, sizes)))))
        else:
            shape = [extent if extent >= 0 else memory.elements.size for extent in type_.shape]
        views.append(View.dense(memory, shape, is_tensor=isinstance(type_, ir.RankedTensorType)))
        outputs += views[-1:] if views[-1].is_tensor and "gcg.readonly" not in facts else []
    return views, outputs
