"""Work for the end of a run. Unlike a rule's body, it is done even if some kernels have failed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

from gpucodegen.build.messages.failure import errors_end_the_run
from gpucodegen.build.workflow.check_rules import CheckRules
from gpucodegen.build.workflow.graph import Graph
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated


@dataclass
class FinishHook:
    _graph: Graph
    _checks: Mapping[str, CheckRules]
    _name: str
    _function: str
    _options_model: str
    _option_values: Any
    _is_begun: bool = False

    @cached_property
    def options(self) -> Any:
        with errors_end_the_run():
            model = resolve_name(self._options_model)
            return validated(model, self._option_values or {}, f"config: {self._name}")

    def begin(self, _: Any) -> list[str]:
        """An input of the rule that asks for it."""
        if not self._is_begun:
            self._is_begun = True
            checks = {name: rules.check for name, rules in self._checks.items()}
            self._graph.run.finish_hooks.append(partial(self._run, checks, self.options))
        return []

    def _run(self, *arguments: object) -> str:
        try:
            return str(resolve_name(self._function)(self._graph.batch, *arguments))
        except (UserError, OSError, KeyboardInterrupt) as error:
            self._graph.run.failed_outside_the_graph = True
            return f"{self._name}: not written: {str(error) or 'interrupted'}"
