"""Works back from the wanted parts of the results to the iterations that each op must run."""

from collections.abc import Iterable, Sequence
from math import prod

from mlir import ir

from gpucodegen.verify.boxes import Box, clipped, hull, reshaped, volume, whole
from gpucodegen.verify.reference import intervals, ops
from gpucodegen.verify.reference.error.pairs import RESHAPES
from gpucodegen.verify.reference.generics import GENERIC, Generic
from gpucodegen.verify.reference.intervals import Interval

_UNKNOWN_EXTENT = 2**62
# Costs are in multiply-adds, which take about a nanosecond.
_CALL_COST = 8
_ELEMENT_COST = 8  # Mostly that of touching new memory.


def is_limitable(op: ir.Operation) -> bool:
    """Whether the op becomes a nest of loops that can be told to run only in part."""
    is_static = all(map(ops.is_static, op.operands))
    if op.name == GENERIC:
        return is_static and len(op.results) > 0
    return op.name == "tensor.insert_slice" and is_static and len(op.operands) == 2


class Demand:
    """`loops` has a box of iterations for each limitable op that runs, by its place in the function."""

    def __init__(self, entry: ir.Operation, wanted: Sequence[Box | None] | None) -> None:
        self.loops: dict[int, Box] = {}
        self.cost = 0
        self._needed: dict[ir.Value, Box] = {}
        self._gathers: list[tuple[ir.Operation, Sequence[Interval]]] = []  # Those from arguments.
        body = ops.ops_of(ops.body_of(entry))
        if wanted is None:
            self._need_all(body[-1].operands)
        else:
            for value, box in zip(body[-1].operands, wanted, strict=True):
                if box is not None:
                    self._need(value, box)
        for place, op in reversed(list(enumerate(body[:-1]))):
            self._visit(place, op)

    def parts_of(self, argument: ir.Value) -> list[Box]:
        """Boxes that hold all that is read of an argument of the function."""
        parts = [self._needed[argument]] if argument in self._needed else []
        for op, loops in self._gathers:
            if op.operands[0] == argument:
                parts += intervals.gathered(list(op.operands)[1:], loops)
        return [box for part in parts if all(box := clipped(part, _shape(argument)))]

    def _visit(self, place: int, op: ir.Operation) -> None:
        box = self._needed.get(op.results[0]) if len(op.results) else None
        is_static = all(map(ops.is_static, (*op.operands, *op.results)))
        if is_limitable(op):
            loops = self._generic(Generic(op)) if op.name == GENERIC else self._insertion(op, box)
            if loops is not None and volume(loops):
                self.loops[place] = loops
        elif op.name in RESHAPES and (is_static or box is None):
            self._need_all(list(op.operands)[1:])
            if box is not None:
                self._need(
                    op.operands[0], reshaped(box, ops.shape_of(op.result), ops.shape_of(op.operands[0]))
                )
        elif op.name == "tensor.extract_slice" and is_static and len(op.operands) == 1:
            if box is not None:
                self._extraction(op, box)
        else:
            self._need_reads([op, *ops.nested(op)], [])

    def _generic(self, generic: Generic) -> Box | None:
        extents, loops = generic.loop_extents(), None
        for output, result in zip(generic.outputs, generic.op.results, strict=True):
            if (box := self._needed.get(result)) is not None:
                self._need(generic.operands[output], box)
                sides = dict(zip(generic.loops_of(output), box, strict=True))
                loops = hull(loops, tuple(sides.get(loop, range(n)) for loop, n in enumerate(extents)))
                self.cost += _ELEMENT_COST * volume(box)
        if loops is None or not volume(loops):
            return None
        spans = [(side[0], side[-1]) for side in loops]
        for operand, map_ in zip(generic.operands, generic.maps, strict=True):
            self._need_spans(
                operand, [intervals.of_expression(each, spans, len(spans)) for each in map_.results]
            )
        inside = ops.nested(generic.op)
        self._need_reads(inside, [] if any(op.name == GENERIC for op in inside) else spans)
        self.cost += volume(loops) * (1 + _CALL_COST * sum(op.name == "func.call" for op in inside))
        return loops

    def _extraction(self, op: ir.Operation, box: Box) -> None:
        offsets, sizes, strides = _slice(op)
        sides = reshaped(box, ops.shape_of(op.result), sizes)
        ends = [
            (at + side[0] * step, at + side[-1] * step)
            for at, side, step in zip(offsets, sides, strides, strict=True)
        ]
        self._need_spans(op.operands[0], [(min(each), max(each)) for each in ends])

    def _insertion(self, op: ir.Operation, box: Box | None) -> Box | None:
        if box is None:
            return None
        source, destination = op.operands
        self._need(destination, box)
        offsets, sizes, strides = _slice(op)
        inside = whole(sizes)
        if all(stride > 0 for stride in strides):
            sides = zip(box, offsets, strides, strict=True)
            inside = clipped(
                tuple(range((s.start - at) // by, (s.stop - 1 - at) // by + 1) for s, at, by in sides), sizes
            )
        if not volume(inside):
            return None
        loops = reshaped(inside, sizes, ops.shape_of(source))
        self._need(source, loops)
        return loops

    def _need_reads(self, readers: Iterable[ir.Operation], loops: Sequence[Interval]) -> None:
        for op in readers:
            if op.name == "tensor.extract" and ops.producer(op.operands[0]) is None:
                self._gathers.append((op, loops))
            elif op.name == "tensor.extract":
                tensor, *indices = op.operands
                self._need_spans(tensor, [intervals.of_value(index, loops) for index in indices])
            elif op.name != "tensor.dim":
                self._need_all(op.operands)
            if op.name == GENERIC and all(map(ops.is_static, op.operands)):
                self.cost += _ELEMENT_COST * prod(Generic(op).loop_extents())

    def _need_all(self, values: Iterable[ir.Value]) -> None:
        for value in values:
            if ops.is_tensor(value):
                self._need(value, whole(_shape(value)))

    def _need_spans(self, value: ir.Value, spans: Sequence[Interval]) -> None:
        self._need(value, intervals.as_box(spans))

    def _need(self, value: ir.Value, box: Box) -> None:
        if ops.is_tensor(value) and all(box := clipped(box, _shape(value))):
            self._needed[value] = hull(self._needed.get(value), box)


def _shape(value: ir.Value) -> list[int]:
    return [_UNKNOWN_EXTENT if extent < 0 else extent for extent in ops.shape_of(value)]


def _slice(op: ir.Operation) -> list[list[int]]:
    return [list(op.attributes[f"static_{part}"]) for part in ("offsets", "sizes", "strides")]
