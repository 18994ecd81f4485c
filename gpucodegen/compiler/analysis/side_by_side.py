"""A dispatch whose parts run side by side: each is as a dispatch of its own, with workgroups of its own.

    func @f(%x, %wq, %wk, %q, %k) {gcg.side_by_side}          func @f(%x, %wq, %q)
      %sums = ...; %0 = linalg.generic outs(%q)         ->    func @f(%x, %wk, %k)
      %more = ...; %1 = linalg.generic outs(%k)

A part ends in a linalg.generic or an scf.forall that no other op uses. No part reads what another writes.
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import body_of, name_of, terminator, users
from gpucodegen.formats.target import Target


def is_side_by_side(dispatch: Dispatch) -> bool:
    return attributes.SIDE_BY_SIDE in dispatch.function.attributes


class Part(Dispatch):
    """A copy of one part. It has all the sizes of the whole, and those of its buffers that it uses."""

    def __init__(self, whole: Dispatch, number: int) -> None:
        self.whole, self._module = whole, ir.Module.create()
        with ir.InsertionPoint(self._module.body):
            super().__init__(whole.function.operation.clone())
        function, block = self.function, body_of(self.function)
        del function.attributes[attributes.SIDE_BY_SIDE]
        ends, returned = _ends(function), terminator(block)
        own = [value for value in returned.operands if value in list(ends[number].results)]
        with before(returned):
            ir.Operation.create("func.return", operands=own)
        for op in (returned, *ends[:number], *ends[number + 1 :]):
            op.operation.erase()
        erase_unused(function)

        is_kept = [isinstance(each.type, ir.IndexType) or bool(users(each)) for each in block.arguments]
        self.positions = [position for position, kept in enumerate(is_kept) if kept]  # In the whole.
        for position in reversed([position for position, kept in enumerate(is_kept) if not kept]):
            block.erase_argument(position)
        function.arg_attrs = ir.ArrayAttr.get([function.arg_attrs[each] for each in self.positions])
        type_ = ir.FunctionType.get(block.arguments.types, [value.type for value in own])
        function.function_type = ir.TypeAttr.get(type_)


def split_into_parts(dispatch: Dispatch) -> list[Part]:
    count = attributes.get(dispatch.function, attributes.SIDE_BY_SIDE)
    need = f"must have the {count} independent parts that its {attributes.SIDE_BY_SIDE} says"
    require(len(_ends(dispatch.function)) == count, dispatch.function, need)
    return [Part(dispatch, number) for number in range(count)]


def shares_of(target: Target, work: Sequence[int]) -> list[Target]:
    """Compute units in proportion to the work, so that persistent workgroups all end together."""
    counts = (max(target.compute_units * each // sum(work), 1) for each in work)
    return list(map(target.share, counts))


def _ends(function: ir.OpView) -> list[ir.OpView]:
    return [
        op
        for op in body_of(function).operations
        if name_of(op) in ("linalg.generic", "scf.forall")
        and all(name_of(user) == "func.return" for result in op.results for user in users(result))
    ]
