"""Multi-output fusion: a kernel joins the one that it waits for, though others need that one's results too.

    for r:    mean[r] = sum(c: x[r, c]) / n            for r, c: y[r, c] = x[r, c] - sum(c: x[r, c]) / n
    for r, c: y[r, c] = x[r, c] - mean[r]       ->               if c == 0: mean[r] = sum(c: x[r, c]) / n

Training is full of these, since the backward pass reads what the forward pass had on its way. The loops of
one kernel must begin with those of the other, and a row may read only its own elements. A kernel that cannot
join that one may join a later one of its shape: if both reduce the same tensor, or in a long run of small
launches, such as an optimiser's.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import truth
from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, nodes_read_by, reductions_in
from gpucodegen.compiler.frontend.graph.numbering import keep_numbers
from gpucodegen.compiler.frontend.graph.reductions import combined_value
from gpucodegen.compiler.frontend.graph.scalars import (
    Contents,
    Load,
    Loop,
    Node,
    Scalar,
    Verbatim,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.frontend.graph.updates import Written
from gpucodegen.compiler.frontend.graph.uses import uses_in
from gpucodegen.compiler.frontend.rewrite.split_reduction import leaves_the_gpu_idle, runs_across
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import delinearize, estimate, linearize

_LONG_RUN = 12  # Of launches with no product among them.
_NEAREST = 64  # The kernels that one looks back through.
_MOST_REPEATED = 40  # Scalar ops of a producer that a reduction computes again.
_MOST_BUFFERS = 48


@dataclass(eq=False)
class _Group:
    """A kernel whose first `rows` loops index its reductions. An output has those loops, or all."""

    kernel: Kernel
    loops: list[Loop]
    rows: int
    outputs: dict[Computed, tuple[int, Scalar]]  # How many loops each has, and its element.
    is_plain: bool
    is_in_long_run: bool = False
    has_grown: bool = False

    @staticmethod
    def of(kernel: Kernel) -> "_Group":
        loops = [loop for loop in kernel.loops if loop.extent != 1]
        rows = [loop for loop in loops if kernel.rows is None or loop in kernel.rows]
        outputs = {node: (len(loops), body) for node, body in kernel.bodies.items()}
        return _Group(kernel, loops, len(rows), outputs, loops[: len(rows)] == rows and _is_plain(kernel))

    @property
    def bodies(self) -> list[Scalar]:
        return [body for _, body in self.outputs.values()]

    @property
    def inputs(self) -> set[Node]:
        return {node for body in self.bodies for node in nodes_read_by(body)}

    @property
    def reduced(self) -> set[tuple[Index, bool]]:
        """The length of each reduction, and whether memory runs across its rows."""
        found = (each for body in self.bodies for each in reductions_in(body))
        return {(trip_count(each.loops), runs_across(each)) for each in found}


def with_outputs_fused(kernels: Sequence[Kernel], needed: Collection[Node]) -> list[Kernel]:
    """`needed` has the tensors that must be stored, whether or not a kernel reads them."""
    groups = list(map(_Group.of, kernels))
    for group, is_in_long_run in zip(groups, _in_long_runs(kernels), strict=True):
        group.is_in_long_run = is_in_long_run
    while len(fewer := _joined(groups)) < len(groups):
        groups = fewer
    read = set(needed).union(*(group.inputs for group in groups))
    keep_numbers(kernels, [group.kernel for group in groups])
    return [_finished(group, read) if group.has_grown else group.kernel for group in groups]


def _joined(waiting: Sequence[_Group]) -> list[_Group]:
    groups: list[_Group] = []
    places: dict[Node, int] = {}
    for group in waiting:
        first = max((places.get(node, -1) for node in group.inputs), default=-1)
        partners = _partners(group, groups, first) if group.is_plain else ()
        place = next((each for each in partners if _takes_in(groups[each], group)), len(groups))
        groups += [group] * (place == len(groups))
        places.update(dict.fromkeys((*group.outputs, *_written(group.kernel)), place))
    return groups


def _written(kernel: Kernel) -> list[Node]:
    return [body.target.node for body in kernel.bodies.values() if isinstance(body, Written)]


def _is_plain(kernel: Kernel) -> bool:
    parts = (part for body in kernel.bodies.values() for part in body.walk())
    reductions = (each for body in kernel.bodies.values() for each in reductions_in(body))
    is_special = kernel.is_sealed or kernel.label.startswith((*labels.HELPERS, *labels.ALL_PAIRS))
    if type(kernel) is not Kernel or is_special or any(node.must_be_stored for node in kernel.bodies):
        return False
    return not any(isinstance(part, Verbatim | Contents) for part in parts) and all(
        map(combined_value, reductions)
    )


def _in_long_runs(kernels: Sequence[Kernel]) -> Iterator[bool]:
    for _, run in groupby(kernels, key=lambda kernel: kernel.is_sealed):
        count = len(list(run))
        yield from [count >= _LONG_RUN] * count


def _partners(group: _Group, earlier: Sequence[_Group], first: int) -> Iterator[int]:
    """The places of those that it may join. What it reads is ready at `first`."""
    yield from [first] if first >= 0 else []
    most = max((estimate(node.size) for node in group.inputs), default=0)
    largest = {node for node in group.inputs if estimate(node.size) == most}
    is_near = True
    for place in range(len(earlier) - 1, max(first, len(earlier) - _NEAREST), -1):
        other = earlier[place]
        is_near &= not other.kernel.is_sealed
        if not other.is_plain or _extents(other.loops) != _extents(group.loops):
            continue
        are_siblings = largest & other.inputs or (
            first >= 0 and other.inputs <= earlier[first].outputs.keys()
        )
        is_wanted = (group.is_in_long_run and is_near) or (group.reduced and are_siblings)
        if is_wanted and other.reduced == group.reduced:
            yield place


def _extents(loops: Sequence[Loop]) -> list[Index]:
    return [loop.extent for loop in loops]


def _takes_in(host: _Group, guest: _Group) -> bool:
    shorter, longer = sorted((host, guest), key=lambda group: len(group.loops))
    count = len(shorter.loops)
    if not host.is_plain or _extents(longer.loops[:count]) != _extents(shorter.loops):
        return False
    loops = [*host.loops, *guest.loops[len(host.loops) :]]
    fixed = {each.rows for each in (host, guest) if each.reduced or each.rows < len(each.loops)}
    rows, *others = fixed | ({count} if count < len(loops) else set()) or {len(loops)}
    if others or not _suits_rows(host, guest, loops, rows):
        return False
    positions = {old: new.position for old, new in zip(guest.loops, loops, strict=False)}
    outputs = {node: (n, rewrite(body, positions)) for node, (n, body) in guest.outputs.items()}
    elements: dict[Scalar, Scalar] = {}
    for use in (use for _, body in outputs.values() for use in uses_in(body) if use.node in host.outputs):
        if not use.load or (element := _element(host, use.load, loops[:rows], bool(use.reduced))) is None:
            return False
        elements[use.load] = element
    outputs = host.outputs | {
        node: (n, rewrite(body, replace=lambda part: elements.get(part, part)))
        for node, (n, body) in outputs.items()
    }
    parts = {part for _, body in outputs.values() for part in body.walk()}
    if len(parts) > LARGEST_BODY or len(outputs) + len(host.inputs | guest.inputs) > _MOST_BUFFERS:
        return False
    if guest.reduced and not host.reduced:
        host.kernel.label = guest.kernel.label
    host.loops, host.rows, host.outputs, host.has_grown = loops, rows, outputs, True
    host.kernel.roundings |= guest.kernel.roundings
    return True


def _suits_rows(host: _Group, guest: _Group, loops: Sequence[Loop], rows: int) -> bool:
    """Whether one workgroup for each row still does all the work well."""
    reduced, columns = host.reduced | guest.reduced, trip_count(loops[rows:])
    if rows == len(loops):
        return len(reduced) <= 1
    is_along = reduced == {(columns, False)} and columns.bounds[0] > 0
    return is_along and not leaves_the_gpu_idle(loops[:rows], loops[rows:])


def _element(host: _Group, load: Load, rows: Sequence[Loop], is_in_reduction: bool) -> Scalar | None:
    """The formula of what it loads, if that is in the same row."""
    assert isinstance(load.node, Computed)
    count, body = host.outputs[load.node]
    point = delinearize(load.flat, _extents(host.loops[:count]))
    if point[: len(rows)] != tuple(loop.position for loop in rows):
        return None
    if (
        is_in_reduction
        and len(body.walk(enter=lambda part: part not in reductions_in(body))) > _MOST_REPEATED
    ):
        return None
    return rewrite(body, dict(zip(host.loops, point, strict=False)))


def _finished(group: _Group, read: Collection[Node]) -> Kernel:
    """Without the outputs that nothing reads any more. Those for each row are written by its first column."""
    kernel, (rows, columns) = group.kernel, (group.loops[: group.rows], group.loops[group.rows :])
    outputs = {node: each for node, each in group.outputs.items() if node in read}
    row, column = (linearize([loop.position for loop in each], _extents(each)) for each in (rows, columns))
    has_columns = any(count > group.rows for count, _ in outputs.values())
    kernel.loops = tuple(group.loops if has_columns else rows)
    kernel.bodies = {
        node: body
        if count == len(kernel.loops)
        else Written(body, row, truth(less(column, 1)), Contents(node))
        for node, (count, body) in outputs.items()
    }
    has_reductions = any(map(reductions_in, kernel.bodies.values()))
    kernel.rows, kernel.is_merged = frozenset(rows) if has_reductions else None, True
    return kernel
