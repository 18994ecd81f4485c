"""Data-dependent control flow: an scf.if around tensor ops.

Where both sides are light, if-conversion makes it a choice for each element. Otherwise the host branches.
"""

from mlir import ir
from mlir.dialects import linalg

from gpucodegen.compiler.frontend.graph.formulas import is_not
from gpucodegen.compiler.frontend.graph.host_program import Buffer, HostBranch, Store
from gpucodegen.compiler.frontend.graph.scalars import as_index, is_known_to_host
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.block import Block, Meaning, as_node
from gpucodegen.compiler.frontend.read.if_conversion import chosen, chosen_shape
from gpucodegen.compiler.frontend.read.sorts import is_sort
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in

_NEVER_LIGHT = ("cf.assert", "scf.for", "scf.while", "tm_tensor.scan")
_REARRANGING = tuple(
    f"tensor.{op}" for op in ("concat", "expand_shape", "extract_slice", "insert_slice", "pad", "reshape")
)


def read_if(op: ir.OpView, block: Block) -> None:
    is_on_sizes = is_known_to_host(as_index(block.scope.scalar(op.condition)))
    if any(map(_is_heavy, ops_in(op))) or (is_on_sizes and any(map(_needs_sizes_to_fit, ops_in(op)))):
        _read_for_the_host(op, block)
        return
    # Tensors of the side not taken may be computed too, so the shapes on both sides are checked.
    scope, sides = block.scope, list[list[Meaning]]()
    condition = scope.scalar(op.condition)
    for region, is_taken in zip(op.regions, (condition, is_not(condition)), strict=True):
        block.scope = scope.under(is_taken)
        sides += map(block.read, region)
    block.scope = scope
    for result, *pair in zip(op.results, *sides, strict=True):
        block.scope.values[result] = chosen(op, block.scope, *pair)


def _is_heavy(op: ir.OpView) -> bool:
    *_, output = (name_of(op).startswith("linalg.") and linalg.get_indexing_maps(op.operation)) or [None]
    return (
        name_of(op) in _NEVER_LIGHT
        or is_sort(op)
        or (output is not None and len(output.value.results) < output.value.n_dims)
    )


def _needs_sizes_to_fit(op: ir.OpView) -> bool:
    """The condition may be there to keep this op from sizes that do not, so it must decide the checks too."""
    if name_of(op).startswith("linalg."):
        types = (value.type for value in op.operands if isinstance(value.type, ir.ShapedType))
        return sum(not type_.has_static_shape for type_ in types) > len(op.results) + 1
    if name_of(op) == "tensor.cast":
        old, new = op.source.type, op.result.type
        return any(old.is_dynamic_dim(dim) and not new.is_dynamic_dim(dim) for dim in range(new.rank))
    return name_of(op) in _REARRANGING


def _read_for_the_host(op: ir.OpView, block: Block) -> None:
    condition, holds = block.for_the_host(block.scope.scalar(op.condition), op)
    block.cut_before(op)
    then, otherwise = sides = block.nested(SizeChecks()), block.nested(SizeChecks())
    yielded = [
        [as_node(meaning, op) for meaning in side.read(body_of(op, number))] if len(region.blocks) else []
        for number, (side, region) in enumerate(zip(sides, op.regions, strict=True))
    ]
    for result, first, second in zip(op.results, *yielded, strict=True):
        shape = chosen_shape(op, block.scope, as_index(holds), first.shape, second.shape)
        target = Buffer(shape, first.type)
        then.segment.stores.append(Store(target, first))
        otherwise.segment.stores.append(Store(target, second))
        block.bind(result, target)
    block.program.append(HostBranch(condition, then.finish(), otherwise.finish()))
