"""The launch plan that an intermediate carries, read without the help of the launch stage."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, cast

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed, printed
from gpucodegen.compiler.ir.walk import functions_with
from gpucodegen.compiler.stages.launch import launch_plan
from gpucodegen.compiler.stages.table import LAUNCH
from gpucodegen.compiler.targets.usage import Usage
from gpucodegen.errors import UserError
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch, LaunchPlan, format_of
from gpucodegen.tools.bisect.trial import Trial
from gpucodegen.verify.checks.dispatches import CONFIGURED
from gpucodegen.verify.sizes import choose_sizes

# Until the distribute stage, a function has no threads and loops over its workgroups itself.
_UNLAUNCHED = {"grid": [1, 1, 1], "block": [1, 1, 1], "shared_bytes": 0}
_UNCONFIGURED = {"pipeline": "none"}


class DamagedPlan(UserError):
    """An intermediate's plan does not fit the source, or its own functions."""


class StagedFolder(BuiltFolder):
    """The built folder, with an intermediate's plan in place of launch.json."""

    def __init__(self, trial: Trial, text: bytes, *, as_configured: bool = False) -> None:
        """With `as_configured`, the intermediate also stands for 1-configure.mlir."""
        self.path, self.plan = trial.folder, _plan_in(text, trial)
        self._replaced = {CONFIGURED: text} if as_configured else {}

    def damaged(self, problem: str) -> UserError:
        return DamagedPlan(problem.replace(LAUNCH, "its plan"))

    def read_bytes(self, name: str) -> bytes:
        return self._replaced.get(name) or super().read_bytes(name)


def completed(trial: Trial, file: str) -> Trial:
    """With the sizes and the liberties of the most finished file, which has every variant."""
    text = (trial.folder / file).read_bytes()
    folder = StagedFolder(trial, text)
    functions = [] if trial.inputs else folder.plan["functions"]
    sizes = {each["name"]: choose_sizes(each, folder, trial.seed) for each in functions}
    with parsed(text) as module:
        for function in _dispatches(module):
            for name, default in ((attributes.LAUNCH, _UNLAUNCHED), (attributes.CONFIG, _UNCONFIGURED)):
                attributes.put(function, name, _attribute(function, name, default))
        described = launch_plan(printed(module), trial.target, defaultdict(lambda: Usage(0, 0)))["dispatches"]
    launching = Dispatch.__required_keys__ - {"pipeline"} | {"tensor_maps"}
    liberties = {
        each["name"]: {key: to for key, to in each.items() if key not in launching} for each in described
    }
    return replace(trial, sizes=sizes, liberties=liberties)


def _plan_in(text: bytes, trial: Trial) -> LaunchPlan:
    with parsed(text) as module:
        functions = attributes.get(module.operation, attributes.PLAN)
        dispatches = [_dispatch(function, trial) for function in _dispatches(module)]
    widest = max((dispatch["block"][0] for dispatch in dispatches), default=1)
    return LaunchPlan(
        format=format_of(functions),
        target=trial.target.name,
        max_grid=list(trial.target.grid_limit(widest)),
        functions=functions,
        dispatches=dispatches,
    )


def _dispatches(module: Any) -> list[Any]:
    """Before distribute, those are all the functions. After it, there may be helpers too."""
    launched = list(functions_with(attributes.LAUNCH, module.operation))
    return launched or [op for op in module.body.operations if op.operation.name == "func.func"]


def _dispatch(function: Any, trial: Trial) -> Dispatch:
    name, launch = function.sym_name.value, _attribute(function, attributes.LAUNCH, _UNLAUNCHED)
    dynamic = launch["shared_bytes"] if trial.target.traits.shared_memory_is_dynamic else 0
    usage = {"dynamic_shared_bytes": dynamic, "registers": 0, "spill_bytes": 0}
    return cast(Dispatch, {"name": name, **_UNCONFIGURED, **trial.liberties.get(name, {}), **launch, **usage})


def _attribute(function: Any, name: str, default: dict[str, Any]) -> dict[str, Any]:
    return default | (attributes.get(function, name) if name in function.attributes else {})
