"""A function's ops, decoded once into Python functions, and the loop that runs them.

A scalar or a vector is an array whose first axis is the thread, of length 1 where all threads agree. The
threads of a workgroup go in step, with a mask for those that a branch leaves out.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from inspect import isgeneratorfunction
from itertools import islice
from typing import TYPE_CHECKING, Any

from mlir import ir

from gpucodegen.emulator.interpreter.faults import Fault, Unsupported
from gpucodegen.emulator.interpreter.numbers import index
from gpucodegen.runtime.elements import Array

if TYPE_CHECKING:
    from gpucodegen.emulator.interpreter.workgroup import Workgroup

# An op at work. It takes a Frame and the operands, and gives the result, or a list of any other number.
# One that may have to wait for other threads is a generator, and yields while it does.
Run = Callable[..., Any]
Waiting = Generator[None, None, Any]
Decoder = Callable[["Op"], Run]

DECODERS: dict[str, Decoder] = {}
_DYNAMIC = -(2**63)


def decodes(*names: str) -> Callable[[Decoder], Decoder]:
    def register(decoder: Decoder) -> Decoder:
        DECODERS.update(dict.fromkeys(names, decoder))
        return decoder

    return register


@dataclass(frozen=True)
class Frame:
    values: dict[int, Any]
    group: "Workgroup"
    active: Array | None = None  # The threads that take part, unless all do.
    position: Sequence[Array] = ()  # In the loops of the linalg op that this is the body of.

    @property
    def is_running(self) -> bool:
        return self.active is None or bool(self.active.any())

    def only(self, condition: Array) -> "Frame":
        return replace(self, active=condition if self.active is None else self.active & condition)


class Op:
    """What a decoder reads an op through."""

    def __init__(self, operation: ir.OpView, slots: dict[ir.Value, int]) -> None:
        self.operation = operation
        self.name: str = operation.operation.name
        self.attributes = operation.attributes
        self.operand_types = [value.type for value in operation.operands]
        self.type: Any = operation.results[0].type if len(operation.results) else None
        self._slots = slots

    def slot(self, value: ir.Value) -> int:
        return self._slots.setdefault(value, len(self._slots))

    def sibling(self, operation: ir.OpView) -> "Op":
        return Op(operation, self._slots)

    def block(self, region: int = 0) -> "Block":
        return Block(self.operation.regions[region].blocks[0], self._slots)

    def integers(self, name: str) -> list[int]:
        return [int(getattr(each, "value", each)) for each in self.attributes[name]]

    def keyword(self, name: str) -> str:
        """Of an enumeration, such as `add` in #vector.kind<add>."""
        return str(self.attributes[name]).rstrip(">").replace("<", " ").split()[-1]

    def splitter(self) -> Callable[[Sequence[Any]], list[list[Any]]]:
        """Parts the operands into their groups."""
        sizes = self.integers("operandSegmentSizes")

        def split(operands: Sequence[Any]) -> list[list[Any]]:
            rest = iter(operands)
            return [list(islice(rest, size)) for size in sizes]

        return split

    def mixed(self, name: str) -> Callable[[Sequence[Array]], list[Array]]:
        """Fills in a list of numbers, some of which are in this attribute and the rest operands."""
        known = [None if each == _DYNAMIC else index(each) for each in self.integers(name)]

        def fill(operands: Sequence[Array]) -> list[Array]:
            rest = iter(operands)
            return [next(rest) if each is None else each for each in known]

        return fill


class Block:
    def __init__(self, block: ir.Block, slots: dict[ir.Value, int]) -> None:
        *ops, self.terminator = (Op(each, slots) for each in block.operations)
        slot = self.terminator.slot
        self._arguments = list(map(slot, block.arguments))
        self._steps = list(_decoded(ops))
        self._yielded = list(map(slot, self.terminator.operation.operands))

    def run(self, frame: Frame, arguments: Sequence[Any] = ()) -> Waiting:
        """Returns the terminator's operands."""
        values = frame.values
        values.update(zip(self._arguments, arguments, strict=True))
        for run, waits, operands, results, line in self._steps:
            try:
                result = run(frame, *[values[slot] for slot in operands])
                result = (yield from result) if waits else result
            except Fault as fault:
                fault.line = fault.line or line
                raise
            if len(results) == 1:
                values[results[0]] = result
            elif results:
                values.update(zip(results, result, strict=True))
        return [values[slot] for slot in self._yielded]


def as_results(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def in_turns(groups: Sequence["Workgroup"], sides: list[Waiting]) -> Waiting:
    """Each side runs until it has to wait, which is how producers and consumers take turns."""
    results: dict[int, Any] = {}
    while len(results) < len(sides):
        progress = [group.progress for group in groups]
        for place in set(range(len(sides))) - results.keys():
            try:
                next(sides[place])
            except StopIteration as end:
                results[place] = end.value
        if len(results) < len(sides) and progress == [group.progress for group in groups]:
            yield
    return [results[place] for place in range(len(sides))]


def finish(waiting: Waiting) -> Any:
    """Run to the end, with no other threads to wait for."""
    try:
        next(waiting)
    except StopIteration as end:
        return end.value
    raise Unsupported("a wait that no thread ends while a warp's threads go in step")


def _decoded(ops: Sequence[Op]) -> Iterator[tuple[Run, bool, list[int], list[int], int | None]]:
    for op in ops:
        if op.name not in DECODERS:
            raise Unsupported(op.name)
        run, place = DECODERS[op.name](op), op.operation.location
        operands, results = (
            list(map(op.slot, each)) for each in (op.operation.operands, op.operation.results)
        )
        yield (
            run,
            isgeneratorfunction(run),
            operands,
            results,
            place.start_line if place.is_a_file() else None,
        )
