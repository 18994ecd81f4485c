"""Keeping Snakemake from removing the user's files and edits.

It removes whatever has the name of a job's output or log before the job starts, and an output after the
job fails or on --delete-all-output. Our jobs remove their own files, by records that tell whose each is.

No public interface serves. `update()` puts the old file back after a failure, where it would look current;
`protected()` makes the file read-only and refuses to rebuild it; --keep-incomplete covers only failures.
"""

import os
import sys
from pathlib import Path
from typing import Any

import snakemake.api  # noqa: F401 - its modules import each other, and load only in this order
from snakemake.dag import DAG
from snakemake.io import flag, is_flagged
from snakemake.jobs import Job

from gpucodegen.build.folders.records import FolderRecords

_FLAG = "recorded_by_gpucodegen"
_REMOVE_EXISTING_OUTPUT, _CLEANUP, _CLEAN = Job.remove_existing_output, Job.cleanup, DAG.clean


def recorded(pattern: str) -> str:
    """Marks an output as ours. The jobs of other rules, as in a workflow that imports ours, are as ever."""
    marked: str = flag(pattern, _FLAG)
    return marked


def guard_recorded_outputs() -> None:
    Job.remove_existing_output, Job.cleanup, DAG.clean = _before_job, _after_failure, _delete_all_output


def _is_ours(job: Job) -> bool:
    return any(is_flagged(output, _FLAG) for output in job.rule.output)


async def _before_job(job: Job) -> None:
    if not _is_ours(job):
        await _REMOVE_EXISTING_OUTPUT(job)


async def _after_failure(job: Job, *arguments: Any, **keywords: Any) -> None:
    if not _is_ours(job):
        await _CLEANUP(job, *arguments, **keywords)


async def _delete_all_output(dag: DAG, only_temp: bool = False, dryrun: bool = False) -> None:
    for job in () if only_temp else filter(_is_ours, dag.jobs):
        job.output = [file for file in job.output if os.path.lexists(file) and _may_delete(Path(file))]
    await _CLEAN(dag, only_temp, dryrun)


def _may_delete(file: Path) -> bool:
    if not (is_as_written := FolderRecords.of(file.parent).folder.is_as_written(file.name)):
        print(f"note: {file} is kept, since it is not as gpucodegen wrote it", file=sys.stderr)
    return is_as_written
