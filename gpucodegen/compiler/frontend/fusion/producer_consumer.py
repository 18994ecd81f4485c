"""Producer-consumer fusion, or vertical fusion: a tensor is computed where it is read, and never stored.

    t[i] = exp(x[i])
    y[i] = t[i] + 1        ->      y[i] = exp(x[i]) + 1

The producer must be read element by element, and few times or be cheap to repeat (costs.py). A row reduction
fuses into its one consumer if each row needs one element of it, so a softmax is one kernel. Any other
reduction starts a kernel, and takes in its epilogue (epilogues.py).
"""

from collections import defaultdict
from collections.abc import Sequence

from gpucodegen.compiler.frontend.fusion.costs import Costs
from gpucodegen.compiler.frontend.fusion.epilogues import epilogue
from gpucodegen.compiler.frontend.fusion.row_groups import regroup, scales_a_statistic
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.bounds_checks import assertions_in
from gpucodegen.compiler.frontend.graph.formulas import is_widened_load
from gpucodegen.compiler.frontend.graph.kernel import LARGEST_BODY, Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops, users_among
from gpucodegen.compiler.frontend.graph.reductions import is_row_reduction, is_thin_contraction
from gpucodegen.compiler.frontend.graph.scalars import Apply, Grouped, Load, Node, Scalar, rewrite, trip_count
from gpucodegen.compiler.frontend.graph.uses import Use, uses_in
from gpucodegen.compiler.frontend.graph.weights import gathered_matrices, is_dequantized
from gpucodegen.compiler.frontend.rewrite.split_reduction import (
    leaves_the_gpu_idle,
)
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.formats.options import Options

_MOST_REPEATS = 3  # Of any work within one kernel: a softmax takes each exponential twice.
_TILE_ROWS = 128
_LARGE_PRODUCT, _MANY_USES = 1 << 30, 1024  # Multiply-adds, and those of each element: a launch then pays.
_LARGE = 1 << 20  # Stands for a dynamic size, so that rounding it up to whole parts does not count.

Reader = tuple[Kernel, Use]


def fuse_producers(nodes: Sequence[Computed], results: Sequence[Node], options: Options) -> list[Kernel]:
    """The kernels that compute the results, in an order in which they can run. `nodes` has operands first."""
    epilogues = _epilogues(nodes, results)
    absorbed = {member for members in epilogues.values() for member in members[:-1]}
    stored = {*results, *epilogues, *(node for node in nodes if node.must_be_stored)}
    per_row = _row_statistics(nodes, stored | absorbed)
    costs = Costs(nodes, stored)

    # Users come first, so that all the reads of a node are known when its turn comes.
    kernels: list[Kernel] = []
    readers: dict[Node, dict[Kernel, None]] = defaultdict(dict)
    for node in reversed(nodes):
        if node in per_row and len(readers[node]) == 1:
            regroup(next(iter(readers[node])), node)
        reads = [
            (kernel, use)
            for kernel in readers[node]
            for body in kernel.bodies.values()
            for use in uses_in(body)
            if use.node is node
        ]
        is_free = node not in stored and node not in absorbed
        is_inlined = is_free and _is_worth_inlining(node, reads, per_row, costs, options)
        if is_inlined and any(use.load and node.is_too_intricate_at(use.load.point) for _, use in reads):
            is_inlined, node.label = False, node.label if node.reductions else labels.VIEW
        if is_inlined or node in absorbed:
            computing = list(dict.fromkeys(kernel for kernel, _ in reads))
            for kernel in computing:
                _inline(node, kernel, reads)
        else:
            computing = [_kernel_for(node, epilogues.get(node), is_result=node in results)]
            kernels += computing
        for kernel in computing:
            kernel.roundings |= node.roundings
        for operand in node.operands:
            readers[operand].update(dict.fromkeys(computing))
    return kernels[::-1]


def _epilogues(nodes: Sequence[Computed], results: Sequence[Node]) -> dict[Computed, list[Computed]]:
    """For each reduction that needs a dispatch to itself: its members, by the last of them."""
    users, found, taken = users_among(nodes), {}, set[Node]()
    for node in reversed(nodes):
        if node.reductions and not is_row_reduction(node):
            members = epilogue(node, users, results, taken)
            found[members[-1]] = members
            taken.update(members)
    return found


def _row_statistics(nodes: Sequence[Computed], excluded: set[Node]) -> set[Node]:
    """Row reductions, and what follows from them element by element, such as 1 / sqrt(variance)."""
    found: set[Node] = set()
    for node in nodes:
        follows = any(operand in found and operand.size == node.size for operand in node.operands)
        if node not in excluded and (node.reductions or follows):
            found.add(node)
    return found


