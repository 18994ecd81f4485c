"""Stage 0: parse, inline, normalise and fuse, and split each public function into dispatches."""

import json

from mlir import ir

from gpucodegen.analysis.packing import mark_packing, packing_ops
from gpucodegen.errors import CompileError
from gpucodegen.frontend.demotion import demote
from gpucodegen.frontend.directions import Directions
from gpucodegen.frontend.exactness import exact_folding, keep_double_roundings
from gpucodegen.frontend.host import split_into_dispatches
from gpucodegen.frontend.read_function import read_function
from gpucodegen.frontend.source import name_ops, normalize, parse, public_functions
from gpucodegen.ir import attributes
from gpucodegen.ir.cleanup import fold
from gpucodegen.ir.module import fresh_context, load_dialects, printed, source_name
from gpucodegen.ir.walk import name_of, ops_in
from gpucodegen.model.stage import Files, Job
from gpucodegen.stages.watching import watched


def run(job: Job) -> Files:
    with fresh_context():
        with watched("parse", lambda: source):
            source: ir.Module = parse(job.inputs["source.mlir"])
            positions = name_ops(source)
        try:
            files = _import(source, job)
        except CompileError as error:
            # A failed stage leaves no locations.json to look the name up in.
            raise CompileError(error.message, positions.get(str(error.where)) or error.where) from None
    return {**files, "locations.json": json.dumps({"format": 1, "ops": positions}).encode() + b"\n"}


def _import(source: ir.Module, job: Job) -> Files:
    load_dialects("affine", "arith", "cf", "func", "linalg", "math", "memref", "scf", "tensor")
    directions = Directions(source, job.inputs)
    op_names = {source_name(op.location): name_of(op) for op in ops_in(source.operation)}
    packing = packing_ops(source)
    with watched("normalize", lambda: source), exact_folding(source.operation):
        normalize(source)
    module = ir.Module.create()
    plans, files, prefixes = [], dict[str, bytes](), dict[str, bool]()
    with watched("split_into_dispatches", lambda: module), ir.InsertionPoint(module.body):
        for function in public_functions(source):
            demoted = demote(function, job.options)
            graph = read_function(function, op_names)
            plan, constants = split_into_dispatches(graph, prefixes, job.options)
            plans.append({**plan, "demoted": demoted} if demoted else plan)
            files |= constants
    attributes.put(module.operation, attributes.PLAN, plans)
    if redivided := [prefix for prefix, is_redivided in prefixes.items() if is_redivided]:
        attributes.put(module.operation, attributes.REDIVIDED, redivided)
    mark_packing(module, packing)
    with watched("fold", lambda: module):
        fold(module.operation)
        keep_double_roundings(module.operation)
    directions.write_to(module)
    return {"0-import.mlir": printed(module), **files}
