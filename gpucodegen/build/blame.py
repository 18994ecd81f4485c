"""What a failure says when the stage was given something that the user has edited."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from gpucodegen.build.failure import StageCrash, StageFailure
from gpucodegen.build.worker import Worker
from gpucodegen.errors import CompileError
from gpucodegen.model.stage import Files
from gpucodegen.stages.table import Stage


def blaming_edits(
    failure: StageFailure, stage: Stage, inputs: Files, edits: Mapping[str, Path], worker: Worker
) -> StageFailure:
    """`edits` has, for each edited file before this stage, the path at which the user edits it."""
    if not edits:
        return failure
    listed = ", ".join(map(str, edits.values()))
    if not isinstance(failure, StageCrash):
        return StageFailure(f"{failure}\n  It was built from your {listed}", failure.output)
    for name in edits.keys() & inputs.keys():
        error = worker.run(partial(_require_valid, name, inputs[name]))[0] if worker.is_ready() else None
        if isinstance(error, CompileError) and isinstance(error.where, tuple):
            return StageFailure("{}:{}:{}: {}".format(edits[name], *error.where, error.message))
    message = f"{listed}: the {stage.name} stage cannot go on from this edit\n{failure.details}"
    return StageFailure(message, failure.output)


def _require_valid(name: str, content: bytes) -> Files:
    """Looks the function up by name, so that only the worker loads MLIR."""
    resolve_name("gpucodegen.ir.edited:require_valid")(name, content)
    return {}
