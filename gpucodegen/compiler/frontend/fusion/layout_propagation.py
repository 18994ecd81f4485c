"""Layout propagation: a product or an attention stores its result in the order in which it is wanted.

    t[h, s, d] = attention(...)                               t[s, h, d] = attention(...)
    y[s, n] = sum(k: t[k // 32, s, k % 32] * w[n, k])   ->    y[s, n] = sum(k: t[s, k] * w[n, k])

The order is that of a copy of it, which then goes, or else that of the one product that reads it. Each
element must be read once, by indices whose divisions are even, and the tensor must not be a result itself.
Where the order of an operand is not ours to choose, the product takes its k in several loops instead.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from gpucodegen.compiler.frontend.attention.statistics import keeps_statistics
from gpucodegen.compiler.frontend.fusion.digits import Digits
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import OverScores, Rescored
from gpucodegen.compiler.frontend.graph.formulas import unwidened
from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, dense_order, reductions_in
from gpucodegen.compiler.frontend.graph.reductions import factors
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Node, Reduce, Scalar, rewrite, trip_count
from gpucodegen.compiler.frontend.graph.uses import uses_in
from gpucodegen.compiler.symbolic.division import count_divisions
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import delinearize, estimate, linearize

_SHORTEST_RUN = 16  # Of a digit along which a tile's rows lie: the least that a matrix instruction takes.
_TILE = 64  # The side of a small one. A product that others read too is not cut finer for a copy's sake.


def propagate_layouts(kernels: Sequence[Kernel], results: Collection[Node]) -> list[Kernel]:
    """The kernels that are left."""
    readers: dict[Node, list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        for node in kernel.inputs:
            readers[node].append(kernel)
    places: dict[Node, int] = {node: place for place, kernel in enumerate(kernels) for node in kernel.bodies}
    wanted, gone = set(results), set[Kernel]()
    for kernel in filter(_product_in, kernels):
        _split_sum(kernel)
        (node,) = kernel.bodies
        if node in wanted or node.must_be_stored or any(type(each) is not Kernel for each in readers[node]):
            continue
        layout = _Layout(kernel, readers[node])
        if follower := next((each for each in readers[node] if layout.takes_in(each, places)), None):
            gone.add(follower)
            places.update(dict.fromkeys(follower.bodies, places[node]))
            for operand in follower.inputs:
                readers[operand] = [kernel if each is follower else each for each in readers[operand]]
        elif not (layout.follow_queries() or layout.suit_interleaving()):
            layout.suit_reader()
    return [kernel for kernel in kernels if kernel not in gone]


def _product_in(kernel: Kernel) -> Reduce | None:
    """Its contraction or its attention. With a single row there is nothing to transpose."""
    if type(kernel) is not Kernel or not kernel.is_sealed or kernel.keeps_unit_loop:
        return None
    match [reduce for body in kernel.bodies.values() for reduce in reductions_in(body)]:
        case [reduce] if len(kernel.bodies) == 1 and (isinstance(reduce, OverScores) or factors(reduce)):
            return reduce
    return None


class _Layout:
    """Of what one kernel stores."""

    def __init__(self, kernel: Kernel, readers: Sequence[Kernel]) -> None:
        self._kernel, self._readers = kernel, readers
        ((self._node, self._body),) = kernel.bodies.items()
        bodies = (body for reader in readers for body in reader.bodies.values())
        self._is_read_whole = any(
            use.node is self._node and not use.load for body in bodies for use in uses_in(body)
        )

    def takes_in(self, follower: Kernel, places: Mapping[Node, int]) -> bool:
        """Do so if it is a copy, or elementwise work that only a reshape has kept from being the epilogue."""
        (output, body), *others = follower.bodies.items()
        if others or reductions_in(body) or not (load := self._only_load(follower)):
            return False
        digits = Digits(follower.loops)
        if not (found := self._in_digits(load, digits, follower.loops)):
            return False
        order, element = found
        loops, is_alone = digits.of(follower.loops), len(self._readers) == 1
        if body is load:
            are_long = all(loop is order[0] or estimate(loop.extent) >= _TILE for loop in loops[-2:])
            keeps_rows = are_long and loops[-1] is order[-1]
            is_better = is_alone or keeps_rows or follower.label.startswith(labels.TRANSPOSED)
        else:
            are_ready = all(places.get(each, -1) <= places[self._node] for each in follower.inputs)
            is_plain = all(use.load for use in uses_in(body)) and len(body.walk()) < LARGEST_BODY
            is_better = is_alone and digits.are_split and are_ready and is_plain
        if not is_better or (digits.are_split and estimate(loops[-1].extent) < _SHORTEST_RUN):
            return False
        spelt = rewrite(load, digits.positions)
        joined = rewrite(body, digits.positions, lambda part: element if part is spelt else part)
        self._store(output, joined, loops)

        def moved(old: Load) -> Scalar:
            at = dict(zip(order, delinearize(old.flat, [loop.extent for loop in order]), strict=True))
            flat = linearize([at[loop] for loop in loops], [loop.extent for loop in loops])
            return Load(output, delinearize(flat, output.shape))

        for reader in self._readers:
            self._redirect(reader, moved)
        self._kernel.roundings |= follower.roundings
        return True

    def follow_queries(self) -> bool:
        """In training, attention's results have many readers. They lie as its queries do, and all alike."""
        (product,), loops = reductions_in(self._body), self._kernel.loops
        is_training = isinstance(product, Rescored) or keeps_statistics(self._body)
        rows = [part for part in product.updates[0].walk() if isinstance(part, Load)] if is_training else []
        if len(rows) != 1 or self._is_read_whole or not (isinstance(product, OverScores) and product.columns):
            return False

        def stride(loop: Loop) -> int:
            return estimate(rows[0].flat.substitute(lambda each: each.index + (each is loop)) - rows[0].flat)

        order = sorted(loops, key=lambda loop: (loop in product.columns, -stride(loop) or -math.inf))
        self._reorder(order)
        return True

    def suit_interleaving(self) -> bool:
        """A phase of a transposed convolution is read at `position // stride`, along its reader's rows."""
        reader, loops = self._readers[0] if len(self._readers) == 1 else None, self._kernel.loops
        load = self._only_load(reader) if reader and reader.loops else None
        if not (reader and load) or any(map(reductions_in, reader.bodies.values())):
            return False
        along = [
            loop for loop, index in zip(loops, load.point, strict=False) if index.atom is reader.loops[-1]
        ]
        is_spread = (
            len(loops) == len(load.point)
            and count_divisions(load.flat)
            and estimate(trip_count(reader.loops)) > estimate(self._node.size)
        )
        if not (is_spread and along) or along[0] is loops[-1] or estimate(along[0].extent) < _SHORTEST_RUN:
            return False
        self._reorder(sorted(loops, key=lambda loop: loop is along[0]))
        return True

    def suit_reader(self) -> None:
        """If a product alone reads it, have that one's rows first and its k last."""
        if len(self._readers) != 1 or not (reduce := _product_in(reader := self._readers[0])):
            return
        load = self._only_load(reader)
        if load is None or load not in map(unwidened, factors(reduce)):
            return
        own = [loop for loop in (*reader.loops, *reduce.loops) if loop in load.free_loops]
        digits = Digits(own)
        if not (found := self._in_digits(load, digits, own)):
            return
        (order, element), loops = found, digits.of(own)
        (product,) = reductions_in(element)
        if isinstance(product, OverScores):
            is_better = loops[-1] in product.columns
        else:
            is_better = count_divisions(load.flat) > 0 and loops[-1] is order[-1]
        if is_better and loops != order:
            node = Computed(own, load, self._node.source)
            self._store(node, element, loops)
            self._redirect(reader, lambda _: Load(node, tuple(loop.position for loop in own)))
            reader.is_reordered = True

    def _reorder(self, order: Sequence[Loop]) -> None:
        loops, node = self._kernel.loops, Computed(order, self._body, self._node.source)

        def moved(old: Load) -> Scalar:
            at = dict(zip(loops, delinearize(old.flat, [loop.extent for loop in loops]), strict=True))
            return Load(node, tuple(at[loop] for loop in order))

        self._store(node, self._body, order)
        for reader in self._readers:
            self._redirect(reader, moved)

    def _only_load(self, reader: Kernel) -> Load | None:
        match [use for body in reader.bodies.values() for use in uses_in(body) if use.node is self._node]:
            case [use] if not (use.is_guarded or self._is_read_whole):
                return use.load
        return None

    def _in_digits(
        self, load: Load, digits: Digits, loops: Sequence[Loop]
    ) -> tuple[list[Loop], Scalar] | None:
        """The order that the digits have in the tensor now, and its element at them, if they cover it."""

        def point() -> tuple[Index, ...]:
            return delinearize(digits.spelt(load.flat), [loop.extent for loop in self._kernel.loops])

        digits.split_for(lambda: (digits.spelt(load.flat), *point()))
        order = dense_order(digits.spelt(load.flat), digits.of(loops))
        if not order or len(order) != len(digits.of(loops)) or trip_count(order) != self._node.size:
            return None
        if any(map(count_divisions, point())):
            return None
        return order, rewrite(self._body, dict(zip(self._kernel.loops, point(), strict=True)))

    def _store(self, node: Computed, body: Scalar, loops: Sequence[Loop]) -> None:
        kernel = self._kernel
        kernel.loops, kernel.rows, kernel.bodies = tuple(loops), frozenset(loops), {node: body}
        kernel.is_reordered = True

    def _redirect(self, reader: Kernel, moved: Callable[[Load], Scalar]) -> None:
        def read(part: Scalar) -> Scalar:
            return moved(part) if isinstance(part, Load) and part.node is self._node else part

        reader.bodies = {node: rewrite(body, replace=read) for node, body in reader.bodies.items()}


