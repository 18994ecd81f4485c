"""Runs named steps, stages and upstream passes on a file. It loads MLIR, so it runs in a worker."""

import re

from mlir import ir
from mlir.passmanager import PassManager

from gpucodegen.build.in_process import run_stage
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.edited import parse_edited, require_valid
from gpucodegen.compiler.ir.module import fresh_context, load_dialects
from gpucodegen.compiler.stages.per_dispatch import DIALECTS
from gpucodegen.compiler.stages.steps import on_module, run_on_module
from gpucodegen.compiler.stages.table import EVERY_STAGE, SOURCE, Stage
from gpucodegen.errors import CompileError, UserError
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import Job
from gpucodegen.formats.target import Target
from gpucodegen.tools.inspection.lookup import did_you_mean
from gpucodegen.tools.inspection.steps.registry import Entry, registered_steps
from gpucodegen.tools.inspection.steps.snapshots import text_of

# Those from MLIR to MLIR.
_STAGES = {
    stage.name: (stage, output)
    for stage in EVERY_STAGE
    for output in stage.outputs
    if output.endswith(".mlir") and output != SOURCE
}
_LATER_DIALECTS = ("func", "llvm", "math", "nvvm", "rocdl", "ub")


def apply(name: str, text: bytes, target: Target | None, options: Options) -> bytes:
    """`name` is a stage's, a step's, or else anything that mlir-opt takes inside `builtin.module(...)`."""
    if name in _STAGES:
        return _run_stage(name, text, target, options)
    steps = registered_steps()
    with fresh_context():
        module = parse_edited(text)
        if entry := steps.get(name.replace("-", "_")):
            _run_step(name, entry, module, target, options)
        else:
            _run_upstream(name, module, [*_STAGES, *steps])
        return text_of(module)


def input_of(name: str) -> str | None:
    """The file that the stage of this name, or of this step, starts from."""
    entry = registered_steps().get(name.replace("-", "_"))
    stage: Stage | None = _STAGES.get(entry.stage if entry else name, (None, ""))[0]
    return stage.inputs[0] if stage else None


def _run_stage(name: str, text: bytes, target: Target | None, options: Options) -> bytes:
    stage, output = _STAGES[name]
    _require_target(name, stage.uses_target, target)
    if stage.inputs[0] != SOURCE:  # Import reads more than MLIR itself does, and tells its own errors.
        require_valid(stage.inputs[0], text)
    return run_stage(stage, {stage.inputs[0]: text}, target, options)[output]


def _run_step(name: str, entry: Entry, module: ir.Module, target: Target | None, options: Options) -> None:
    _require_target(name, entry.step.needs_target, target)
    if attributes.PLAN not in module.operation.attributes:
        raise UserError(f"{name} is a step of the {entry.stage} stage, which starts from {input_of(name)}")
    load_dialects(*DIALECTS, *_LATER_DIALECTS)
    job = Job({}, target, options)  # type: ignore[arg-type]
    is_configured = any(attributes.CONFIG in op.attributes for op in module.body.operations)
    if is_configured or entry.step.scope is on_module:
        run_on_module([entry.step], module, job)
    else:
        for dispatch in dispatches_of(module):
            entry.step.run_on(dispatch, job)


def _run_upstream(name: str, module: ir.Module, own: list[str]) -> None:
    try:
        manager = _pass_manager(name)
    except ValueError as error:
        if "does not refer to a registered pass" not in str(error):
            raise UserError(f"{name}: {str(error).strip().splitlines()[0]}") from None
        near = did_you_mean(name.replace("-", "_"), own) or "; `gpucodegen opt --list` has the steps"
        raise UserError(f"{name}: no such stage, step or upstream pass{near}") from None
    try:
        manager.run(module.operation)
    except ir.MLIRError as error:
        reasons = "; ".join(each.message for each in error.error_diagnostics)
        raise CompileError(f"{name} failed: {reasons or 'it gave no reason'}") from None


def _pass_manager(pipeline: str) -> PassManager:
    """A pass that runs on functions is nested, as mlir-opt would."""
    try:
        return PassManager.parse(f"builtin.module({pipeline})")
    except ValueError as error:
        if not (anchor := re.search(r"restricted to '([\w.]+)'", str(error))):
            raise
        return PassManager.parse(f"builtin.module({anchor[1]}({pipeline}))")


def _require_target(name: str, is_needed: bool, target: Target | None) -> None:
    if is_needed and target is None:
        raise UserError(f"{name} depends on the chip; give one with --target")
