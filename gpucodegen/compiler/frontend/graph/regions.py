"""A function as the host sees it: stretches of work on tensors, between its loops and branches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable
from gpucodegen.runtime.plan import Check, Exit, Size


class Stored(Node):
    """A tensor with a buffer of its own, which holds whatever was last stored there."""


class Counter(Variable):
    """Numbers a loop's trips. `below` is their count, if the sizes decide it."""


@dataclass(frozen=True)
class Store:
    target: Stored
    value: Node
    offset: Index = ZERO  # In elements.


@dataclass(frozen=True, eq=False)
class Work:
    """Kernels are fused within one stretch of work, and no further."""

    stores: list[Store]
    kept: list[Node]  # Computed as well, for their assertions or as the function's results.


@dataclass(frozen=True)
class Fetch:
    word: Stored
    name: str


@dataclass(frozen=True)
class Repeat:
    counter: Counter
    count: Size | None
    body: list["Part"]


@dataclass(frozen=True)
class Choice:
    condition: Size
    then: list["Part"]
    otherwise: list["Part"]


Part = Work | Fetch | Repeat | Choice | Check | Exit


def work_in(parts: Sequence[Part]) -> Iterator[Work]:
    for part in parts:
        match part:
            case Work():
                yield part
            case Repeat():
                yield from work_in(part.body)
            case Choice():
                yield from work_in([*part.then, *part.otherwise])
