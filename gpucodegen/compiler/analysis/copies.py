"""Which operands of a contraction the hardware can copy without the help of registers."""

from gpucodegen.compiler.analysis.bodies import (
    address_of,
    gathers_behind,
    inputs_behind,
    loop_of,
    padded_gather,
)
from gpucodegen.compiler.analysis.contraction import Side
from gpucodegen.compiler.ir.generic import Generic, Operand
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.index import ANY_SIZE, Variable
from gpucodegen.formats.lowering import Load

_MOST_MAPPED_DIMENSIONS = 5
_LARGEST_COORDINATE = 2**31 - 1


def possible_loads(op: Generic, side: Side, read: IndexReader) -> tuple[Load, ...]:
    """The best first."""
    operand = dict(zip(op.body.arguments, op.inputs, strict=False)).get(side.value)
    if operand is None:
        return ("async", "registers") if _is_gathered_in_runs(op, side, read) else ("registers",)
    if not (set(side.loops) == set(operand.loops) and has_aligned_rows(operand, side.loops[-1], read)):
        return ("registers",)
    return ("tma", "async", "registers") if fits_a_tensor_map(operand, read) else ("async", "registers")


def has_aligned_rows(operand: Operand, loop: int, read: IndexReader) -> bool:
    """Whether it runs along `loop` in memory, in whole 16-byte accesses."""
    row_bytes = read.shape(operand.value)[-1] * bytes_of(operand.value.type)
    return operand.loops[-1] == loop and row_bytes.content % ACCESS_BYTES == 0


def fits_a_tensor_map(operand: Operand, read: IndexReader) -> bool:
    longest = max(size.constant or 0 for size in read.shape(operand.value))
    return len(operand.loops) <= _MOST_MAPPED_DIMENSIONS and longest <= _LARGEST_COORDINATE


def _is_gathered_in_runs(op: Generic, side: Side, read: IndexReader) -> bool:
    """As in a convolution: elements of one tensor or zeros, adjacent and aligned along the tile's rows."""
    gather = padded_gather(side.value)
    if gather is None:
        return False
    address, width = address_of(gather, read), ACCESS_BYTES // bytes_of(side.value.type)
    along = [variable for variable in address.variables if loop_of(variable) == side.loops[-1]]
    if len(along) != 1 or op.extents(read)[side.loops[-1]].content % width:
        return False
    run, lane = Variable("run", ANY_SIZE).index * width, Variable("lane", (0, width - 1)).index
    first, each = (address.substitute({along[0]: position}.get) for position in (run, run + lane))
    return each == first + lane and first.content % width == 0


def packed_bytes(op: Generic, side: Side, read: IndexReader) -> float | None:
    """For each element, if it is computed from at most 1.5, in aligned runs along its rows."""
    along, width = side.loops[-1], ACCESS_BYTES // bytes_of(side.value.type)
    inputs = [
        each for number in inputs_behind(op, [side.value]) if along in (each := op.inputs[number]).loops
    ]
    if op.extents(read)[along].content % width or not all(each.loops[-1] == along for each in inputs):
        return None
    loaded = {each.value: width * bytes_of(each.value.type) for each in inputs}
    run = Variable("run", ANY_SIZE).index * width
    for gather in gathers_behind(op, [side.value]):
        address = address_of(gather, read)
        loops = [variable for variable in address.variables if loop_of(variable) == along]
        each_lane = (address.substitute(dict.fromkeys(loops, run + lane).get) for lane in range(width))
        places = list(dict.fromkeys(each_lane))
        if places != [places[0] + n for n in range(len(places))] or places[0].content % len(places):
            return None
        loaded[gather.tensor] = len(places) * bytes_of(gather.result.type)
    is_packed = width > 1 and 0 < sum(loaded.values()) <= 1.5 * width and bytes_of(side.value.type) > 1
    # What is the same throughout a run is a scale, which serves many runs.
    return (sum(size for size in loaded.values() if size > 2) or 1) / width if is_packed else None
