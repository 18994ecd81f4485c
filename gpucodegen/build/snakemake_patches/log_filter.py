"""Keeping Snakemake's remarks on every job, and its echoes of reported failures, off the screen."""

import logging

from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.build.messages.progress import ProgressBar

_QUIET_EVENTS = {"group_error", "job_error", "job_finished", "job_started", "progress", "resources_info"}
_QUIET_MESSAGES = (
    ReportedFailure.__name__,
    "Assuming unrestricted shared filesystem",
    "At least one job did not complete successfully",
    "Building DAG of jobs",
    "Complete log(s)",
    "Elapsed time",
    "Exiting because a job execution failed",
    "Group jobs: inactive",
    "Handing over execution",
    "Job failed, going on with independent jobs",
    "--keep-incomplete mode is set",
    "Removing output files of failed job",
    "Select jobs to execute",
    "Using shell",
    "jobs have missing provenance/metadata",
    "potential jobs.",
)


class LogFilter(logging.Filter):
    """It drops only what it knows, so unforeseen errors get through."""

    def __init__(self, bar: ProgressBar) -> None:
        super().__init__()
        self._bar = bar
        self.quiet_events = set(_QUIET_EVENTS)
        self.quiet_messages = set(_QUIET_MESSAGES)

    def filter(self, record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == "progress":
            self._bar.show(vars(record)["done"], vars(record)["total"])
        if record.levelno <= logging.DEBUG and not event:
            return False
        return event not in self.quiet_events and not any(
            text in str(record.msg) for text in self.quiet_messages
        )
