"""Runs the jobs in waves: a wave's processes get ready together, and then use the GPU one at a time."""

import math
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.bundle.process import Child, Failed
from benchmarks.bundle.trial import Job, Trial
from benchmarks.llm_shapes import SHAPES

Outcome = tuple[Job, dict[str, Any]]


@dataclass(frozen=True)
class Limits:
    """`seconds` is for each run of a build, and `peer_seconds` for each stretch of PyTorch's work.

    No job takes its turn after the `deadline`, on the monotonic clock.
    """

    processes: int
    seconds: float
    peer_seconds: float
    deadline: float = math.inf

    def left(self, seconds: float, since: float) -> float:
        """Of a wait that starts then."""
        return min(seconds, self.deadline - since)


def run_jobs(jobs: Iterable[Job], limits: Limits) -> Generator[Outcome, None, None]:
    """A build that fails outright takes its process with it, so the job's other builds go round again."""
    queue = deque(jobs)
    while queue and time.monotonic() < limits.deadline:
        wave = [queue.popleft() for _ in range(min(limits.processes, len(queue)))]
        started, children = time.monotonic(), [Child(partial(_work, job)) for job in wave]
        try:
            ready = []
            for job, child in zip(wave, children, strict=True):
                try:
                    child.receive(limits.left(limits.peer_seconds, started), started)
                    ready.append((job, child))
                except Failed as failure:
                    child.end()
                    if time.monotonic() < limits.deadline:
                        yield from _handle(job, None, failure, queue)
            for job, child in takewhile(lambda _: time.monotonic() < limits.deadline, ready):
                yield from _take_turn(job, child, limits, queue)
                child.end()
        finally:
            for child in children:
                child.end()


def _take_turn(job: Job, child: Child, limits: Limits, queue: deque[Job]) -> Iterator[Outcome]:
    child.send("go")
    running = None
    try:
        while True:
            message = child.receive(limits.seconds if running else limits.peer_seconds, time.monotonic())
            if isinstance(message, dict):
                break
            running = message
    except Failed as failure:
        yield from _handle(job, running, failure, queue)
    else:
        yield job, message


def _handle(job: Job, culprit: str | None, failure: Failed, queue: deque[Job]) -> Iterator[Outcome]:
    if culprit is None and job.compiled:
        queue.append(replace(job, compiled=False))
        compiler = "Triton" if job.name in SHAPES else "torch.compile"
        yield job, {"notes": [f"{compiler} was left out, after a failure with it: {failure}"]}
        return
    lost = [culprit] if culprit else job.labels
    if others := [label for label in job.labels if label not in lost]:
        queue.append(replace(job, labels=others))
    problem = str(failure) if culprit else f"not checked: {failure}"
    yield job, {"builds": {label: {"problem": problem} for label in lost}}


def _work(job: Job, connection: Connection) -> None:
    trial = Trial(job)
    connection.send("ready")
    connection.recv()
    connection.send(trial.run(announce=connection.send))
