"""Keeping Snakemake's remarks on every job, and its echoes of reported failures, off the screen.

The profile's `quiet` hides what it can. `--quiet progress` would also end the events that move the progress
bar, and `--quiet all` would hide unforeseen errors. Most remarks carry no event, so a logger plugin too would
have to know them by their text, and every workflow in the environment would import it.
"""

import logging
from collections.abc import Callable

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.build.snakemake_patches.invocation import Invocation

_HIDDEN_EVENTS = {LogEvent.JOB_FINISHED, LogEvent.JOB_STARTED, LogEvent.PROGRESS, LogEvent.RESOURCES_INFO}
_HIDDEN_TEXTS = (
    ReportedFailure.__name__,
    "Assuming unrestricted shared filesystem",
    "At least one job did not complete successfully",
    "Building DAG of jobs",
    "Complete log(s)",
    "Elapsed time",
    "Exiting because a job execution failed",
    "Group jobs: inactive",
    "Handing over execution",
    "--keep-incomplete mode is set",
    "Select jobs to execute",
    "Using shell",
    "provenance/metadata",
    "potential jobs.",
)


def filter_log(invocation: Invocation, show_progress: Callable[[int, int], None]) -> None:
    """It drops only what it knows, so unforeseen errors get through."""

    def is_shown(record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.PROGRESS:
            show_progress(vars(record)["done"], vars(record)["total"])
        if event == LogEvent.RUN_INFO:  # The table of jobs, which is what a dry run is for.
            return not invocation.builds
        return event not in _HIDDEN_EVENTS and not any(text in str(record.msg) for text in _HIDDEN_TEXTS)

    logger.addFilter(is_shown)
