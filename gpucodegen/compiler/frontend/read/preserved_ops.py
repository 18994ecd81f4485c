"""Dispatches that hold the user's own ops, untouched, for a schedule to tile or a routine to stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeGuard

from mlir import ir

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.bounds_checks import assertions_in
from gpucodegen.compiler.frontend.graph.formulas import storage_type
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, needed_for
from gpucodegen.compiler.frontend.graph.preserved_kernel import (
    PreservedKernel,
    is_number,
    plain_start,
    under_reshapes,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Contents,
    Loop,
    Node,
    Scalar,
    Symbolic,
    is_known_to_host,
)
from gpucodegen.compiler.frontend.read.block import Block, as_node
from gpucodegen.compiler.ir.directions import ROUTINE, SCHEDULED
from gpucodegen.compiler.ir.module import error_at, source_name
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import (
    backward_slice,
    body_of,
    captured,
    name_of,
    ops_in,
    producer,
    terminator,
)

_DIALECTS = ("affine.", "arith.", "cf.assert", "linalg.", "math.", "scf.", "tensor.")


@dataclass(frozen=True, eq=False, repr=False)
class _Result(Scalar):
    """Shows fusion that a result needs the whole of each operand, and nothing of how it is computed."""

    kernel: PreservedKernel
    number: int
    operands: tuple[Scalar, ...]
    type: ir.Type


def keep_for_schedule(function: ir.OpView, block: Block) -> None:
    """If a schedule applies to a function that has been read, make one dispatch of its tensor results."""
    if SCHEDULED in function.attributes:
        body = body_of(function)
        results = [value for value in dict.fromkeys(terminator(body).operands) if _is_computed(value)]
        ops = [op for op in backward_slice(results, body) if not _is_table(op)]
        _keep(function, ops, results, block, "scheduled")


def keep_for_routine(op: ir.OpView, block: Block) -> None:
    """If an op that has been read names a routine, give it a dispatch of its own."""
    if ROUTINE not in op.attributes:
        return
    if not all(map(_is_tensor, op.operands)) or not all(map(is_number, captured(op))):
        raise error_at(op, "a routine is given only its op's operands; pass all that it needs as tensors")
    inputs, outputs = list(op.operands)[: -len(op.results)], list(op.operands)[-len(op.results) :]
    starts = [start for value in outputs if value not in inputs and (start := plain_start(value))]
    used = [*captured(op), *(start.operands[0] for start in starts if name_of(start) == "linalg.fill")]
    numbers = [producer(value) for value in dict.fromkeys(used)]
    _keep(op, [*filter(None, numbers), *starts, op], list(op.results), block, "routine")


def _keep(
    holder: ir.OpView, ops: Sequence[ir.OpView], results: Sequence[ir.Value], block: Block, label: str
) -> None:
    scope = block.scope
    defined = {result for op in ops for result in op.results}
    users = [holder] if label == "routine" else ops
    used = (value for op in users for value in (*op.operands, *captured(op)) if value not in defined)
    meanings = {value: scope.values[value] for value in used}
    if any(_is_tensor(value) and 0 in value.type.shape for value in (*meanings, *defined)):
        return  # Upstream aborts on tiling a loop of no iterations.
    sizes = {value: each.index for value, each in meanings.items() if _is_size(each)}
    given = {value: as_node(each, holder) for value, each in meanings.items() if value not in sizes}
    for value in (*given, *results):
        _require_whole_bytes(value, holder)
    for op in (inner for outer in ops for inner in (outer, *ops_in(outer))):
        if not name_of(op).startswith(_DIALECTS):
            raise error_at(op, f"a schedule or a routine cannot work on a function with {name_of(op)}")
    kernel = PreservedKernel((), {}, label, holder=holder, ops=ops, given=given, sizes=sizes, results=results)
    asserting = _asserting([scope.node(value) for value in results], list(given.values()), block)
    operands = tuple(map(Contents, (*given.values(), *asserting)))
    for number, value in enumerate(results):
        old = scope.node(value)
        body = _Result(kernel, number, operands, old.type)
        node = Computed([Loop(size) for size in old.shape], body, source_name(holder.location), label)
        node.must_be_stored = True
        scope.values[value] = node
        kernel.bodies[node] = body


def _asserting(results: Sequence[Node], given: Sequence[Node], block: Block) -> list[Computed]:
    """The user's own ops check nothing, so those that need a kernel's check are first computed our way."""
    earlier = set(needed_for(given))
    nodes = [node for node in needed_for(results) if node not in earlier]
    block.bounds.eliminate_in(nodes)
    asserting = [node for node in nodes if assertions_in(node.body)]
    for node in asserting:
        node.label = labels.BOUNDS_CHECK
    return asserting


def with_preserved_kernels(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Fusion makes kernels result by result, so gather those of each preserved one where its first stands."""
    ordered: dict[Kernel, None] = {}
    for kernel in kernels:
        for node, body in list(kernel.bodies.items()):
            if isinstance(body, _Result):
                del kernel.bodies[node]
                ordered.setdefault(body.kernel)
        if kernel.bodies:
            ordered[kernel] = None
    return list(ordered)


def _require_whole_bytes(value: ir.Value, holder: ir.OpView) -> None:
    if storage_type(element := element_of(value.type)) != element:
        raise error_at(
            producer(value) or holder,
            f"a schedule or a routine cannot work on {value.type}; "
            "use floats, or signless integers of 8, 16, 32 or 64 bits",
        )


def _is_size(meaning: Node | Scalar) -> TypeGuard[Symbolic]:
    return isinstance(meaning, Symbolic) and is_known_to_host(meaning.index)


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _is_computed(value: ir.Value) -> bool:
    op = producer(under_reshapes(value)) if _is_tensor(value) else None
    return op is not None and name_of(op) != "arith.constant"


def _is_table(op: ir.OpView) -> bool:
    """A constant that needs a buffer."""
    is_tensor = name_of(op) == "arith.constant" and _is_tensor(op.result)
    return is_tensor and not (isinstance(op.value, ir.DenseElementsAttr) and op.value.is_splat)
