"""Lends each thread a warm worker."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from gpucodegen.build.workers.worker import Worker
from gpucodegen.compiler.stages.table import EVERY_STAGE
from gpucodegen.formats.settings import Limits
from gpucodegen.formats.stage import Files

# A worker that has grown past this is replaced, which costs less than a second.
_RETIRED_AT_BYTES = 400_000_000


class WorkerPool:
    """Workers start on demand, so there are never more than threads, and none if the store has it all."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._slots = threading.Semaphore(sys.maxsize)
        self._yet_to_warm = 0
        self._interrupted = False

    def keep_to(self, size: int) -> None:
        """Threads then wait for their turn."""
        self._slots = threading.Semaphore(size)
        self._yet_to_warm = size

    def warm_one(self) -> None:
        """Have one more worker load the compiler in the background, if the pool's size allows."""

        def warm() -> None:
            with suppress(KeyboardInterrupt, OSError), self.lend() as worker:
                worker.run(_import_stages)

        if self._yet_to_warm:
            self._yet_to_warm -= 1
            threading.Thread(target=warm, daemon=True).start()

    @contextmanager
    def lend(self) -> Iterator[Worker]:
        with self._slots:
            worker = self._take()
            self._busy.add(worker)
            try:
                self._stop_if_interrupted()
                yield worker
            finally:
                self._busy.remove(worker)
                if worker.is_ready() and worker.memory() < _RETIRED_AT_BYTES:
                    self._idle.append(worker)
                else:
                    worker.close()
                self._stop_if_interrupted()

    def interrupt(self) -> None:
        """End the jobs under way, and make them and all later ones raise KeyboardInterrupt."""
        self._interrupted = True
        for worker in list(self._busy):
            worker.kill()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_ready():
                worker.close()
            return worker
        return Worker(self._limits)

    def _stop_if_interrupted(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt


def _import_stages() -> Files:
    for stage in EVERY_STAGE:
        import_module(f"gpucodegen.compiler.stages.{stage.module}")
    return {}
