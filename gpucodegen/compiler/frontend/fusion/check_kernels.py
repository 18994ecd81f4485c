"""Lowering the bounds checks that are left, once kernels are fused, to assertions.

    t[ids[i]]      ->      assert 0 <= ids[i] < n; t[ids[i]]

Each stands beside its access. But a matmul or an attention only copies its operands, and so cannot assert
anything of them: a small kernel ahead of it checks the indices that it will gather by, unless the
kernel that joins an attention's parts can. A failed read gives zero, so an update that looks up its position
writes nothing unless the lookup passes.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count, zip_longest

from mlir import ir

from gpucodegen.compiler.frontend.fusion.horizontal import take_in
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import OverScores
from gpucodegen.compiler.frontend.graph.bounds_checks import is_inside, unchecked
from gpucodegen.compiler.frontend.graph.formulas import both, implies, truth
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.path_conditions import paths_to_accesses
from gpucodegen.compiler.frontend.graph.reductions import canonical, combined, factors
from gpucodegen.compiler.frontend.graph.scalars import (
    Access,
    Assertion,
    Checked,
    Guarded,
    Reduce,
    Scalar,
    Symbolic,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.frontend.graph.updates import Written
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import ONE
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize

_CHECKS_EACH = 8


def with_accesses_asserted(kernels: Sequence[Kernel]) -> list[Kernel]:
    ordered: list[Kernel] = []
    numbers = count()
    for kernel, following in zip_longest(kernels, kernels[1:]):
        if any(isinstance(part, Access) for body in kernel.bodies.values() for part in body.walk()):
            is_split = kernel.label == labels.ATTENTION and following and following.label == labels.COMBINE
            ordered += _lower(kernel, numbers, following if is_split else None)
        kernel.bodies = {node: _only_if_looked_up(body) for node, body in kernel.bodies.items()}
        ordered.append(kernel)
    return ordered


def _lower(kernel: Kernel, numbers: Iterator[int], combine: Kernel | None) -> list[Kernel]:
    """Returns the kernels that must run first."""
    checks: dict[tuple[Scalar, Assertion], Kernel] = {}

    def checked_ahead(part: Scalar) -> Scalar:
        if not (
            isinstance(part, OverScores) or (isinstance(part, Reduce) and kernel.is_sealed and factors(part))
        ):
            return part
        for access, path in paths_to_accesses(part, through_selects=False).items():
            holds = unchecked(implies(both(path.is_needed, access.is_needed), is_inside(access)))
            if not (combine and _takes_check(combine, holds, access.assertion)):
                checks[holds, access.assertion] = _check_kernel(holds, access, part)
        return unchecked(part)

    def checked_in_place(part: Scalar) -> Scalar:
        if not isinstance(part, Access):
            return part
        return Checked(implies(part.is_needed, is_inside(part)), part.assertion, part.unchecked())

    for lowered in (checked_ahead, checked_in_place):
        kernel.bodies = {node: rewrite(body, replace=lowered) for node, body in kernel.bodies.items()}
    merged: dict[object, Kernel] = {}  # The keys and the values of a paged cache have one table.
    for check in checks.values():
        first = merged.setdefault((*(loop.extent for loop in check.loops), check.rows is None), check)
        if first is check:
            check.label = f"{labels.BOUNDS_CHECK}{next(numbers)}"
        else:
            take_in(first, check)
    return list(merged.values())


def _takes_check(kernel: Kernel, holds: Scalar, assertion: Assertion) -> bool:
    """Have each of its points test a few of the indices, if that covers them all."""
    loops, (node, body) = (
        sorted(holds.free_loops, key=lambda loop: loop.order),
        next(iter(kernel.bodies.items())),
    )
    wanted, points = trip_count(loops).constant, trip_count(kernel.loops).constant
    if not (wanted and points) or wanted > points * _CHECKS_EACH or isinstance(body, Written):
        return False
    flat = linearize([loop.position for loop in kernel.loops], [loop.extent for loop in kernel.loops])
    each = -(-wanted // points)
    for number in range(each):
        point = delinearize(mod(flat * each + number, wanted), [loop.extent for loop in loops])
        body = Checked(rewrite(holds, dict(zip(loops, point, strict=True))), assertion, body)
    kernel.bodies[node] = body
    return True


def _only_if_looked_up(body: Scalar) -> Scalar:
    if not isinstance(body, Written):
        return body
    passes = _passes(Symbolic(body.position, ir.IndexType.get()))
    return Written(body.value, body.position, both(body.condition, passes), body.target)


def _passes(scalar: Scalar) -> Scalar:
    """Whether all the assertions hold that evaluating it meets."""
    found: dict[Scalar, Scalar] = {}
    for part in scalar.walk():
        needs = [] if isinstance(part, Reduce) else [found[child] for child in part.children]
        if isinstance(part, Checked):
            needs.append(part.condition)
        elif isinstance(part, Guarded):
            sides = found[part.then], found[part.otherwise]
            choice = truth(ONE) if set(sides) == {truth(ONE)} else Guarded(part.condition, *sides)
            needs = [found[part.condition], choice]
        found[part] = reduce(both, dict.fromkeys(needs), truth(ONE))
    return found[scalar]


def _check_kernel(holds: Scalar, access: Access, product: Reduce) -> Kernel:
    """It has only the loops that the indices depend on."""
    loops = sorted(holds.free_loops, key=lambda loop: loop.order)
    rows = [loop for loop in loops if loop not in product.loops]
    steps = [loop for loop in loops if loop in product.loops]

    def at(point: Point) -> Scalar:
        return rewrite(holds, dict(zip(steps, point, strict=True)))

    source = access.assertion.source
    if rows and steps:  # Otherwise it would store as many flags as the operand has elements.
        loops, holds = rows, canonical(combined("arith.andi", tuple(s.extent for s in steps), at, source))
    node = Computed(loops, Checked(holds, access.assertion, holds), source)
    return Kernel(node.loops, {node: node.body}, rows=frozenset(loops) if node.reductions else None)
