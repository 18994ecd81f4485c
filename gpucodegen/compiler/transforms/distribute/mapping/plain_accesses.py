"""Progressive lowering of what a user's schedule leaves, down to loops, loads and stores on whole buffers.

    linalg.add ins(%a_view, %b_view) outs(%c_view)  ->  scf.parallel i: %c[o + i] = %a[o + i] + %b[o + i]
    vector.transfer_read %a_view : vector<8xf32>        two of vector.load %a : vector<4xf32>

Linalg ops become scf.parallel where they can, so that threads may share them. Needs vectors that one thread
can hold.
"""

import itertools
import math
from collections.abc import Iterator

from mlir import ir
from mlir.dialects import memref, vector

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes, schedule
from gpucodegen.compiler.ir.build import before, branch
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.types import bits_of, bytes_of, vector_of
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.ir.walk import body_of, ops_in, producer, replace
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.formats.target import Target

_LARGEST_VECTOR = 4096  # Elements. A thread's registers hold a few hundred, and compile time grows with it.
_VECTOR_LOWERINGS = (
    ("lower_masked_transfers", "transfer_permutation_patterns", "reduction_to_contract"),
    ("lower_contraction", "lower_outerproduct", "lower_multi_reduction", "lower_gather"),
)


def to_plain_accesses(dispatch: Dispatch, _: Target) -> None:
    """Lower a schedule's linalg and vector ops to loops, loads and stores."""
    function = dispatch.function
    for op in ops_in(function, "memref.dealloc"):
        op.operation.erase()
    if _has_vectors(function):
        for op in ops_in(function, "vector.multi_reduction", "vector.contract"):
            combiner_of(op)  # Upstream aborts on a kind that is for another type.
        for patterns in _VECTOR_LOWERINGS:
            schedule.apply_patterns(function, *(f"vector.{name}" for name in patterns))
        for op in ops_in(function, "vector.transfer_read", "vector.transfer_write"):
            with before(op):
                (_read if op.results else _write)(op, IndexReader(function))
    _mark_sums_of_products(function)
    run_passes(function, "convert-linalg-to-parallel-loops")
    read = IndexReader(function)
    for dim in ops_in(function, "memref.dim"):
        with before(dim):
            dim.result.replace_all_uses_with(IndexWriter()(read(dim.result)))
    run_passes(function, "fold-memref-alias-ops", "affine-expand-index-ops-as-affine", "cse")


def _mark_sums_of_products(function: ir.OpView) -> None:
    """Import cannot: a named op's body is lost when it is printed."""
    for end in ops_in(function, "linalg.yield"):
        op, total = end.operation.parent, producer(end.operands[0], "arith.addf")
        reduces = op.name != "linalg.generic" or "reduction" in str(op.attributes["iterator_types"])
        if reduces and total and body_of(op).arguments[-1] in total.operands:
            for term in filter(None, (producer(each, "arith.mulf") for each in total.operands)):
                term.fastmath = contraction_flag()


def _has_vectors(function: ir.OpView) -> bool:
    vectors = [(op, each.type) for op in ops_in(function) for each in op.results]
    vectors = [(op, type_) for op, type_ in vectors if isinstance(type_, ir.VectorType)]
    for op, type_ in vectors:
        if type_.scalable or math.prod(type_.shape) > _LARGEST_VECTOR:
            raise error_at(
                op,
                f"the schedule gives one thread a {type_}, and the limit is a fixed {_LARGEST_VECTOR} "
                "elements; tile this op further before it is vectorised",
            )
    return bool(vectors)


def _read(op: ir.OpView, read: IndexReader) -> None:
    type_, write, elements = op.result.type, IndexWriter(), list[ir.Value]()
    for point, width, inside in _runs(op, type_, read):
        if width > 1:
            run = vector.load(vector_of([width], type_.element_type), op.base, write.all(point))
            attributes.put(run.owner, "alignment", width * bytes_of(type_))
            elements += vector.ToElementsOp(run).results
        else:
            elements.append(_loaded(op, point, inside))
    replace(op, vector.from_elements(type_, elements))


def _loaded(op: ir.OpView, point: list[Index], inside: Index) -> ir.Value:
    def load() -> ir.Value:
        return memref.load(op.base, IndexWriter().all(point))

    if inside == 1:
        return load()
    return branch(IndexWriter().condition(inside), load, lambda: op.padding, op.padding.type)


def _write(op: ir.OpView, read: IndexReader) -> None:
    type_, write = op.operands[0].type, IndexWriter()
    elements = iter(vector.ToElementsOp(op.operands[0]).results)
    for point, width, inside in _runs(op, type_, read):
        if width > 1:
            run = vector.from_elements(
                vector_of([width], type_.element_type), list(itertools.islice(elements, width))
            )
            attributes.put(
                vector.StoreOp(run, op.base, write.all(point)), "alignment", width * bytes_of(type_)
            )
        else:
            with when(inside):
                memref.store(next(elements), op.base, write.all(point))
    replace(op)


def _runs(op: ir.OpView, type_: ir.VectorType, read: IndexReader) -> Iterator[tuple[list[Index], int, Index]]:
    """In the vector's order: a point of the memref, the length of the run there, and when it counts."""
    dims = [
        each.position if isinstance(each, ir.AffineDimExpr) else None
        for each in op.permutation_map.value.results
    ]
    origin, shape, view = list(map(read, op.indices)), read.shape(op.base), view_of(op.base, read)
    unsure = [dim for dim, sure in zip(dims, op.in_bounds, strict=True) if dim is not None and not sure.value]
    accesses = []
    for position in itertools.product(*map(range, type_.shape)):
        steps = {dim: step for dim, step in zip(dims, position, strict=True) if dim is not None}
        point = [start + steps.get(dim, 0) for dim, start in enumerate(origin)]
        inside = product(less(point[dim], shape[dim]) for dim in unsure)
        if op.mask:
            inside *= unknown(vector.extract(op.mask, [], [steps[dim] for dim in sorted(steps)]))
        accesses.append((point, inside))
    # A buffer of dynamic size may yet be padded, and one of i1 widened, which would move its rows.
    is_settled = view.buffer.type.has_static_shape and bits_of(type_) >= 8
    is_contiguous = dims[-1:] == [len(origin) - 1] and view.strides[-1] == 1
    width = ACCESS_BYTES // bytes_of(type_) if is_settled and is_contiguous else 1
    while width > 1 and (
        type_.shape[-1] % width
        or any(inside != 1 for _, inside in accesses)
        or any(view.address(point).content % width for point, _ in accesses[::width])
    ):
        width //= 2
    for point, inside in accesses[::width]:
        yield point, width, inside
