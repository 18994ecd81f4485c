"""What a launch takes from a chip."""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.symbolic.conditions import minimum
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, Index, Variable
from gpucodegen.compiler.symbolic.parsing import parse_size
from gpucodegen.formats.target import Target
from gpucodegen.runtime.plan import COMPUTE_UNITS, Size, TensorMap
from gpucodegen.runtime.tensor_maps import layout_problem, static_problem

DEVICE_UNITS = Variable(COMPUTE_UNITS, (1, 1 << 24)).index


def parse_grid_size(size: Size, sizes: Sequence[Index]) -> Index:
    """From a `gcg.launch`, of a dispatch with these size parameters."""
    return parse_size(size, {str(each): each for each in (*sizes, DEVICE_UNITS)})


def grid_for(workgroups: Index, threads: int, target: Target) -> tuple[Index, Index, Index]:
    """Along x, which holds the most. A count that may be too large for that is folded into y."""
    most = target.grid_limit(threads)[0]
    if workgroups.bounds[1] <= most:
        return workgroups, ONE, ONE
    rows = ceildiv(workgroups, most)
    return ceildiv(workgroups, rows) if rows.constant else minimum(workgroups, Index.of(most)), rows, ONE


def exceeded_limit(grid: Sequence[Size], threads: int, shared_bytes: int, target: Target) -> str | None:
    """The first demand that the target cannot meet. A dynamic grid is checked when it is launched."""
    demands = [
        (threads, target.max_threads, "threads in a workgroup"),
        (shared_bytes, target.max_shared_bytes, "bytes of shared memory"),
        *zip(grid, target.grid_limit(threads), (f"workgroups along {axis}" for axis in "xyz"), strict=True),
    ]
    for needed, limit, what in demands:
        if isinstance(needed, int) and needed > limit:
            return f"{needed} {what}, and the limit on {target.name} is {limit}"
    return None


def require_launch(kernel: ir.OpView) -> None:
    """A size of the grid may be an expression in the dispatch's sizes."""
    launch = attributes.get(kernel, attributes.LAUNCH) if attributes.LAUNCH in kernel.attributes else {}
    for tensor_map in launch.get("tensor_maps", ()):
        require(
            tensor_map.keys() - {"im2col"} == TensorMap.__required_keys__,
            kernel,
            "must keep each key of its tensor_maps",
        )
        extents = (size for size in tensor_map["shape"] if isinstance(size, int))
        require(min(extents, default=1) > 0, kernel, "must have positive extents in its tensor_maps")
        require(tensor_map["swizzle"] != 0, kernel, "must have a swizzle in its tensor_maps")
        problem = static_problem(tensor_map) or layout_problem(tensor_map)
        require(not problem, kernel, f"has a tensor map that is not valid: {problem}")
    for key in ("grid", "block"):
        sizes = launch.get(key, ())
        are_valid = (size > 0 if isinstance(size, int) else key == "grid" for size in sizes)
        require(
            len(sizes) == 3 and all(are_valid),
            kernel,
            f"must have a {attributes.LAUNCH} whose {key} is three positive sizes",
        )
