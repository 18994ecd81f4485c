"""In-place buffer assignment: a tensor takes the buffer of one that is dead, or the one that it must end in.

    a = update(cache, x)                 update(cache, x)
    b = update(a, y)            ->       update(cache, y)
    cache <- b
    p <- p - g                           p = p - g

An update takes its old tensor's buffer if nothing reads that from then on, and otherwise starts from a copy.
A kernel overwrites an argument that it reads only if each element is read where it is written. Whatever has
not reached its place that way is copied there last.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gpucodegen.compiler.frontend.fusion.update_kernels import reads_of, updates_in
from gpucodegen.compiler.frontend.graph.attention import OverScores
from gpucodegen.compiler.frontend.graph.host_program import Buffer, Store
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import covering_loops, reductions_in
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.frontend.graph.updates import Undefined, Update
from gpucodegen.compiler.frontend.graph.uses import uses_in


@dataclass(frozen=True)
class PlacedSegment:
    steps: list[Kernel | Store]  # A store is a copy here.
    homes: dict[Node, Node]  # For a tensor with no buffer of its own, the one whose buffer it is in.

    @property
    def kernels(self) -> list[Kernel]:
        return [step for step in self.steps if isinstance(step, Kernel)]

    @property
    def inputs(self) -> list[Node]:
        copied = (step.value for step in self.steps if isinstance(step, Store))
        return [*(node for kernel in self.kernels for node in kernel.inputs), *copied]


def place(kernels: Sequence[Kernel], stores: Sequence[Store], results: Collection[Node]) -> PlacedSegment:
    kept = set(results).difference(store.target for store in stores)
    live = _Liveness(kernels, kept.union(store.value for store in stores))
    homes: dict[Node, Node] = {}
    last_copies = []
    for store in stores:
        chain = live.chain_to(store.value)
        if store.value not in homes and store.offset == 0 and live.may_start_in(chain[-1], store.target):
            homes.update(dict.fromkeys(chain, store.target))
        else:
            last_copies.append(store)
    updates = [updates_in(kernel) for kernel in kernels]
    for update in (update for each in reversed(updates) for update in each):
        if live.takes_temporary(update):
            homes[update.base] = homes.get(update, update)

    steps: list[Kernel | Store] = []
    for kernel, made in zip(kernels, updates, strict=True):
        partial = (each for each in made if not isinstance(each.base, Undefined))
        apart = (each for each in partial if homes.get(each, each) is not homes.get(each.base, each.base))
        steps += [*(Store(update, update.base) for update in apart), kernel]
    return PlacedSegment([*steps, *last_copies], homes)


class _Liveness:
    def __init__(self, kernels: Sequence[Kernel], needed_after: Collection[Node]) -> None:
        self._kernels, self._needed_after = kernels, needed_after
        self._writer: dict[Node, int] = {}
        self._last_reader: dict[Node, int] = {}
        self._last_update: dict[Node, Update] = {}
        self._updates: set[Node] = set()
        for number, kernel in enumerate(kernels):
            updates = updates_in(kernel)
            self._updates.update(updates)
            self._writer.update(dict.fromkeys((*kernel.bodies, *updates), number))
            self._last_reader.update(dict.fromkeys(reads_of(kernel), number))
            self._last_update.update((update.base, update) for update in updates)

    def chain_to(self, node: Node) -> list[Node]:
        """It, and then the earlier tensors that have had its buffer."""
        chain = [node]
        while isinstance(node, Update) and self.takes_temporary(node):
            chain.append(node := node.base)
        return chain

    def takes_temporary(self, update: Update) -> bool:
        return update.base in self._writer and self._ends_its_base(update)

    def may_start_in(self, node: Node, target: Node) -> bool:
        """Whether the step that makes the node may overwrite the target."""
        if (writer := self._writer.get(node)) is None:
            return False
        if update := self._last_update.get(target):
            if update is node:
                return self._ends_its_base(update)
            if self._writer[update] >= writer:
                return False
        if (reader := self._last_reader.get(target, -1)) != writer:
            return reader < writer
        is_plain = node not in self._updates and not isinstance(target, Buffer)
        return is_plain and _reads_where_it_writes(self._kernels[writer], target)

    def _ends_its_base(self, update: Update) -> bool:
        base = update.base
        is_last = self._last_update.get(base) is update and base not in self._needed_after
        return is_last and self._last_reader.get(base, -1) < self._writer[update]


def _reads_where_it_writes(kernel: Kernel, node: Node) -> bool:
    """Whether it reads each element only for the results at that position, and so in their thread."""
    reductions = [each for body in kernel.bodies.values() for each in reductions_in(body)]
    has_several_results = kernel.is_sealed and len(kernel.bodies) > 1
    if has_several_results or kernel.keeps_unit_loop or any(isinstance(r, OverScores) for r in reductions):
        return False
    loops = [loop for loop in kernel.loops if loop.extent != 1]
    uses = (use for body in kernel.bodies.values() for use in uses_in(body) if use.node is node)
    return all(
        use.load and not use.is_guarded and not use.reduced and covering_loops(use.load, loops) == loops
        for use in uses
    )
