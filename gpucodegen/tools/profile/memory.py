"""Which temporaries are alive when a call holds the most. It loads MLIR, so only workers import it."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from math import prod

from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Function
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import SizedLaunch, resolve
from gpucodegen.tools.profile.default_sizes import Call
from gpucodegen.tools.profile.results import Peak, Temporary
from gpucodegen.tools.profile.work import SizedDispatch

Sized = Callable[[SizedLaunch], SizedDispatch | None]


def peak_of(folder: BuiltFolder, calls: Iterable[Call], sized: Sized) -> Peak | None:
    """For the call that allocates the most; or None, if it has no temporaries."""
    call = max(calls, key=lambda each: _allocated(each.function, each.sizes), default=None)
    if call is None or not (tensors := _temporaries(folder, call, sized))[0]:
        return None
    temporaries, names = tensors
    changes = [0] * (len(names) + 1)
    for each in temporaries:
        changes[each.first] += each.bytes
        changes[each.last + 1] -= each.bytes
    alive = list(accumulate(changes))
    peak = alive.index(max(alive))
    held = sorted((each for each in temporaries if each.first <= peak <= each.last), key=lambda x: -x.bytes)
    return Peak(
        function=call.function["name"],
        allocated=_allocated(call.function, call.sizes),
        alive=alive[peak],
        launch=peak,
        dispatch=names[peak],
        temporaries=held,
    )


def _allocated(function: Function, sizes: dict[str, int]) -> int:
    return sum(evaluate(each["bytes"], sizes) for each in function["temporaries"])


def _temporaries(folder: BuiltFolder, call: Call, sized: Sized) -> tuple[list[Temporary], list[str]]:
    """With the dispatch of each launch. A tensor that is updated in place stays the same one."""
    buffers = {each["buffer"] for each in call.function["temporaries"]}
    found, held, names = list[Temporary](), dict[str, Temporary](), list[str]()
    for moment, launch in enumerate(resolve(call.function["steps"], call.sizes, folder)):
        names.append(name := launch.dispatch["name"])
        if not (work := sized(launch)):
            continue
        used, kept = list(zip(launch.buffers, work.tensors, strict=False)), work.dispatch.inputs
        read = {buffer for buffer, tensor in used if tensor in kept or tensor in work.dispatch.updated}
        for buffer, tensor in (each for each in used if each[0] in buffers):
            if buffer not in read or buffer not in held:
                shape = work.shape(tensor)
                held[buffer] = Temporary(
                    buffer=buffer,
                    type="x".join(map(str, [*shape, tensor.type.element_type])),
                    bytes=prod(shape) * bytes_of(tensor.type),
                    written_by=name,
                    last_read_by=name,
                    first=moment,
                    last=moment,
                )
                found.append(held[buffer])
            held[buffer].last, held[buffer].last_read_by = moment, name
    return found, names