def _is_worth_inlining(
    node: Computed, reads: Sequence[Reader], per_row: set[Node], costs: Costs, options: Options
) -> bool:
    if any(use.load is None for _, use in reads):
        return False
    if any(use.is_guarded and use.reduced and _is_grouped(kernel) for kernel, use in reads):
        return False  # Groups are skipped only where the mask is that of a plain load.
    if not reads or is_widened_load(node.body):
        return True
    kernels = {kernel for kernel, _ in reads}
    if any(len(body.walk()) > LARGEST_BODY for kernel in kernels for body in kernel.bodies.values()):
        return False
    if any(kernel.label in labels.ALL_PAIRS and use.reduced for kernel, use in reads):
        return node not in per_row and costs.is_cheap_to_repeat(node, False) and not assertions_in(node.body)
    if node in per_row:
        return len(kernels) == 1 and _fits_the_rows(reads)
    evaluations = sum(_evaluations(*read) for read in reads)
    if len(kernels) == 1 and evaluations <= _MOST_REPEATS * estimate(node.size, _LARGE):
        return True
    is_operand = all(kernel.is_sealed and len(use.reduced or ()) == 1 for kernel, use in reads)
    if is_operand and _is_better_left_in_place(node, reads, options):
        return True
    in_reduction = any(use.reduced for _, use in reads)
    if len(kernels) == 1 and not in_reduction and scales_a_statistic(node, per_row):
        return True  # Which lets the statistic itself follow.
    feeds_a_product = any(kernel.is_sealed and use.reduced for kernel, use in reads)
    if options.multi_output_fusion and len(kernels) > 1 and feeds_a_product and len(node.operands) > 1:
        return False  # Such as the gradients of Q, K and V, joined: each product can then load it by TMA.
    if options.multi_output_fusion and any(_narrows_for_many_tiles(node, *read) for read in reads):
        return False
    is_read_once_each = evaluations <= _MOST_REPEATS * len(kernels) * estimate(node.size, _LARGE)
    if (
        options.multi_output_fusion
        and is_read_once_each
        and not feeds_a_product
        and costs.saves_traffic(node)
    ):
        return True
    return costs.is_cheap_to_repeat(node, in_reduction)


def _narrows_for_many_tiles(node: Computed, kernel: Kernel, use: Use) -> bool:
    """As autocast does to weights. In a product, every tile would load the wide ones through registers."""
    is_narrowed = isinstance(node.body, Apply) and node.body.name == "arith.truncf"
    work = trip_count((*kernel.loops, *(use.reduced or ()))).constant or 0
    is_large = work >= max(_LARGE_PRODUCT, _MANY_USES * estimate(node.size))
    return is_narrowed and kernel.is_sealed and bool(use.reduced) and is_large


def _is_grouped(kernel: Kernel) -> bool:
    return any(isinstance(each, Grouped) for body in kernel.bodies.values() for each in body.walk())


def _is_better_left_in_place(weights: Computed, reads: Sequence[Reader], options: Options) -> bool:
    """A product loads its operand once for each tile of rows. With more, it has time to unpack just one."""
    rows = (set(kernel.loops) - use.load.free_loops for kernel, use in reads if use.load)
    is_read_once = all(estimate(trip_count(each), _LARGE) <= _TILE_ROWS for each in rows)
    if whole := gathered_matrices(weights):
        return is_read_once or estimate(whole.size) < estimate(weights.size)
    if is_read_once:
        return is_dequantized(weights)
    is_right = all(use.load and kernel.loops[-1] in use.load.free_loops for kernel, use in reads)
    return options.fuse_dequantization and is_right and is_dequantized(weights, from_floats=False)


def _evaluations(kernel: Kernel, use: Use) -> int:
    outer = kernel.loops if use.reduced is None or kernel.rows is None else kernel.rows
    return estimate(trip_count((*outer, *(use.reduced or ()))), _LARGE)


def _fits_the_rows(reads: Sequence[Reader]) -> bool:
    """Whether the kernel needs each element for one of its rows, and for no other."""
    kernel, first = reads[0]
    if kernel.is_sealed or any(use.load is not first.load for _, use in reads):
        return False
    rows = covering_loops(first.load, kernel.loops) if first.load else None
    if rows is None or kernel.rows not in (None, frozenset(rows)):
        return False
    return not leaves_the_gpu_idle(rows, [loop for loop in kernel.loops if loop not in rows])


def _inline(node: Computed, kernel: Kernel, reads: Sequence[Reader]) -> None:
    def computed(part: Scalar) -> Scalar:
        return node.at(part.point) if isinstance(part, Load) and part.node is node else part

    kernel.bodies = {output: rewrite(body, replace=computed) for output, body in kernel.bodies.items()}
    if node.reductions and not kernel.is_sealed and (load := reads[0][1].load):
        kernel.rows = frozenset(covering_loops(load, kernel.loops) or ())
        kernel.label = node.label


def _kernel_for(node: Computed, members: Sequence[Computed] | None, *, is_result: bool) -> Kernel:
    kernel = Kernel(node.loops, {node: node.body})
    anchor = members[0] if members else node
    if anchor.reductions:
        kernel.label = anchor.label
        kernel.rows = frozenset(loop for loop in node.loops if loop.extent != 1)
        kernel.is_sealed = members is not None
        kernel.keeps_unit_loop = is_thin_contraction(anchor)
    elif node.label.startswith(labels.HELPERS) and not is_result:
        kernel.label = node.label
    return kernel