def _split_sum(kernel: Kernel) -> None:
    """Where a reshape has joined k from dimensions that lie apart, and both factors are then read plainly."""
    reduce = _product_in(kernel)
    assert reduce is not None
    loads = [load for side in factors(reduce) if isinstance(load := unwidened(side), Load)]
    if len(loads) != 2 or len(reduce.loops) != 1 or not any(count_divisions(each.flat) for each in loads):
        return
    digits = Digits((*kernel.loops, *reduce.loops))
    digits.split_for(lambda: (digits.spelt(load.flat) for load in loads))
    rows, summed = digits.of(kernel.loops), digits.of(reduce.loops)
    lengths = [estimate(loop.extent) for loop in summed]
    if len(summed) < 2 or lengths[-1] < max(*lengths, _SHORTEST_RUN):
        return
    if not all(dense_order(digits.spelt(load.flat), (*rows, *summed)) for load in loads):
        return

    def in_digits(part: Scalar) -> Scalar:
        if not isinstance(part, Reduce):
            return part
        return Reduce(tuple(summed), part.accumulators, part.starts, part.updates, part.source)

    kernel.bodies = {node: rewrite(body, digits.positions, in_digits) for node, body in kernel.bodies.items()}
    kernel.loops, kernel.rows, kernel.is_reordered = tuple(rows), frozenset(rows), True
