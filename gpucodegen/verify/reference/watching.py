"""Where a reference pauses, and what is done there: NumPy adds up a product, or a watcher sees a tensor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, whole
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.pairs import ROUNDOFFS
from gpucodegen.verify.reference.error.products import Product
from gpucodegen.verify.reference.error.reals import pair_type
from gpucodegen.verify.reference.error.sums import PLAIN_PRODUCT
from gpucodegen.verify.reference.generics import Generic
from gpucodegen.verify.reference.lowering.pauses import MOST_OPERANDS, Operand, ask_for_pause

# Gets each tensor of pairs as soon as it is computed, the box of it that is, and the roundoff of its type
# in the source. It may change the pairs.
Watcher = Callable[[Array, Box, float], None]
Loops = Mapping[int, Box]  # The iterations that run, by each op's place in the function.

_CONTROL_FLOW = ("scf.for", "scf.while", "scf.if")


@dataclass(frozen=True)
class ProductStop:
    place: int
    operands: list[Operand]
    product: Product

    def replaces_loops(self, loops: Loops) -> bool:
        return self.place in loops and self.product.pays(loops[self.place])

    def attend(self, addresses: Sequence[int], loops: Loops, _: Watcher | None) -> None:
        if self.replaces_loops(loops):
            self.product.add_up(list(map(Operand.at, self.operands, addresses)), loops[self.place])


@dataclass(frozen=True)
class WatchStop:
    place: int | None  # An op in a loop or a branch has none, and runs whole.
    results: list[tuple[Operand, list[int], float]]  # Each with the loops along its axes, and its roundoff.

    def replaces_loops(self, _: Loops) -> bool:
        return False

    def attend(self, addresses: Sequence[int], loops: Loops, watcher: Watcher | None) -> None:
        if not watcher or (self.place is not None and self.place not in loops):
            return
        for (result, axes, roundoff), address in zip(self.results, addresses, strict=False):
            box = whole(result.shape) if self.place is None else tuple(loops[self.place][n] for n in axes)
            watcher(result.at(address), box, roundoff)


def choose_stops(entry: ir.Operation, *, is_watched: bool) -> list[ProductStop | WatchStop]:
    """Each one's number is its place in the list."""
    stops: list[ProductStop | WatchStop] = []
    for place, outer in enumerate(ops.ops_of(ops.body_of(entry))):
        if PLAIN_PRODUCT in outer.attributes and Product.can_be(generic := Generic(outer)):
            ask_for_pause(outer, len(stops), range(len(generic.operands)))
            stops.append(ProductStop(place, list(map(Operand.of, generic.operands)), Product(generic)))
        for op in _generics_in(outer) if is_watched else ():
            if results := _watched_results(Generic(op)):
                ask_for_pause(op, len(stops), list(results))
                stops.append(WatchStop(place if op == outer else None, list(results.values())))
    return stops


def _generics_in(op: ir.Operation) -> Iterator[ir.Operation]:
    if op.name in _CONTROL_FLOW:
        for block in (block for region in op.regions for block in region.blocks):
            for inner in ops.ops_of(block):
                yield from _generics_in(inner)
    elif ROUNDOFFS in op.attributes and all(map(ops.is_static, op.operands)):
        yield op


def _watched_results(generic: Generic) -> dict[int, tuple[Operand, list[int], float]]:
    found = {}
    for output, roundoff in zip(
        generic.outputs[:MOST_OPERANDS], generic.op.attributes[ROUNDOFFS], strict=False
    ):
        tensor, axes = generic.operands[output], [n for n in generic.loops_of(output) if n is not None]
        is_plain = len(axes) == tensor.type.rank and all(tensor.type.shape)
        if roundoff and is_plain and tensor.type.element_type == pair_type():
            found[output] = Operand.of(tensor), axes, roundoff
    return found
