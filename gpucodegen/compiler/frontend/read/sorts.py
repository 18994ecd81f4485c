"""Reading the casts that decompose/keyed_sorts.py leaves for sorts."""

from mlir import ir

from gpucodegen.compiler.frontend.decompose.keyed_sorts import IN_RUNS, SELECTED
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.frontend.read.scope import Scope
from gpucodegen.compiler.frontend.rewrite.workgroup_sort import WorkgroupSort
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.symbolic.index import Index


def is_sort(op: ir.OpView) -> bool:
    return IN_RUNS in op.attributes or SELECTED in op.attributes


def read_sort(op: ir.OpView, scope: Scope) -> list[Node]:
    keys, *tensors = map(scope.node, op.operands)
    facts = attributes.get(op, IN_RUNS if IN_RUNS in op.attributes else SELECTED)
    sort = WorkgroupSort(axis := facts["axis"], source_name(op.location))
    if keys.shape[axis].bounds[1] <= 1 or keys.size == 0:
        return tensors
    if IN_RUNS in op.attributes:
        return sort.in_runs(keys, tensors, facts["run"])
    return sort.first(Index.of(op.results[0].type.shape[axis]), keys, tensors, facts["group"])
