"""Lets `gpucodegen steps` follow a stage from step to step. In a build, nobody is watching."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

# Gives the IR as it then stands: an MLIR module or an op in one, or anything that prints as LLVM IR.
Snapshot = Callable[[], object]
Watcher = Callable[[str, str | None, Snapshot], AbstractContextManager[None]]

_watcher = ContextVar[Watcher]("watcher", default=lambda *_: nullcontext())


def watched(step: str, snapshot: Snapshot, dispatch: str | None = None) -> AbstractContextManager[None]:
    """Marks a block as a step of the stage. `snapshot` is called after it, if at all."""
    return _watcher.get()(step, dispatch, snapshot)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
