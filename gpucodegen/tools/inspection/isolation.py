"""Calling the parts that load MLIR or LLVM, which may abort, in a worker process."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, Self

from gpucodegen.build.messages.failure import crash_details
from gpucodegen.build.workers.serve import Crash, Overrun
from gpucodegen.build.workers.worker import Worker
from gpucodegen.errors import CompileError, UserError
from gpucodegen.formats.settings import Limits


class Crashed(UserError):
    """The message has the worker's last words."""


class Overran(UserError):
    """The message goes on from the name of what met a limit."""


class Isolation:
    """Keeps a worker between calls, and starts another after one dies."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._worker: Worker | None = None
        self.output = ""  # All that the last call printed.

    def call(self, function: str, *arguments: object) -> Any:
        """`function` is "module:name". Its UserError arrives as a CompileError."""
        if not (self._worker and self._worker.is_ready()):
            self.__exit__()
            self._worker = Worker(self._limits, fork=True)
        result, self.output = self._worker.run(partial(_call, function, arguments))
        if isinstance(result, CompileError):
            raise result
        if isinstance(result, Overrun):
            raise Overran(result.complaint)
        if isinstance(result, Crash):
            raise Crashed(crash_details(result.cause, self.output))
        return result["value"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.close()


def _call(function: str, arguments: tuple[object, ...]) -> dict[str, Any]:
    return {"value": resolve_name(function)(*arguments)}
