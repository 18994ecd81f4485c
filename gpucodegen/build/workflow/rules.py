"""What the Snakefile and the rules under workflow/rules/ call, as `build`."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.inputs.config import load_settings
from gpucodegen.build.inputs.yaml_files import read_yaml
from gpucodegen.build.messages.failure import ReportedFailure, errors_end_the_run
from gpucodegen.build.programs import runnable_stages
from gpucodegen.build.project import COMPILING_RULES, optional_rule_files
from gpucodegen.build.snakemake_patches.invocation import Invocation
from gpucodegen.build.workflow.check_rules import CheckRules
from gpucodegen.build.workflow.finish_hook import FinishHook
from gpucodegen.build.workflow.graph import Graph
from gpucodegen.build.workflow.run import Run
from gpucodegen.compiler.stages.table import COMMON, stage_named
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated

# `gpucodegen build` runs Snakemake in a folder of its own, and passes the user's under this key.
USER_FOLDER = "user_folder"


class Build:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        base = Path(config.get(USER_FOLDER, ""))
        self._config, self._invocation = config, Invocation(workflow)
        values = {key: value for key, value in config.items() if key != USER_FOLDER}
        with errors_end_the_run():
            self._batch = Batch(load_settings(*_config_layers(self._invocation, values)), base)
            out = Path(os.path.relpath(self._batch.out.resolve())) if base.parts else self._batch.out
        self._graph = Graph(self._batch, Run(workflow, self._invocation, self._batch), self._invocation, out)
        self._checks: dict[str, CheckRules] = {}
        self.file = self._graph.file
        self.log = self._graph.log

    def rule_files(self) -> list[str]:
        names = (*COMPILING_RULES[self._batch.settings.job_per], *optional_rule_files())
        return [f"workflow/rules/{name}.smk" for name in names]

    def targets(self, vendor: str | None = None) -> str:
        """A constraint on the wildcard {target}."""
        names = (name for name, target in self._batch.targets.items() if vendor in (None, target.vendor))
        return "|".join(map(re.escape, names))

    def everything(self, _: Any) -> list[str]:
        """The input of the main job."""
        return self._graph.wanted()

    def key(self, stage: str | None = None) -> Callable[[Any], Any]:
        """An input that is newer than a job's files exactly when its key has changed; or any stage's has."""

        def marker(wildcards: Any) -> Any:
            folder = self._graph.folder(wildcards)
            vendor = folder.compilation.target.vendor
            return self._graph.marker(folder, [stage_named(stage, vendor)] if stage else folder.stages)

        return marker

    def back_end_files(self, wildcards: Any) -> list[str]:
        """The files of the stages after address, as far as this machine can make them."""
        target = self._batch.targets[wildcards.target]
        stages = runnable_stages(target)[len(COMMON) : -1]
        return [self.file(name).format(**wildcards) for stage in stages for name in stage.outputs]

    def run(self, stage: str, wildcards: Any) -> None:
        folder = self._graph.folder(wildcards)
        vendor = folder.compilation.target.vendor
        folder.make(stage_named(stage, vendor), afresh=self._invocation.is_forced(stage))

    def run_every_stage(self, rule: str, wildcards: Any) -> None:
        self._graph.folder(wildcards).complete(afresh=self._invocation.is_forced(rule))

    def check(
        self,
        name: str,
        *,
        reads: Sequence[str],
        run: str,
        summary: str | None = None,
        options: str | None = None,
    ) -> CheckRules:
        """Declare a check, whose functions and model of options are each given as "module:name"."""
        values = self._config.get(name)
        self._checks[name] = CheckRules(self._graph, name, tuple(reads), run, summary, options, values)
        return self._checks[name]

    def finale(self, name: str, *, run: str, options: str) -> FinishHook:
        """Declare `run(batch, checks, options) -> str`, for the end of a run. The text is printed."""
        return FinishHook(self._graph, self._checks, name, run, options, self._config.get(name))

    def call(self, function: str, name: str, options: str) -> None:
        """Run `function(batch, options)`, with the options from the config key `name`."""
        try:
            values = validated(resolve_name(options), self._config.get(name) or {}, f"config: {name}")
            self._batch.services.workers.keep_to(self._invocation.cores)
            resolve_name(function)(self._batch, values)
        except (UserError, OSError) as error:
            self._batch.reporter.say_once(str(error))
            raise ReportedFailure from None


def _config_layers(invocation: Invocation, values: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Snakemake has merged --configfile and --config; part them again, so that errors name the right one."""
    for file in () if invocation.is_module else invocation.config_files:
        read_yaml(file)  # Snakemake takes the last of a repeated key in silence.
    files, flags = ", ".join(map(str, invocation.config_files)) or "config", invocation.config_flags
    yield files, {key: value for key, value in values.items() if key not in flags}
    yield "--config", {key: value for key, value in values.items() if key in flags}
