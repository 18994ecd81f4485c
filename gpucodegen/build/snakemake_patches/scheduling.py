"""What Snakemake's scheduler needs for jobs of a few milliseconds, and has no flag for."""

from collections import UserList
from collections.abc import Callable
from functools import cached_property
from typing import Any

from snakemake.scheduling.job_scheduler import JobScheduler

_SPARE_THREADS = 5  # What Snakemake's local executor has beyond one for each core.
_REMAINING_JOBS = JobScheduler.remaining_jobs


def keep_cost_linear(workflow: Any) -> None:
    """Each of these two would make the scheduler's time grow with the square of the number of jobs."""
    # The rate limit starts a timer after each job, which starts another for as long as any job waits.
    workflow.scheduling_settings.max_jobs_per_timespan = None
    # All remaining jobs are listed after each job, for a scheduler that does not look at them.
    JobScheduler.remaining_jobs = property(lambda self: _OnDemand(lambda: _REMAINING_JOBS.fget(self)))


def start_jobs_early(workflow: Any) -> None:
    """A few more jobs than workers, so that none idles while Snakemake winds one up and chooses the next."""
    workflow.global_resources["_cores"] = workflow.cores + _SPARE_THREADS


class _OnDemand(UserList[Any]):
    def __init__(self, make: Callable[[], list[Any]]) -> None:
        self._make = make

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return self._make()
