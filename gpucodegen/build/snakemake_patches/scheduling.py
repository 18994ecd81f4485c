"""Fitting Snakemake's scheduler to thousands of jobs that each take a few milliseconds."""

import sys
from collections import UserList
from collections.abc import Callable
from functools import cached_property
from typing import Any

from snakemake.scheduling.job_scheduler import JobScheduler

_GROUP = "kernels"  # As the rules name it.
_SPARE_THREADS = 5  # What Snakemake's local executor has beyond one for each core.
_REMAINING_JOBS = JobScheduler.remaining_jobs


def drop_rate_limit(workflow: Any) -> None:
    """The limit starts a timer after each job, which starts another for as long as any job waits.

    So its cost grows with the square of the number of jobs. No value of --max-jobs-per-timespan is "none".
    """
    workflow.scheduling_settings.max_jobs_per_timespan = None


def list_remaining_jobs_lazily() -> None:
    """Snakemake lists all remaining jobs after each job, for a greedy scheduler that never looks at them.

    A scheduler plugin could not prevent that, since it is handed the finished list.
    """
    JobScheduler.remaining_jobs = property(lambda self: _LazyList(lambda: _REMAINING_JOBS.fget(self)))


def start_jobs_early(workflow: Any) -> None:
    """Run a few more jobs than there are workers, so that none idles while Snakemake chooses the next.

    A larger --cores would mean more workers too, and `threads: 0` would change what a cluster is asked for.
    """
    workflow.global_resources["_cores"] = workflow.cores + _SPARE_THREADS


def run_submission_in_one_process(workflow: Any) -> None:
    """Give a cluster's job --force-use-threads, --keep-going and one group for all of its kernels.

    It would start a Snakemake for each stage, or under SLURM for each kernel, and stop at the first bad
    kernel. Snakemake passes none of these flags on to such a job, which reads no profile either.
    """
    workflow.execution_settings.use_threads = workflow.execution_settings.keep_going = True
    workflow.group_settings.group_components = {_GROUP: sys.maxsize}


class _LazyList(UserList[Any]):
    def __init__(self, make: Callable[[], list[Any]]) -> None:
        self._make = make

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return self._make()
