"""scf.if around tensor ops: a choice for each element where both sides are light, and else the host's."""

from mlir import ir
from mlir.dialects import linalg

from gpucodegen.frontend.block import Block, as_node
from gpucodegen.frontend.branches import chosen, chosen_shape
from gpucodegen.frontend.parts import Choice, Store, Stored
from gpucodegen.frontend.scalars import as_index
from gpucodegen.frontend.sizes import SizeChecks
from gpucodegen.ir.walk import body_of, name_of, ops_in

_NEVER_LIGHT = ("cf.assert", "scf.for", "scf.while", "tm_tensor.scan")


def read_if(op: ir.OpView, block: Block) -> None:
    if any(map(_is_heavy, ops_in(op))):
        _read_for_the_host(op, block)
        return
    # Tensors of the side not taken may be computed too, so the shapes on both sides are checked.
    sides = [block.read(body) for region in op.regions for body in region]
    for result, *pair in zip(op.results, *sides, strict=True):
        block.scope.values[result] = chosen(op, block.scope, *pair)


def _is_heavy(op: ir.OpView) -> bool:
    *_, output = (name_of(op).startswith("linalg.") and linalg.get_indexing_maps(op.operation)) or [None]
    return name_of(op) in _NEVER_LIGHT or (
        output is not None and len(output.value.results) < output.value.n_dims
    )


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
        target = Stored(shape, first.type)
        then.work.stores.append(Store(target, first))
        otherwise.work.stores.append(Store(target, second))
        block.bind(result, target)
    block.parts.append(Choice(condition, then.finish(), otherwise.finish()))
