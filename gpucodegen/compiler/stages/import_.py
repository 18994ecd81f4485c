"""Stage 0: parse, inline, normalise and fuse, and split each public function into dispatches."""

import json

from mlir import ir

from gpucodegen.compiler.analysis.packing import mark_packing, packing_ops
from gpucodegen.compiler.frontend.outline.launch_plan import split_into_dispatches
from gpucodegen.compiler.frontend.outline.names import DispatchNames
from gpucodegen.compiler.frontend.read.function import read_function
from gpucodegen.compiler.frontend.source.demotion import demote
from gpucodegen.compiler.frontend.source.directions import Directions
from gpucodegen.compiler.frontend.source.exactness import exact_folding, keep_double_roundings
from gpucodegen.compiler.frontend.source.normalize import name_ops, normalize, parse, public_functions
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.cleanup import fold
from gpucodegen.compiler.ir.module import fresh_context, load_dialects, printed, source_name
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.stages.watching import watched
from gpucodegen.errors import CompileError
from gpucodegen.formats.stage import Files, Job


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
        normalize(source, job.options)
    module = ir.Module.create()
    plans, files, prefixes = [], dict[str, bytes](), set[str]()
    with watched("split_into_dispatches", lambda: module), ir.InsertionPoint(module.body):
        for function in public_functions(source):
            demoted = demote(function, job.options)
            graph = read_function(function, op_names, job.options)
            names = DispatchNames(function.sym_name.value, prefixes)
            prefixes.add(names.prefix)
            plan, constants = split_into_dispatches(graph, names, job.options)
            plans.append({**plan, "demoted": demoted} if demoted else plan)
            files |= constants
    attributes.put(module.operation, attributes.PLAN, plans)
    mark_packing(module, packing)
    with watched("fold", lambda: module):
        fold(module.operation)
        keep_double_roundings(module.operation)
    directions.write_to(module)
    return {"0-import.mlir": printed(module), **files}
