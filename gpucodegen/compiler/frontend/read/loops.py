"""Data-dependent control flow: scf.for and scf.while around tensor ops become loops on the host.

The host counts the trips where it can, and otherwise reads the condition from the device in each.
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.frontend.graph.host_program import Counter, HostLoop
from gpucodegen.compiler.frontend.graph.scalars import Scalar, Symbolic, as_index, is_known_to_host
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.block import Block, Meaning, as_node
from gpucodegen.compiler.frontend.read.counted_loops import Counting, counting_in
from gpucodegen.compiler.frontend.read.loop_carried import Carried
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import element_of, integer, is_float
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, terminator
from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ANY_SIZE, Index
from gpucodegen.runtime.plan import Exit, Size

_MOST_UNROLLED = 8
_PLAIN = (
    "arith.",
    "builtin.",
    "tensor.empty",
    "tensor.extract",
    "tensor.collapse_shape",
    "tensor.expand_shape",
)
_OF_THE_LOOP = (
    "scf.condition",
    "scf.yield",
    "linalg.yield",
    "linalg.fill",
    "linalg.broadcast",
    "tensor.from_elements",
)


def read_for(op: ir.OpView, block: Block) -> None:
    if "unsignedCmp" in op.attributes:
        raise error_at(op, "an unsigned scf.for is supported on scalars only; extend its bounds to index")
    start, stop, step = (_materialized_index(block.scope.scalar(value), block) for value in op.operands[:3])
    body = body_of(op)
    variable, *arguments = body.arguments
    carried = Carried(op, block, op.operands[3:], arguments, terminator(body).operands)
    counter, count, _ = _trips(op, block, start, stop, step)
    block.cut_before(op)
    if count != 0:
        inner = block.nested(SizeChecks(block.scope.checks))
        inner.read(body, [Symbolic(start + counter.index * step, variable.type), *carried.values])
        carried.update(inner)
        block.program.append(HostLoop(counter, count, inner.finish()))
    _bind_results(op, block, carried.values)


def read_while(op: ir.OpView, block: Block) -> None:
    before, after = body_of(op, 0), body_of(op, 1)
    # What the second region gets is most often what the first got.
    passed = dict(zip(after.arguments, terminator(before).operands[1:], strict=True))
    if counting := counting_in(op, block):
        _read_counted(op, block, counting, passed)
        return
    carried = Carried(op, block, op.operands, before.arguments, terminator(after).operands, passed)
    block.cut_before(op)
    inner = block.nested(SizeChecks(block.scope.checks))
    condition, *forwarded = inner.read(before, carried.values)
    assert isinstance(condition, Scalar)
    goes_on, _ = inner.for_the_host(condition, op)
    forwarded = list(map(inner.materialized, forwarded))
    inner.cut()
    inner.program.append(Exit(kind="exit", condition=f"not ({goes_on})"))
    inner.read(after, forwarded)
    carried.update(inner)
    block.program.append(HostLoop(Counter(f"trip{next(block.numbers)}", ANY_SIZE), None, inner.finish()))
    _bind_results(op, block, forwarded)


def _read_counted(op: ir.OpView, block: Block, counting: Counting, passed: dict[ir.Value, ir.Value]) -> None:
    """As JAX writes a scan. The host counts the trips, so it need not wait for the device in each."""
    before, after, place = body_of(op, 0), body_of(op, 1), counting.place
    if _unrolled(op, block, counting):
        return
    yielded = list(terminator(after).operands)
    yielded[place] = before.arguments[place]  # Nothing to store.
    carried = Carried(op, block, op.operands, before.arguments, yielded, passed)
    first = as_node(carried.values[place], op).load(())
    start = as_index(first)
    counter, count, trips = _trips(op, block, start, counting.stop, counting.step)
    block.cut_before(op)

    def after_trips(number: Index) -> list[Meaning]:
        variable = as_node(Symbolic(start + number * counting.step, first.type), op)
        return [*carried.values[:place], variable, *carried.values[place + 1 :]]

    if count != 0:
        inner = block.nested(SizeChecks(block.scope.checks))
        inner.read(after, inner.read(before, after_trips(counter.index))[1:])
        carried.update(inner)
        block.program.append(HostLoop(counter, count, inner.finish()))
    _bind_results(op, block, block.read(before, after_trips(trips))[1:])


def _unrolled(op: ir.OpView, block: Block, counting: Counting) -> bool:
    """A few trips of integer work on each element, as JAX's random numbers take, would only cut fusion."""
    values = [block.scope.values[each] for each in op.operands]
    first, (before, after) = as_node(values[counting.place], op).load(()), (body_of(op, n) for n in (0, 1))
    start = as_index(first)
    trips = ceildiv(counting.stop - start, counting.step).constant
    if trips is None or not 0 < trips <= _MOST_UNROLLED or not all(map(_is_integer_work, ops_in(op))):
        return False
    for trip in range(trips + 1):
        values[counting.place] = as_node(Symbolic(start + trip * counting.step, first.type), op)
        values = block.read(before, values)[1:]
        values = block.read(after, values) if trip < trips else values
    _bind_results(op, block, values)
    return True


def _is_integer_work(op: ir.OpView) -> bool:
    is_elementwise = name_of(op) == "linalg.generic" and "reduction" not in str(op.iterator_types)
    is_plain = is_elementwise or name_of(op).startswith(_PLAIN) or name_of(op) in _OF_THE_LOOP
    return is_plain and not any(is_float(element_of(each.type)) for each in op.results)


def _materialized_index(scalar: Scalar, block: Block) -> Index:
    materialized = block.materialized(scalar)
    assert isinstance(materialized, Scalar)
    return as_index(materialized)


def _trips(
    op: ir.OpView, block: Block, start: Index, stop: Index, step: Index
) -> tuple[Counter, Size, Index]:
    """The counter, and the count as the plan has it and as kernels do."""
    count = maximum(ceildiv(stop - start, maximum(step, Index.of(1))), Index.of(0))
    in_plan, in_kernels = block.for_the_host(Symbolic(count, integer(64)), op)
    bounds = 0, max(min(count.bounds[1], ANY_SIZE[1]) - 1, 0)
    counter = Counter(f"trip{next(block.numbers)}", bounds, below=count if is_known_to_host(count) else None)
    return counter, in_plan, as_index(in_kernels)


def _bind_results(op: ir.OpView, block: Block, meanings: Sequence[Meaning]) -> None:
    for result, meaning in zip(op.results, meanings, strict=True):
        block.bind(result, meaning)
