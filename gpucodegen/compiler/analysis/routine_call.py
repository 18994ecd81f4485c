"""What a routine is given for a tile of the op that it stands in for."""

from mlir import ir
from mlir.dialects import linalg

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.directions import ROUTINE
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import ops_in


def routine_op(dispatch: Dispatch) -> ir.OpView:
    return next(op for op in ops_in(dispatch.function) if ROUTINE in op.attributes)


def indexing_maps(op: ir.OpView) -> list[ir.AffineMap]:
    return [map_.value for map_ in linalg.get_indexing_maps(op.operation)]


def parallel_loops(op: ir.OpView) -> list[int]:
    """Those that index every result, so that tiles along them write apart."""
    maps = indexing_maps(op)
    results = maps[len(maps) - len(op.results) :]
    if not all(map_.is_projected_permutation for map_ in results):
        raise error_at(op, "a routine needs an op whose results are indexed by plain loops")
    indexed = [{each.position for each in map_.results} for map_ in results]
    return sorted(set.intersection(*indexed))


def routine_parameters(op: ir.OpView) -> list[tuple[str, str]]:
    """The LLVM type of each, and a name to show it by."""
    parameters, inputs = [("i32", "thread"), ("i32", "threads")], len(op.operands) - len(op.results)
    for number, operand in enumerate(op.operands):
        name = f"in{number}" if number < inputs else f"out{number - inputs}"
        parameters.append(("ptr addrspace(1)", name))
        parameters += [("i64", f"{name}.stride{dim}") for dim in range(operand.type.rank - 1)]
    for kind in ("start", "size"):
        parameters += [("i64", f"{kind}{loop}") for loop in range(indexing_maps(op)[0].n_dims)]
    return parameters
