"""Which temporaries are alive when a call holds the most. It loads MLIR, so only workers import it."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Function
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import resolve
from gpucodegen.tools.profile.default_sizes import Call, default_call
from gpucodegen.tools.profile.estimates import CONFIGURED, dispatches_in
from gpucodegen.tools.profile.work import SizedDispatch


@dataclass
class Temporary:
    """A tensor. Others take its buffer before its `first` launch and after its `last`."""

    buffer: str
    type: str
    bytes: int
    written_by: str
    last_read_by: str
    first: int
    last: int


def peak_of(path: Path) -> dict[str, Any] | None:
    """For the function that allocates the most, at the default sizes; or None, if none has temporaries.

    `allocated` is what a call takes, and `alive` what the `temporaries` come to, while `dispatch` runs.
    """
    folder = BuiltFolder(path)
    calls = [call for call in default_call(folder, {})[1].values() if isinstance(call, Call)]
    call = max(calls, key=lambda each: _allocated(each.function, each.sizes), default=None)
    if call is None or not (tensors := _temporaries(folder, call))[0]:
        return None
    temporaries, names = tensors
    changes = [0] * (len(names) + 1)
    for each in temporaries:
        changes[each.first] += each.bytes
        changes[each.last + 1] -= each.bytes
    alive = list(accumulate(changes))
    peak = alive.index(max(alive))
    held = sorted((each for each in temporaries if each.first <= peak <= each.last), key=lambda x: -x.bytes)
    return {
        "function": call.function["name"],
        "allocated": _allocated(call.function, call.sizes),
        "alive": alive[peak],
        "launch": peak,
        "dispatch": names[peak],
        "temporaries": list(map(asdict, held)),
    }


def _allocated(function: Function, sizes: dict[str, int]) -> int:
    return sum(evaluate(each["bytes"], sizes) for each in function["temporaries"])


def _temporaries(folder: BuiltFolder, call: Call) -> tuple[list[Temporary], list[str]]:
    """With the dispatch of each launch. A tensor that is updated in place stays the same one."""
    buffers = {each["buffer"] for each in call.function["temporaries"]}
    found, held, names = list[Temporary](), dict[str, Temporary](), list[str]()
    with dispatches_in(folder, CONFIGURED) as dispatches:
        for moment, launch in enumerate(resolve(call.function["steps"], call.sizes, folder)):
            names.append(name := launch.dispatch["name"])
            if name not in dispatches:
                continue
            work = SizedDispatch(dispatches[name], launch.sizes)
            used, kept = list(zip(launch.buffers, work.tensors, strict=False)), work.dispatch.inputs
            read = {buffer for buffer, tensor in used if tensor in kept or tensor in work.dispatch.updated}
            for buffer, tensor in (each for each in used if each[0] in buffers):
                if buffer not in read or buffer not in held:
                    shape = work.shape(tensor)
                    type_ = "x".join(map(str, [*shape, tensor.type.element_type]))
                    size = prod(shape) * bytes_of(tensor.type)
                    held[buffer] = Temporary(buffer, type_, size, name, name, moment, moment)
                    found.append(held[buffer])
                held[buffer].last, held[buffer].last_read_by = moment, name
    return found, names
