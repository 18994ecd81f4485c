"""How large a size may get in the loops around it, since buffers are allocated before the first trip."""

from functools import reduce

from gpucodegen.compiler.frontend.graph.host_program import Counter
from gpucodegen.compiler.symbolic.conditions import Maximum, Minimum, maximum, minimum
from gpucodegen.compiler.symbolic.division import Quotient, floordiv
from gpucodegen.compiler.symbolic.index import ZERO, Atom, Index, is_nonnegative
from gpucodegen.errors import CompileError

_BOUNDED = 2**31


def largest(size: Index) -> Index:
    if (limit := _limit(size, upper=True)) is None:
        raise CompileError(
            f"a tensor in a loop has the size {size}, which has no bound; limit it with affine.min"
        )
    return limit


def _varies(index: Index) -> bool:
    return any(isinstance(variable, Counter) for variable in index.variables)


def _limit(index: Index, upper: bool) -> Index | None:
    """In terms of the arguments' sizes."""
    if not _varies(index):
        return index
    if abs(index.bounds[upper]) < _BOUNDED:
        return Index.of(index.bounds[upper])
    total = ZERO
    for atoms, factor in index.terms.items():
        term = Index.of(factor)
        for atom in atoms:
            limit = _of_atom(atom, upper == (factor > 0))
            if limit is None or (len(atoms) > 1 and not is_nonnegative(atom.index)):
                return None
            term *= limit
        total += term
    return total


def _of_atom(atom: Atom, upper: bool) -> Index | None:
    if not _varies(atom.index):
        return atom.index
    if isinstance(atom, Counter):
        return ZERO if not upper else None if atom.below is None else _limit(atom.below - 1, upper)
    limits = [_limit(operand, upper) for operand in atom.operands]
    found = [limit for limit in limits if limit is not None]
    if isinstance(atom, Quotient) and limits[0] is not None and not _varies(atom.divisor):
        return floordiv(limits[0], atom.divisor)
    if isinstance(atom, Minimum | Maximum):
        needed = 1 if upper == isinstance(atom, Minimum) else len(limits)
        return (
            reduce(minimum if isinstance(atom, Minimum) else maximum, found) if len(found) >= needed else None
        )
    return Index.of(atom.bounds[upper]) if abs(atom.bounds[upper]) < _BOUNDED else None
