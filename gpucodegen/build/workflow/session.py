"""One run of Snakemake, as the build sees it."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from snakemake.logging import logger

from gpucodegen.build.batch import Batch
from gpucodegen.build.messages.fallbacks import fallback_lines
from gpucodegen.build.snakemake_patches.log_filter import LogFilter
from gpucodegen.build.snakemake_patches.scheduling import keep_cost_linear, start_jobs_early

_GROUP = "kernels"  # As the rules name it.
_SLOW_PATH = (
    "warning: each of gpucodegen's jobs will start a Snakemake of its own, which is about 50 times slower; "
    "pass --force-use-threads, or add `force-use-threads: true` to your profile"
)
# Python's default of 700 has it search Snakemake's graph for cycles over and over.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Session:
    """Snakemake reads the Snakefile before it says what it will do, so ask only from input functions."""

    def __init__(self, workflow: Any, batch: Batch) -> None:
        self._workflow = workflow
        self._batch = batch
        self._begun = False
        self.failed_outside_the_graph = False
        self.is_module = len(workflow.modifier_stack) > 1
        self.closing_words: list[Callable[[], str]] = []
        self._filter = LogFilter(batch.report.bar)
        if not self.is_module:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            if workflow.is_main_process and not workflow.output_settings.verbose:
                logger.addFilter(self._filter)
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)
        atexit.register(batch.services.workers.close)

    @property
    def is_main_process(self) -> bool:
        return bool(self._workflow.is_main_process)

    @property
    def builds(self) -> bool:
        """Whether this process is in charge of jobs that really run: not in --dry-run, --dag and the like."""
        return self._schedules and not self._workflow.dryrun and not self._workflow.touch

    @property
    def may_leave_out_jobs(self) -> bool:
        """Whether the graph can do without the jobs that are current, and those that the store has done."""
        settings = self._workflow.dag_settings
        steered = settings.forceall or settings.forcerun or settings.until or settings.omit_from
        return self._schedules and not (steered or settings.batch or self.is_module)

    @property
    def uses_a_shell(self) -> bool:
        """Whether Snakemake starts each job by a command line, with the wildcards pasted into it."""
        return self.builds and (self._workflow.non_local_exec or not self._workflow.use_threads)

    def is_forced(self, rule: str) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forceall or rule in settings.forcerun)

    def begin(self) -> None:
        """Does its work once, before the first job."""
        if self._begun:
            return
        self._begun = True
        workflow = self._workflow
        if not self.is_main_process:
            # A cluster job gets no profile. It would start a Snakemake for each job of its group, or under
            # SLURM for each kernel, and stop at the first bad kernel.
            workflow.execution_settings.use_threads = workflow.execution_settings.keep_going = True
            workflow.group_settings.group_components = {_GROUP: sys.maxsize}
            self._batch.report.write_journal(self._batch.journals)
        elif self.builds:
            self._batch.start()
            atexit.register(self._close)
            self._filter.quiet_messages.add("Job stats")
            if workflow.non_local_exec:
                self._filter.quiet_events -= {"group_error", "job_error"}  # They name the cluster's logs.
            elif not workflow.use_threads:
                self._batch.report.say_once(_SLOW_PATH)
            elif not self.is_module:
                self._batch.services.workers.keep_to(workflow.cores)
                start_jobs_early(workflow)
        if workflow.executor_plugin and workflow.local_exec and not self.is_module:
            keep_cost_linear(workflow)

    @property
    def _schedules(self) -> bool:
        return self.is_main_process and self._workflow.executor_plugin is not None

    def _interrupt(self, *_: object) -> NoReturn:
        self._batch.services.workers.interrupt()
        raise KeyboardInterrupt

    def _close(self) -> None:
        """Snakemake's own hooks do not run when there is nothing to do, or for a module."""
        report = self._batch.report
        report.bar.close()
        with suppress(OSError):
            report.read_journals(self._batch.journals)
        for words in self.closing_words:
            print(words(), flush=True)
        fallbacks = fallback_lines(self._batch.out, report.whole_folders)
        print(*fallbacks, report.summary(), sep="\n", file=sys.stderr, flush=True)
        if self.failed_outside_the_graph:
            os._exit(1)
