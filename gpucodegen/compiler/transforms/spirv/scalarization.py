"""Scalarisation: one op for each element, so that only loads and stores are left with vectors.

    arith.addf %a, %b : vector<2xf32>   ->   vector.from_elements (%a[0] + %b[0]), (%a[1] + %b[1])

SPIR-V's vectors end at four, and GPUs compute in scalars anyway. Loops and branches carry elements too.
Ops that only move elements are left for the canonicaliser to see through.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import islice, product
from math import prod

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.ir.build import attributes_of, before, compare, create, index_constant
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace, terminator
from gpucodegen.compiler.transforms.llvm.elements import elements_of, is_vector, joined, repacked, scalarized


def scalarize_vectors(module: ir.Module) -> None:
    for op in ops_in(module.operation, "scf.for", "scf.if", "scf.while"):
        if any(map(is_vector, (*op.operands, *op.results))):
            _carry_elements(op)
    for op in ops_in(module.operation):
        name = name_of(op)
        is_elementwise = name.startswith(("arith.", "math.")) and op.operands and is_vector(op.results[0])
        if scalarize := scalarized if is_elementwise else _SCALARIZATIONS.get(name):
            with before(op):
                replace(op, *scalarize(op))


def _bitcast(op: ir.OpView) -> list[ir.Value]:
    return [joined(op.result.type, repacked(elements_of(op.source), element_of(op.result.type)))]


def _fma(op: ir.OpView) -> list[ir.Value]:
    """Fused where the device fuses, like any sum of products."""
    loose = {"fastmath": contraction_flag()}
    rows = zip(*map(elements_of, op.operands), strict=True)
    return [joined(op.result.type, [arith.addf(arith.mulf(a, b, **loose), c, **loose) for a, b, c in rows])]


def _reduction(op: ir.OpView) -> list[ir.Value]:
    name, (source, *start) = combiner_of(op).op, op.operands
    return [reduce(lambda x, y: create(name, [x, y], x.type), [*start, *elements_of(source)])]


def _mask(op: ir.OpView) -> list[ir.Value]:
    shape = op.result.type.shape
    axes = [
        [compare("slt", index_constant(n), bound) for n in range(size)]
        for size, bound in zip(shape, op.operands, strict=True)
    ]
    return [joined(op.result.type, [reduce(arith.andi, inside) for inside in product(*axes)])]


_SCALARIZATIONS: dict[str, Callable[[ir.OpView], list[ir.Value]]] = {
    "vector.bitcast": _bitcast,
    "vector.create_mask": _mask,
    "vector.fma": _fma,
    "vector.reduction": _reduction,
    "vector.step": lambda op: [joined(op.result.type, list(map(index_constant, range(_count(op.result)))))],
    "vector.to_elements": lambda op: elements_of(op.source),
}


def _carry_elements(op: ir.OpView) -> None:
    """Replace a loop or a branch by one that has the elements of its vectors as operands and results."""
    with before(op):
        operands, results = _flat(op.operands), _flat_types(op.results)
        new = ir.Operation.create(name_of(op), results, operands, attributes_of(op), regions=len(op.regions))
        rebind(op.results, _regrouped(op.results, new.results))
    for old_region, region in zip(op.regions, new.regions, strict=True):
        for block in list(old_region.blocks):
            block.append_to(region)
            _take_elements(block, op.location)
    op.operation.erase()


def _take_elements(block: ir.Block, location: ir.Location) -> None:
    old = list(block.arguments)
    new = [block.add_argument(type_, location) for type_ in _flat_types(old)]
    with ir.InsertionPoint.at_block_begin(block), location:
        rebind(old, _regrouped(old, new))
    for _ in old:
        block.erase_argument(0)
    with before(last := terminator(block)):
        ir.Operation.create(name_of(last), [], _flat(last.operands))
    last.operation.erase()


def _flat(values: Iterable[ir.Value]) -> list[ir.Value]:
    return [element for value in values for element in elements_of(value)]


def _flat_types(values: Iterable[ir.Value]) -> list[ir.Type]:
    return [element_of(value.type) for value in values for _ in range(_count(value))]


def _regrouped(models: Iterable[ir.Value], elements: Iterable[ir.Value]) -> list[ir.Value]:
    rest = iter(elements)
    return [joined(model.type, list(islice(rest, _count(model)))) for model in models]


def _count(value: ir.Value) -> int:
    return prod(value.type.shape) if is_vector(value) else 1
