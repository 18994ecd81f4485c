"""Reading how Snakemake was started. Of all this, it documents only `workflow.cores` for a Snakefile."""

from pathlib import Path
from typing import Any


class Invocation:
    """Snakemake reads the Snakefile before it chooses an executor, so ask a property in an input function."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.is_module: bool = len(workflow.modifier_stack) > 1
        self.is_main_process: bool = workflow.is_main_process
        self.is_verbose: bool = workflow.output_settings.verbose
        self.config_files: list[Path] = list(map(Path, workflow.config_settings.configfiles))
        self.config_flags: set[str] = set(workflow.config_settings.config)  # The keys that --config sets.

    @property
    def cores(self) -> int:
        return int(self._workflow.cores)

    @property
    def builds(self) -> bool:
        """Whether this process is in charge of jobs that really run: not in --dry-run, --dag and the like."""
        return self._schedules and not self._workflow.dryrun and not self._workflow.touch

    @property
    def is_local(self) -> bool:
        """Whether this process has an executor, and one that keeps to this machine."""
        return self._workflow.executor_plugin is not None and self._workflow.local_exec

    @property
    def uses_a_shell(self) -> bool:
        """Whether Snakemake starts each job by a command line, with the wildcards pasted into it."""
        return self.builds and not (self.is_local and self._workflow.use_threads)

    @property
    def may_leave_out_jobs(self) -> bool:
        """Whether the graph can do without the jobs that are current, and those that the store has done."""
        flags = self._workflow.dag_settings
        picks_jobs = flags.forceall or flags.forcerun or flags.until or flags.omit_from or flags.batch
        return self._schedules and not picks_jobs and not self.is_module

    def is_forced(self, rule: str) -> bool:
        flags = self._workflow.dag_settings
        return bool(flags.forceall or rule in flags.forcerun)

    @property
    def _schedules(self) -> bool:
        return self.is_main_process and self._workflow.executor_plugin is not None
