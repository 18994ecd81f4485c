"""Writing the host's program as the steps of a launch plan, and its kernels as dispatches."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gpucodegen.compiler.frontend.fusion.loop_coalescing import coalesce
from gpucodegen.compiler.frontend.fusion.placement import PlacedSegment
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.host_program import (
    Fetch,
    HostBranch,
    HostLoop,
    HostOp,
    Segment,
    Store,
)
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import bytes_in
from gpucodegen.compiler.frontend.graph.preserved_kernel import PreservedKernel
from gpucodegen.compiler.frontend.graph.scalars import Assertion, Node
from gpucodegen.compiler.frontend.outline.dispatch import outline
from gpucodegen.compiler.frontend.outline.names import DispatchNames
from gpucodegen.compiler.frontend.outline.preserved_dispatch import outline_preserved
from gpucodegen.compiler.frontend.outline.size_bounds import largest
from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.runtime.plan import STATUS_BUFFER, Branch, Copy, HostStep, Launch, Loop, Read


class StepWriter:
    """`buffers` names some tensors' buffers. Every other one gets a name, and its size in `temporaries`."""

    def __init__(
        self,
        names: DispatchNames,
        fused_segments: Mapping[Segment, PlacedSegment],
        assertions: Sequence[Assertion],
        buffers: Mapping[Node, str],
        weights: Collection[Node],
    ) -> None:
        self._names, self._weights = names, weights
        self._batches, self._assertions, self._buffers = fused_segments, assertions, dict(buffers)
        self.temporaries: dict[str, Index] = {}
        self.stored: list[Node] = []  # In those.

    def steps(self, program: Sequence[HostOp], is_checked: bool = True) -> Iterator[HostStep]:
        """The sizes in a loop or a branch are checked there, which is after the buffers are allocated."""
        for op in program:
            match op:
                case Segment():
                    fused = self._batches[op]
                    known = set(self.temporaries)
                    for step in fused.steps:
                        yield (
                            self._copy(step, fused) if isinstance(step, Store) else self._launch(step, fused)
                        )
                    for name in () if is_checked else self.temporaries.keys() - known:
                        self.temporaries[name] = maximum(self.temporaries[name], ZERO)
                case Fetch(word, name):
                    yield Read(kind="read", buffer=self._buffer(word), name=name)
                case HostLoop(counter, count, body):
                    loop = Loop(kind="loop", counter=counter.name, body=list(self.steps(body, False)))
                    yield loop if count is None else loop | {"count": count}
                case HostBranch(condition, first, second):
                    then, otherwise = (list(self.steps(side, False)) for side in (first, second))
                    yield Branch(kind="branch", condition=condition, then=then, otherwise=otherwise)
                case _:
                    yield op

    def _buffer(self, node: Node, fused: PlacedSegment | None = None) -> str:
        node = fused.homes.get(node, node) if fused else node
        if node not in self._buffers:
            self._buffers[node] = name = f"tensor{len(self.temporaries)}"
            self.temporaries[name] = bytes_in(tuple(map(largest, node.shape)), node.type)
            self.stored.append(node)
        return self._buffers[node]

    def _launch(self, kernel: Kernel, fused: PlacedSegment) -> HostStep:
        name = self._names.following(kernel)
        if isinstance(kernel, PreservedKernel):
            signature = outline_preserved(kernel, name)
        else:
            coalesce(kernel)
            signature = outline(kernel, name, self._assertions)
        passed = [self._buffer(node, fused) for node in signature.buffers]
        signature.mark_overwrites(passed)
        launch = Launch(
            kind="launch",
            dispatch=name,
            buffers=passed + [STATUS_BUFFER] * len(signature.status),
            sizes=[size.as_size() for size in signature.sizes],
        )
        if self._prepares_filters(kernel, fused) and not (signature.sizes or signature.status):
            launch["once"] = True
        elements = next(iter(kernel.bodies)).size
        if elements.bounds[0] > 0:
            return launch
        return Branch(kind="branch", condition=f"{elements} > 0", then=[launch], otherwise=[])

    def _prepares_filters(self, kernel: Kernel, fused: PlacedSegment) -> bool:
        """Other work on weights alone is not kept: what dequantises them would take back their saving."""
        return (
            kernel.label.startswith(labels.TRANSPOSED)
            and all(node in self._weights for node in kernel.inputs)
            and kernel.bodies.keys().isdisjoint((*fused.homes, *fused.homes.values()))
            and all(self._buffers[node] in self.temporaries for node in kernel.bodies)
        )

    def _copy(self, store: Store, fused: PlacedSegment) -> Copy:
        return Copy(
            kind="copy",
            source=self._buffer(store.value, fused),
            target=self._buffer(store.target, fused),
            offset=bytes_in((store.offset,), store.value.type).as_size(),
            bytes=bytes_in(store.value.shape, store.value.type).as_size(),
        )
