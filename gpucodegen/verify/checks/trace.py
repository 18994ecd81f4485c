"""What each launch wrote in one run of a function, and which launches read that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, volume
from gpucodegen.verify.checks.dispatches import LaunchCase
from gpucodegen.verify.comparison import Output

_MOST_BYTES = 1 << 30

# For each output that a launch computed: its stored values, and the boxes in which they are known.
Computed = Mapping[Output, tuple[Array, Sequence[Box]]]


@dataclass(eq=False)
class Written:
    step: int
    output: Output
    values: Array | None = None  # None if it was not computed, or there was no room to keep it.
    boxes: Sequence[Box] = ()
    readers: set[int] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Step:
    piece: LaunchCase
    read: list[Written]
    written: list[Written]


class Trace:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.contents: dict[str, list[Written]] = {}  # By buffer: what is in it now.
        self._bytes = 0

    def has_room(self, size: int) -> bool:
        """A few huge results, such as attention's scores, must not crowd out the rest."""
        return size <= min(_MOST_BYTES // 8, _MOST_BYTES - self._bytes)

    def add(self, piece: LaunchCase, computed: Computed) -> None:
        number = len(self.steps)
        read = [each for buffer in sorted(piece.read) for each in self.contents.get(buffer, [])]
        for each in read:
            each.readers.add(number)
        written = [Written(number, output) for output in piece.outputs]
        for each in written:
            values, boxes = computed.get(each.output, (None, ()))
            if self.has_room(size := sum(map(volume, boxes)) * each.output.stored.itemsize):
                each.values, each.boxes, self._bytes = values, boxes, self._bytes + size
            kept = self.contents.get(each.output.buffer, []) if piece.positions else []
            self.contents[each.output.buffer] = [*kept, each]
        self.steps.append(Step(piece, read, written))
