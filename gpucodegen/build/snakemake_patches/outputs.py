"""Keeping Snakemake from removing built files, which it has no flag for.

It removes a job's outputs before the job starts and after it fails, whoever wrote them. A built folder's
ledger does both itself, and knows which files are the user's.
"""

from typing import Any

from snakemake.io import flag, is_flagged
from snakemake.jobs import Job

_FLAG = "removed_by_gpucodegen"
_REMOVE_EXISTING_OUTPUT, _CLEANUP = Job.remove_existing_output, Job.cleanup


def never_removed(pattern: str) -> str:
    """Marks a rule's output. The jobs of other rules, as in a workflow that imports ours, are as ever."""
    Job.remove_existing_output, Job.cleanup = _remove_existing_output, _cleanup
    marked: str = flag(pattern, _FLAG)
    return marked


def _is_ours(job: Job) -> bool:
    return any(is_flagged(output, _FLAG) for output in job.rule.output)


async def _remove_existing_output(job: Job) -> None:
    if not _is_ours(job):
        await _REMOVE_EXISTING_OUTPUT(job)


async def _cleanup(job: Job, *arguments: Any, **keywords: Any) -> None:
    if not _is_ours(job):
        await _CLEANUP(job, *arguments, **keywords)
