"""Buffer reuse by liveness: intermediate tensors whose live ranges do not overlap share a buffer.

    a = f(x)               tmp0 = f(x)
    b = g(a)       ->      tmp1 = g(tmp0)
    c = h(b)               tmp0 = h(tmp1)

The largest tensors choose first, and each takes the smallest buffer that is free. A tensor is live from the
first step that names it to the last, and to the end of any loop that it enters from outside. What a launch
writes once for all calls is always live.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.runtime.plan import Allocation, HostStep, every_step, steps_inside


@dataclass(eq=False)
class _Temporary:
    bytes: Index
    busy: int  # A bit for each moment.


def assign_temporaries(steps: Sequence[HostStep], sizes: Mapping[str, Index]) -> list[Allocation]:
    """`sizes` has the bytes of each intermediate tensor. In the steps, its buffer takes its name's place."""
    first, last = dict[str, int](), dict[str, int]()
    for moment, names in enumerate(_uses(steps, set())):
        for name in filter(sizes.__contains__, names):
            first.setdefault(name, moment)
            last[name] = moment
    for step in every_step(steps):
        for name in filter(sizes.__contains__, _buffers(step) if step.get("once") else ()):
            first[name], last[name] = 0, max(last.values())
    buffers: list[_Temporary] = []
    homes: dict[str, _Temporary] = {}
    for name in sorted(first, key=lambda name: -estimate(sizes[name])):
        live = (2 << last[name]) - (1 << first[name])
        if (buffer := next((each for each in reversed(buffers) if not each.busy & live), None)) is None:
            buffers.append(buffer := _Temporary(sizes[name], 0))
        buffer.bytes, buffer.busy, homes[name] = (
            maximum(buffer.bytes, sizes[name]),
            buffer.busy | live,
            buffer,
        )
    named = {
        buffer: f"tmp{number}" for number, buffer in enumerate(dict.fromkeys(map(homes.__getitem__, first)))
    }
    assigned = {name: named[buffer] for name, buffer in homes.items()}
    for step in every_step(steps):
        _rename(step, assigned)
    return [Allocation(buffer=name, bytes=buffer.bytes.as_size()) for buffer, name in named.items()]


def _uses(steps: Sequence[HostStep], seen: set[str]) -> Iterator[list[str]]:
    """The buffers of each step. What a loop takes from before it is needed again at the end of a trip."""
    for step in steps:
        earlier = set(seen) if step["kind"] == "loop" else set()
        seen.update(names := _buffers(step))
        yield names
        for inner in steps_inside(step):
            yield from _uses(inner, seen)
            yield [name for each in every_step(inner) for name in _buffers(each) if name in earlier]


def _buffers(step: HostStep) -> list[str]:
    if step["kind"] == "copy":
        return [step["source"], step["target"]]
    return step["buffers"] if step["kind"] == "launch" else [step["buffer"]] if step["kind"] == "read" else []


def _rename(step: HostStep, names: Mapping[str, str]) -> None:
    renamed = [names.get(name, name) for name in _buffers(step)]
    if step["kind"] == "launch":
        step["buffers"] = renamed
    elif step["kind"] == "copy":
        step["source"], step["target"] = renamed
    elif step["kind"] == "read":
        (step["buffer"],) = renamed
