"""The pipelines that are never tried: only a schedule or a routine in the source chooses one."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.resources import exceeded_limit
from gpucodegen.compiler.ir.directions import ROUTINE, SCHEDULED
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.pipelines.directed.routine import Default
from gpucodegen.compiler.pipelines.directed.transform_dialect import TransformDialect
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_BY_MARK: dict[str, Pipeline] = {SCHEDULED: TransformDialect(), ROUTINE: Default()}
_NEEDS = {"transform_dialect": "a schedule", "default": f"an op with {ROUTINE}"}
DIRECTED = tuple(_BY_MARK.values())


def _foreign(pipeline: Pipeline, target: Target) -> Rejection | None:
    lacks_routines = isinstance(pipeline, Default) and not target.traits.takes_routines
    if lacks_routines or pipeline.processor != target.traits.processor:
        return Rejection(f"{target.name} does not take {_NEEDS[pipeline.name]}; remove that from the source")
    return None


def directed_config(dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | None:
    """None if the choice is left to selection."""
    pipeline = next((each for mark, each in _BY_MARK.items() if mark in dispatch.function.attributes), None)
    if pipeline is None:
        if tuning.pipeline in _NEEDS:
            needed = _NEEDS[tuning.pipeline]
            raise error_at(
                dispatch.function, f"{tuning.pipeline} cannot take {dispatch.name} without {needed}"
            )
        return None
    outcome = _foreign(pipeline, target) or pipeline.configure(dispatch, target, tuning)
    if isinstance(outcome, LoweringConfig):
        chosen = outcome.model_dump()
        if ignored := next((key for key, value in tuning.given().items() if chosen[key] != value), None):
            outcome = Rejection(f"its {ignored} is settled by {_NEEDS[pipeline.name]}")
        elif limit := exceeded_limit((1, 1, 1), outcome.threads, 0, target):
            outcome = Rejection(
                f"it needs {limit}; tune it to fewer threads, which then take several iterations each"
            )
        else:
            return outcome
    raise error_at(dispatch.function, f"{pipeline.name} cannot take {dispatch.name}: {outcome.reason}")
