"""The ops of an attention dispatch as a graph, whose loops are named alike throughout.

An *axis* is a loop of the whole dispatch. Where one op reads another's result, the loops on both sides of
each dimension are one axis. The root's loops are the first axes.

    products[i, j] = sum over d of q[i, d] * k[j, d]          axes (0, 2, 3)
    sums[i, e]     = sum over j of products[i, j] * v[j, e]   axes (0, 1, 2)
    root[i, e]     = f(sums[i, e])                            axes (0, 1)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, islice

from mlir import ir

from gpucodegen.compiler.analysis.bodies import inputs_behind, loops_behind
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Generic, Loops
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer


@dataclass(frozen=True, eq=False)
class Part:
    """One op of the graph."""

    op: Generic
    axes: Loops  # For each of its loops. If it reduces one, that is the last.
    sources: Mapping[int, "Part"]  # For each input that another op computes, by its position.

    @property
    def kept(self) -> Loops:
        """The axes of its result."""
        return self.axes[: len(self.op.outputs[0].loops)]

    @property
    def reduced(self) -> int | None:
        return self.axes[-1] if self.op.reduced else None

    @property
    def start(self) -> ir.Value:
        """Of a reduction."""
        return self.op.outputs[0].value.owner.inputs[0]

    def source_of(self, element: ir.Value) -> "Part | None":
        """The op that a value in the body is an element of, if any."""
        return next((each for n, each in self.sources.items() if self.op.body.arguments[n] == element), None)

    def behind(self, value: ir.Value | None = None) -> set["Part"]:
        """The ops that a value in the body depends on, however indirectly. By default, its result."""
        used = inputs_behind(self.op, self.op.yielded if value is None else [value])
        read = {self.sources[number] for number in used if number in self.sources}
        return read.union(*(each.behind() for each in read))

    def axes_behind(self, value: ir.Value) -> set[int]:
        return {self.axes[loop] for loop in loops_behind(self.op, value)}


def parts_of(dispatch: Dispatch) -> list[Part]:
    """The ops that the root needs, in order, and last the root, which may read them through slices."""
    *others, root = (op for op in dispatch.ops if name_of(op.op) == "linalg.generic")
    for op in others:
        _require_form(op)
    sources = {op: _sources(op, others, is_root=op is root) for op in (*others, root)}
    axes, parts = _axes(sources, root), dict[Generic, Part]()
    for op in filter(axes.__contains__, sources):
        parts[op] = Part(op, axes[op], {number: parts[each] for number, each in sources[op].items()})
    return list(parts.values())


def _require_form(op: Generic) -> None:
    is_plain = len(op.outputs) == 1 and op.reduced in ((), (op.rank - 1,))
    require(is_plain, op.op, "must have one result, and reduce no loop but its last")
    is_filled = not op.reduced or producer(op.outputs[0].value, "linalg.fill")
    require(is_filled, op.op, "must start from a linalg.fill")
    require(not ops_in(op.op, "memref.store"), op.op, "must have no assertion, in attention")


def _sources(reader: Generic, ops: list[Generic], is_root: bool) -> dict[int, Generic]:
    found = {}
    for number, each in enumerate(reader.inputs):
        tile = producer(each.value, "tensor.extract_slice") if is_root else None
        whole = tile.source if tile else each.value
        require(not producer(whole, "linalg.fill"), reader.op, "may use a linalg.fill only as its start")
        if source := next((op for op in ops if op.op.result == whole), None):
            found[number] = source
    return found


def _axes(sources: Mapping[Generic, Mapping[int, Generic]], root: Generic) -> dict[Generic, Loops]:
    """From the root back. Each reduced loop is a new axis, until it proves to be one with another."""
    axes, new = {root: tuple(range(root.rank))}, count(root.rank)
    for reader in filter(lambda op: op in axes, list(sources)[::-1]):
        for number, source in sources[reader].items():
            axes.setdefault(source, tuple(islice(new, source.rank)))
            for dimension, loop in enumerate(reader.inputs[number].loops):
                first, second = sorted((axes[source][dimension], axes[reader][loop]))
                for op, old in axes.items():
                    axes[op] = tuple(first if axis == second else axis for axis in old)
        are_apart = all(len(set(each)) == len(each) for each in axes.values())
        require(are_apart, reader.op, "must read the other ops of attention along the axes that they have")
    return axes
