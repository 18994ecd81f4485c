"""Buffer reuse by liveness: intermediate tensors whose live ranges do not overlap share a buffer.

    a = f(x)               tmp0 = f(x)
    b = g(a)       ->      tmp1 = g(tmp0)
    c = h(b)               tmp0 = h(tmp1)

It is a linear scan with best fit. A tensor is live from the first step that names it to the last, and to the
end of any loop that it enters from outside.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.runtime.plan import Allocation, HostStep, every_step, steps_inside


@dataclass(eq=False)
class _Temporary:
    name: str
    bytes: Index
    busy_until: int


def assign_temporaries(steps: Sequence[HostStep], sizes: Mapping[str, Index]) -> list[Allocation]:
    """`sizes` has the bytes of each intermediate tensor. In the steps, its buffer takes its name's place."""
    moments = list(_uses(steps, set()))
    last_use = {name: moment for moment, names in enumerate(moments) for name in names}
    buffers: list[_Temporary] = []
    assigned: dict[str, str] = {}
    for moment, names in enumerate(moments):
        for name in (name for name in names if name in sizes and name not in assigned):
            free = [buffer for buffer in buffers if buffer.busy_until < moment]
            if not free:
                free = [_Temporary(f"tmp{len(buffers)}", sizes[name], moment)]
                buffers += free
            buffer = min(free, key=lambda candidate: _misfit(candidate, sizes[name]))
            buffer.bytes, buffer.busy_until = maximum(buffer.bytes, sizes[name]), last_use[name]
            assigned[name] = buffer.name
    for step in every_step(steps):
        _rename(step, assigned)
    return [Allocation(buffer=buffer.name, bytes=buffer.bytes.as_size()) for buffer in buffers]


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


def _misfit(buffer: _Temporary, size: Index) -> tuple[bool, int]:
    """Best is the smallest that is large enough; failing that, the one that must grow least."""
    spare = estimate(buffer.bytes) - estimate(size)
    return spare < 0, abs(spare)
