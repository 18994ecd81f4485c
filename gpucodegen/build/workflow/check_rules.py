"""What a check's two rules call: the one for each kernel, and the one that asks for them all."""

import json
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from gpucodegen.build.check import Check
from gpucodegen.build.messages.failure import ReportedFailure, errors_end_the_run
from gpucodegen.build.workflow.graph import Graph
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated


@dataclass
class CheckRules:
    """Nothing of the check is imported until one of its rules is asked for."""

    _graph: Graph
    _name: str
    _reads: tuple[str, ...]
    _function: str
    _summary: str | None
    _options_model: str | None
    _option_values: Any

    @property
    def file(self) -> str:
        return self._graph.file(f"{self._name}.json")

    @property
    def log(self) -> str:
        return self._graph.log(self._name)

    def files(self, _: Any, *, emulated_only: bool = False) -> list[str]:
        """The input of a rule that needs the result for every kernel."""
        return self._graph.wanted(self.check, emulated_only=emulated_only)

    def everything(self, wildcards: Any) -> list[str]:
        """The same, with a summary at the end of the run."""
        files = self.files(wildcards)
        if self._summarize not in self._graph.run.finish_hooks:
            self._graph.run.finish_hooks.append(self._summarize)
        return files

    def key(self, wildcards: Any) -> Any:
        return self._graph.marker(self._graph.folder(wildcards), [self.check])

    def run(self, wildcards: Any) -> None:
        afresh = self._graph.invocation.is_forced(f"{self._name}_kernel")
        self._graph.folder(wildcards).make(self.check, afresh=afresh)

    def conclude(self) -> None:
        """Fails unless every kernel has passed."""
        if not all(result.get("passed", True) for result in self._results().values()):
            raise ReportedFailure

    @cached_property
    def check(self) -> Check:
        values, options = self._option_values or {}, None
        with errors_end_the_run():
            if self._options_model:
                options = validated(resolve_name(self._options_model), values, f"config: {self._name}")
            elif values:
                raise UserError(f"config: {self._name}: this check has no options")
        return Check(self._name, self._function, self._reads, options)

    def _results(self) -> dict[str, dict[str, Any]]:
        """Only the current ones: a job may have failed, or never have had its turn."""
        return {
            folder.name: json.loads((folder.compilation.folder / self.check.outputs[0]).read_bytes())
            for folder in self._graph.batch.folders()
            if folder.is_current(self.check) and folder.is_complete()
        }

    def _summarize(self) -> str:
        results = self._results()
        if self._summary and results:
            return str(resolve_name(self._summary)(results))
        return f"{self._name}: {len(results) or 'no'} results"
