"""What the values in a linalg op's body depend on."""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.analysis.combiners import COMBINERS, Combiner
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import (
    backward_slice,
    block_of,
    body_of,
    captured,
    is_zero,
    name_of,
    ops_in,
    producer,
    terminator,
    users,
)
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.compiler.symbolic.shapes import linearize


def combination(op: Generic) -> tuple[Combiner, ir.Value] | None:
    """The combiner and `x`, if the op only ever does `accumulator = accumulator combiner x`."""
    update = producer(op.yielded[0], *COMBINERS)
    accumulator = op.body.arguments[len(op.inputs)]
    if len(op.outputs) > 1 or update is None or users(accumulator) != [update]:
        return None
    return COMBINERS[name_of(update)], next(value for value in update.operands if value != accumulator)


def inputs_behind(op: Generic, values: Sequence[ir.Value]) -> list[int]:
    """The positions of the inputs that the values are computed from."""
    ops = backward_slice(values, op.body)
    used = {*values, *(value for inner in ops for value in (*inner.operands, *captured(inner)))}
    return [number for number in range(len(op.inputs)) if op.body.arguments[number] in used]


def loops_behind(op: Generic, value: ir.Value) -> set[int]:
    indexed = {
        inner.dim.value for inner in backward_slice([value], op.body) if name_of(inner) == "linalg.index"
    }
    return indexed.union(*(op.inputs[number].loops for number in inputs_behind(op, [value])))


def contiguous_loop(op: Generic, value: ir.Value, read: IndexReader) -> int | None:
    """The loop along which the largest tensor behind `value` is adjacent in memory."""
    candidates = [(len(op.inputs[n].loops), op.inputs[n].loops[-1:]) for n in inputs_behind(op, [value])]
    for address in addresses_behind(op, value, read):
        loops = {variable: loop_of(variable) for variable in address.variables}
        adjacent = tuple(n for v, n in loops.items() if n is not None and address.terms.get((v,)) == 1)
        candidates.append((sum(n is not None for n in loops.values()), adjacent[-1:]))
    _, loop = max(candidates, key=lambda candidate: candidate[0], default=(0, ()))
    return loop[0] if loop else None


def gathers_behind(op: Generic, values: Sequence[ir.Value]) -> list[ir.OpView]:
    return [
        gather
        for outer in backward_slice(values, op.body)
        for gather in ([outer] if name_of(outer) == "tensor.extract" else ops_in(outer, "tensor.extract"))
    ]


def addresses_behind(op: Generic, value: ir.Value, read: IndexReader) -> list[Index]:
    """Of its gathers, but not of those that only say where another's rows are, as a table of pages does."""
    addresses = {gather: address_of(gather, read) for gather in gathers_behind(op, [value])}
    of_rows = (
        each.variables for each in addresses.values() if any(loop_of(v) is not None for v in each.variables)
    )
    tables = gathers_behind(op, [variable.origin for variables in of_rows for variable in variables])
    return [address for gather, address in addresses.items() if gather not in tables]


def is_padding_with_zeros(choice: ir.OpView) -> bool:
    """Whether an scf.if gives an element that it gathers itself, or else zero."""
    if len(choice.results) != 1:
        return False
    inside, outside = (terminator(body_of(choice, region)).operands[0] for region in (0, 1))
    return (
        is_zero(outside) and block_of(inside) == body_of(choice) and bool(producer(inside, "tensor.extract"))
    )


def padded_gather(value: ir.Value) -> ir.OpView | None:
    """The tensor.extract that gives the value, wherever that is not a zero of padding."""
    choice = producer(value, "scf.if")
    is_padded = choice is not None and is_padding_with_zeros(choice)
    return producer(terminator(body_of(choice)).operands[0] if is_padded else value, "tensor.extract")


def address_of(gather: ir.OpView, read: IndexReader) -> Index:
    return linearize([read(index) for index in gather.indices], read.shape(gather.tensor))


def loop_of(variable: Variable) -> int | None:
    index = producer(variable.origin, "linalg.index")
    return int(index.dim.value) if index else None
