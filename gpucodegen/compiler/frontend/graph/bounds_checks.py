"""Bounds-check elimination: each access is proved to lie inside, checked by the host, or left to its kernel.

    t[min(max(i, 0), 7)] of 8         nothing
    t[j + 1] of n, for j under m      the host checks m < n before the launch
    t[i], with i from a tensor        the kernel sets a status word

A read stays guarded in every case, so it never touches memory outside its tensor.
"""

from collections.abc import Iterable, Mapping, Sequence

from gpucodegen.compiler.frontend.graph.formulas import both, truth
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.path_conditions import Path, paths_to_accesses
from gpucodegen.compiler.frontend.graph.scalars import (
    Access,
    Assertion,
    Checked,
    Loop,
    Node,
    Scalar,
    Verbatim,
    rebuilt,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.frontend.graph.sizes import check_of
from gpucodegen.compiler.frontend.graph.value_ranges import Unknown, ValueRanges, bounds_of
from gpucodegen.compiler.symbolic.conditions import at_least, less, negated, within
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable, product
from gpucodegen.compiler.symbolic.proofs import Facts, facts_in, follows, lowest_corner
from gpucodegen.runtime.plan import Check


class Argument(Variable):
    """An integer argument, which the host can look at."""


class BoundsChecks:
    def __init__(self, integers: Mapping[str, Node] | None = None) -> None:
        """`integers` are the scalar arguments, by the names that checks call them."""
        loads = {name: node.load(()) for name, node in (integers or {}).items()}
        self._ranges = ValueRanges({x: Argument(name, bounds_of(x)).index for name, x in loads.items()})
        self._on_sizes: dict[object, Check] = {}
        self.on_arguments: dict[object, Check] = {}
        self.arguments: set[str] = set()  # Those that the checks name.

    def eliminate_in(self, nodes: Iterable[Computed]) -> None:
        """Leave in their formulas only the checks that need a kernel."""
        for node in nodes:
            if paths := paths_to_accesses(node.body):
                node.replace(node.body, self._with_kernel_checks_only(node, paths))

    def take_size_checks(self) -> list[Check]:
        """Those that must pass before the nodes seen so far are computed."""
        checks, self._on_sizes = list(self._on_sizes.values()), {}
        return checks

    def unproved_in(self, body: Scalar) -> list[Assertion]:
        paths = paths_to_accesses(body).items()
        return [each.assertion for each, path in paths if any(self._open_claims(each, path))]

    def _with_kernel_checks_only(self, node: Computed, paths: Mapping[Access, Path]) -> Scalar:
        def narrowed(old: Scalar, new: Scalar) -> Scalar:
            if not (isinstance(old, Access) and isinstance(new, Access)):
                return new
            path, claims = paths[old], self._open_claims(old, paths[old])
            axes = [
                n for n, each in enumerate(claims) if each and not self._by_host(old, n, each, path, node)
            ]
            is_needed = both(unchecked(path.is_needed), new.is_needed) if path.has_select else new.is_needed
            places, sizes = (tuple(each[n] for n in axes) for each in (new.places, new.sizes))
            choice = new.condition, new.then, new.otherwise
            return Access(*choice, is_needed, places, sizes, new.assertion).simplified()

        return rebuilt(node.body, None, narrowed)

    def _open_claims(self, access: Access, path: Path) -> list[Facts]:
        """For each place, the indices that must not be negative but may be."""
        given = map(self._ranges.of, (*path.given, access.is_needed))
        facts = tuple(fact for condition in given for fact in facts_in(condition))
        claims = map(_claims, map(self._ranges.of_index, access.places), access.sizes)
        return [tuple(claim for claim in each if not follows(claim, facts)) for each in claims]

    def _by_host(self, access: Access, axis: int, claims: Facts, path: Path, node: Computed) -> bool:
        """Leave the claims to the host, if that can decide them exactly."""
        place, size = self._ranges.of_index(access.places[axis]), access.sizes[axis]
        is_needed = self._ranges.of(path.is_needed) * self._ranges.of(access.is_needed)
        corners = [lowest_corner(claim, _last_positions(claim, place)) for claim in claims]
        if None in corners or not all(map(_is_free_of_data, claims)) or not _is_for_the_host(is_needed):
            return False
        is_idle = negated(is_needed * less(ZERO, node.size * trip_count(path.loops)))
        for claim, corner in zip(claims, corners, strict=True):
            assert corner is not None
            holds, worst = at_least(claim.substitute(corner.get), 0), place.substitute(corner.get)
            if holds != 1 and is_idle != 1:
                self._add(access.assertion, holds, is_idle, [worst, size] if _is_for_the_host(worst) else [])
        return True

    def _add(self, assertion: Assertion, holds: Index, unless: Index, shown: Sequence[Index]) -> None:
        condition = holds.as_size() if unless == 0 else f"{unless} or {holds}"
        message = assertion.message + ": {} along an axis of size {}" * bool(shown)
        names = {
            v.name for each in (holds, unless, *shown) for v in each.variables if isinstance(v, Argument)
        }
        self.arguments |= names
        checks = self.on_arguments if names else self._on_sizes
        checks.setdefault(condition, check_of(condition, Assertion(message, assertion.source), shown))


def is_inside(access: Access) -> Scalar:
    return truth(product(map(within, access.places, access.sizes)))


def unchecked(body: Scalar) -> Scalar:
    return rewrite(body, replace=lambda part: part.unchecked() if isinstance(part, Access) else part)


def assertions_in(body: Scalar) -> list[Assertion]:
    """Users first, so that a source's own assertion comes before what it guards."""
    found: list[Assertion] = []
    for part in reversed(body.walk()):
        if isinstance(part, Checked | Access):
            found.append(part.assertion)
        elif isinstance(part, Verbatim):
            found += part.assertions
    return found


def _claims(place: Index, size: Index) -> Facts:
    """The algebra takes a remainder to be under its divisor, which is not so if that is zero."""
    inside = within(place, size)
    if not _is_free_of_data(place) and any(atom.below == size for atom in place.atoms()):
        inside *= less(ZERO, size)
    return (Index.of(-1),) if inside == 0 else facts_in(inside)


def _last_positions(*indices: Index) -> dict[Variable, Index]:
    return {v: v.extent - 1 for index in indices for v in index.variables if isinstance(v, Loop)}


def _is_free_of_data(index: Index) -> bool:
    return not any(isinstance(variable, Unknown) for variable in index.variables)


def _is_for_the_host(index: Index) -> bool:
    return _is_free_of_data(index) and not _last_positions(index)
